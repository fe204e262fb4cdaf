"""The settings as ROS parameters."""

from collections.abc import Callable

from msgspec import Struct, structs
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pose_forecast_node.errors import InputError
from pose_forecast_node.settings import S, describe_settings, parse_settings, refuse_misspelt


def declare_settings(node: Node, base: Struct, in_use: Callable[[], str]) -> None:
    """Later changes are checked, and refused while `in_use` gives a reason."""
    refuse_misspelt(node._parameter_overrides, type(base))
    defaults = structs.asdict(base)
    for name, description in describe_settings(type(base)).items():
        # Dynamic typing lets `1` stand for `1.0`. parse_settings does the checking.
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
        node.declare_parameter(name, defaults[name], descriptor)

    def check(parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in defaults}
        try:
            parse_settings(changes, base)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if changes and (reason := in_use()):
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def settings_of(node: Node, base: S) -> S:
    return parse_settings(
        {name: node.get_parameter(name).value for name in base.__struct_fields__}, base
    )
