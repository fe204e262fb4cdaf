"""Every parameter of the pipeline, described once for the node and the commands alike."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

from msgspec import Meta, Struct, ValidationError, convert, structs

from pose_forecast_node.errors import InputError
from pose_forecast_node.files import read_yaml


def _about(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


class Settings(Struct, frozen=True, kw_only=True):
    input_topic: Annotated[
        str, _about("Topic of skeletons. Its type is found from its publisher.", min_length=1)
    ] = "skeletons"
    layout: Annotated[
        str,
        _about("Joint order of a PointCloud2 or PoseArray: a layout's name or a YAML file."),
    ] = "model"
    min_confidence: Annotated[
        float, _about("Joints reported with less confidence count as unseen.", ge=0, le=1)
    ] = 0.2
    fixed_frame: Annotated[
        str,
        _about("Frame to forecast in. It must stand still. Empty: odom, or else the root of TF."),
    ] = ""
    up: Annotated[
        str,
        _about(
            "auto: check which way is up against the people. z: trust the fixed frame's z axis.",
            pattern="^(auto|z)$",
        ),
    ] = "auto"
    max_hidden: Annotated[
        float, _about("Seconds for which a hidden person is still forecast.", ge=0, le=3)
    ] = 0.75
    model: Annotated[str, _about("Model file. Empty: the shipped model.")] = ""
    backend: Annotated[
        str,
        _about("auto, tensorrt or cpu.", pattern="^(auto|tensorrt|cpu)$"),
    ] = "auto"
    coverage: Annotated[
        float, _about("Share of joints that must end up within their radius.", ge=0.5, le=0.999)
    ] = 0.99
    learn: Annotated[
        bool,
        _about("Learn from this site while running: keep radii calibrated, correct forecasts."),
    ] = True
    learning_file: Annotated[
        str, _about("Where the node keeps what it learned between runs. Empty: nowhere.")
    ] = ""
    features_model: Annotated[
        str, _about("Folder with an encoder or lifter of your own. Empty: the shipped ones.")
    ] = ""
    tasks: Annotated[
        str, _about("Folder with a recording, or a folder of takes, for each task to recognise.")
    ] = ""
    task_tolerance: Annotated[
        float, _about("Metres by which poses may differ from a task's and still match.", gt=0, le=1)
    ] = 0.08
    keypoints_2d_aspect: Annotated[
        float,
        _about(
            "Image width over height, to take features from ROS4HRI's Skeleton2D. 0: off.",
            ge=0,
            le=10,
        ),
    ] = 0.0
    input_timeout: Annotated[
        float, _about("Seconds without a forecast before diagnostics report an error.", gt=0, le=60)
    ] = 0.5
    autostart: Annotated[
        bool, _about("Configure and activate at once. False: wait for a lifecycle manager.")
    ] = True


def describe_settings() -> dict[str, str]:
    hints = get_type_hints(Settings, include_extras=True)
    return {name: get_args(hints[name])[1].description for name in Settings.__struct_fields__}


def parse_settings(values: Mapping[str, object], base: Settings | None = None) -> Settings:
    refuse_misspelt(values)
    hints, parsed = get_type_hints(Settings, include_extras=True), {}
    for name in values.keys() & hints.keys():
        value, about = values[name], get_args(hints[name])[1]
        typed = value.lower() if about.pattern and isinstance(value, str) else value
        try:
            parsed[name] = convert(typed, hints[name], strict=False)
        except ValidationError as error:
            raise InputError(
                f"Bad parameter {name}: {value!r}. {error}. {about.description}"
            ) from error
    return structs.replace(base or Settings(), **parsed)


def refuse_misspelt(names: Iterable[str]) -> None:
    """Other unknown names pass: a shared parameter file also holds those of other nodes."""
    known = Settings.__struct_fields__
    for name in names:
        meant = difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=0.8)
        if meant and name not in known:
            raise InputError(f"Bad parameter: there is no '{name}'. Did you mean '{meant[0]}'?")


def read_settings(path: Path) -> Settings:
    """The node's section of a ROS 2 parameter file."""
    sections = list(_own_sections(read_yaml(path), ""))
    if not sections:
        raise InputError(
            f"{path} has no parameters for this node. Put them under '/**:' or 'pose_forecast:', "
            "then 'ros__parameters:', as config/forecast.yaml does."
        )
    return parse_settings({name: value for section in sections for name, value in section.items()})


def _own_sections(tree: object, node: str) -> Iterable[dict[str, object]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key != "ros__parameters":
            yield from _own_sections(value, str(key).rsplit("/", 1)[-1])
        elif node in ("*", "**", "pose_forecast") and isinstance(value, dict):
            yield value
