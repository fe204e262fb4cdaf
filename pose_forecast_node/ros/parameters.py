"""The settings as ROS parameters."""

from collections.abc import Callable

from msgspec import Struct, structs
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pose_forecast_node.errors import InputError
from pose_forecast_node.settings import S, describe_settings, parse_settings, refuse_misspelt


def declare_settings(
    node: Node,
    base: Struct,
    in_use: Callable[[], str],
    tune: Callable[[dict[str, object]], None] | None = None,
) -> None:
    """Later changes are checked. While `in_use` gives a reason, `tune` takes or refuses them."""
    refuse_misspelt(node._parameter_overrides, type(base))
    defaults = structs.asdict(base)
    for name, description in describe_settings(type(base)).items():
        # Dynamic typing lets `1` stand for `1.0`. parse_settings does the checking.
        descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
        node.declare_parameter(name, defaults[name], descriptor)

    def check(parameters: list[Parameter]) -> SetParametersResult:
        changes = {p.name: p.value for p in parameters if p.name in defaults}
        try:
            if changes and (reason := in_use()):
                if tune is None:
                    raise InputError(reason)
                tune(changes)
            elif changes:
                parse_settings(_values(node, base) | changes, base)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(check)


def settings_of(node: Node, base: S) -> S:
    return parse_settings(_values(node, base), base)


def _values(node: Node, base: Struct) -> dict[str, object]:
    return {name: node.get_parameter(name).value for name in base.__struct_fields__}
