"""The node's settings from a ROS 2 parameter file."""

from collections.abc import Iterable
from pathlib import Path

from pose_forecast_node._util.yaml_file import read_yaml
from pose_forecast_node.errors import InputError
from pose_forecast_node.settings import Settings, parse_settings


def read_settings(path: Path) -> Settings:
    """The node's section of a ROS 2 parameter file."""
    sections = list(_own_sections(read_yaml(path), ""))
    if not sections:
        raise InputError(
            f"{path} has no parameters for this node. Put them under '/**:' or 'pose_forecast:', "
            "then 'ros__parameters:', as config/forecast.yaml does."
        )
    values = {name: value for section in sections for name, value in section.items()}
    return parse_settings(values, Settings())


def _own_sections(tree: object, node: str) -> Iterable[dict[str, object]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _own_sections(value, str(key).rsplit("/", 1)[-1])
        elif node in ("*", "**", "pose_forecast") and isinstance(value, dict):
            yield value
