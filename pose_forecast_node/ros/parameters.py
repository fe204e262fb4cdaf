"""The settings as ROS parameters."""

from collections.abc import Callable

from msgspec import structs
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pose_forecast_node.errors import InputError
from pose_forecast_node.settings import Settings, describe_settings, parse_settings, refuse_misspelt


def declare_settings(node: Node, in_use: Callable[[], bool]) -> None:
    """Later changes are checked, and refused while `in_use` says that they would have no effect."""
    refuse_misspelt(node._parameter_overrides)
    defaults = structs.asdict(Settings())
    for name, description in describe_settings().items():
        # Dynamic typing lets `1` stand for `1.0`. parse_settings does the checking.
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
        node.declare_parameter(name, defaults[name], descriptor)

    def check(parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in defaults}
        try:
            parse_settings(changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if changes and in_use():
            reason = "Parameters are read on configure. Deactivate and clean up the node first."
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def settings_of(node: Node) -> Settings:
    return parse_settings({name: node.get_parameter(name).value for name in describe_settings()})
