"""Every parameter of the pipeline, described once for the node and the commands alike."""

import difflib
import logging
import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_type_hints

from msgspec import Meta, Struct, ValidationError, convert, structs

from pose_forecast_node.errors import InputError

log = logging.getLogger(__name__)


def about(description: str, **limits: Any) -> Meta:
    return Meta(description=description, **limits)


DEFAULT_TOPIC = "skeletons"
MAX_SOURCES, MAX_LATENCY = 8, 0.6
MAX_SPHERES = 128
S = TypeVar("S", bound=Struct)
_PER_SOURCE = ("input_topic", "latency", "layout")
_URDF_SUFFIXES = (".urdf", ".xml", ".xacro")
BackendName = Annotated[str, about("auto, tensorrt or cpu.", pattern="^(auto|tensorrt|cpu)$")]
PoseModel = Annotated[
    str,
    about("What finds people in images: ssd, detr or a COCO-17 ONNX file. Empty: chosen by speed."),
]


class Settings(Struct, frozen=True, kw_only=True):
    """The node's ROS parameters. Metres and seconds."""

    input_topic: Annotated[
        str, about("Topic of skeletons, or several with commas. Types are found.", min_length=1)
    ] = DEFAULT_TOPIC
    layout: Annotated[
        str,
        about("Joint order of a PointCloud2 or PoseArray: a layout's name or a YAML file."),
    ] = "model"
    min_confidence: Annotated[
        float, about("Joints reported with less confidence count as unseen.", ge=0, le=1)
    ] = 0.2
    latency: Annotated[
        float | str,
        about("Seconds from capture to the stamp, for a tracker that stamps late."),
    ] = 0.0
    fixed_frame: Annotated[
        str,
        about("Frame to forecast in. It must stand still. Empty: odom, or else the root of TF."),
    ] = ""
    up: Annotated[
        str,
        about(
            "auto: check which way is up against the people. z: trust the fixed frame's z axis.",
            pattern="^(auto|z)$",
        ),
    ] = "auto"
    max_hidden: Annotated[
        float,
        about("Seconds for which a hidden person keeps moving, before they are lost.", ge=0, le=3),
    ] = 0.75
    hold_lost: Annotated[
        float,
        about("Seconds for which someone lost away from the robot is remembered.", ge=0, le=3600),
    ] = 10.0
    presence_file: Annotated[
        str, about("Where the node keeps who is present, for after a restart. Empty: nowhere.")
    ] = ""
    use_depth: Annotated[
        bool, about("Use our camera's depth to count moving shapes and to release the lost.")
    ] = True
    model: Annotated[str, about("Model file. Empty: the shipped model.")] = ""
    backend: BackendName = "auto"
    coverage: Annotated[
        float, about("Share of joints that must end up within their radius.", ge=0.5, le=0.999)
    ] = 0.99
    learn: Annotated[
        bool,
        about("Learn from this site while running: keep radii calibrated, correct forecasts."),
    ] = True
    learning_file: Annotated[
        str, about("Where the node keeps what it learned between runs. Empty: nowhere.")
    ] = ""
    features_model: Annotated[
        str, about("Folder with an encoder or lifter of your own. Empty: the shipped ones.")
    ] = ""
    tasks: Annotated[
        str, about("Folder with a recording, or a folder of takes, for each task to recognise.")
    ] = ""
    task_tolerance: Annotated[
        float, about("Metres by which poses may differ from a task's and still match.", gt=0, le=1)
    ] = 0.08
    keypoints_2d_aspect: Annotated[
        float,
        about(
            "Image width over height, to take features from ROS4HRI's Skeleton2D. 0: off.",
            ge=0,
            le=10,
        ),
    ] = 0.0
    pose_model: PoseModel = ""
    horizon: Annotated[
        float, about("Seconds ahead that obstacles and separation look.", gt=0, le=1)
    ] = 0.6
    base_frame: Annotated[
        str, about("The mobile robot's frame, around which its costmap is cleared.", min_length=1)
    ] = "base_link"
    camera_info_topic: Annotated[
        str, about("CameraInfo that gives the field of view. Empty: use field_of_view.")
    ] = ""
    field_of_view: Annotated[
        float, about("Degrees that the camera sees from left to right.", gt=0, le=360)
    ] = 70.0
    camera_range: Annotated[
        float, about("Metres up to which the tracker finds people.", gt=0, le=30)
    ] = 5.0
    robot: Annotated[
        str,
        about("'urdf', a URDF file, or TF frames with radii: 'tool0:0.1'. Empty: no separation."),
    ] = ""
    tool: Annotated[
        str, about("What the robot holds, as link:radius or, along its z axis, link:radius+length.")
    ] = ""
    protective_distance: Annotated[
        float, about("Metres that must stay between the robot and a person.", ge=0, le=10)
    ] = 0.2
    stopping_time: Annotated[
        float, about("Seconds that the robot needs to brake from full speed.", ge=0, lt=1)
    ] = 0.3
    reaction_time: Annotated[
        float, about("Seconds from a speed scale going out until the robot obeys.", ge=0, le=0.5)
    ] = 0.08
    robot_speed: Annotated[
        float, about("Top speed of any link in m/s, for when its path is not known.", gt=0, le=10)
    ] = 1.0
    trajectory_topic: Annotated[
        str, about("JointTrajectory that the arm's controller executes. Empty: none.")
    ] = "joint_trajectory"
    planned_path_topic: Annotated[
        str, about("MoveIt's DisplayTrajectory, such as display_planned_path. Empty: none.")
    ] = ""
    handover_links: Annotated[
        str, about("Links that may touch a hand during a handover, with commas. Empty: none.")
    ] = ""
    handover_speed: Annotated[
        float, about("Top speed of any link during a handover, in m/s.", gt=0, le=1)
    ] = 0.25
    handover_time: Annotated[
        float, about("Seconds after which a handover ends by itself.", gt=0, le=60)
    ] = 5.0
    scaled_controller: Annotated[
        str, about("Name of a joint trajectory controller to send the scale to. Empty: none.")
    ] = ""
    servo: Annotated[
        str, about("Name of a MoveIt Servo node to pass scaled commands to. Empty: none.")
    ] = ""
    ur_slider: Annotated[
        str, about("Universal Robots' set_speed_slider service, to send the scale to. Empty: none.")
    ] = ""
    ur_pause: Annotated[
        str, about("With ur_slider, the service that pauses the arm. The slider only goes to 1%.")
    ] = "dashboard_client/pause"
    input_timeout: Annotated[
        float, about("Seconds without a forecast before diagnostics report an error.", gt=0, le=60)
    ] = 0.5
    autostart: Annotated[
        bool, about("Configure and activate at once. False: wait for a lifecycle manager.")
    ] = True

    def __post_init__(self) -> None:
        if not 0 < len(set(self.input_topics)) == len(self.input_topics) <= MAX_SOURCES:
            raise InputError(
                f"Bad parameter input_topic: '{self.input_topic}'. "
                f"Give 1 to {MAX_SOURCES} different topics, separated by commas."
            )
        try:
            worst = max(abs(float(item)) for item in _items(str(self.latency)))
        except ValueError:
            worst = math.inf
        if not worst <= MAX_LATENCY:
            raise InputError(
                f"Bad parameter latency: {self.latency!r}. Give seconds from -{MAX_LATENCY} to "
                f"{MAX_LATENCY}, with a decimal point: one number, or one for each topic."
            )
        self._check_robot()

    def _check_robot(self) -> None:
        if self.robot and not self.robot_is_urdf and not parse_capsules("robot", self.robot):
            raise InputError("Bad parameter robot: it needs a frame, such as 'tool0:0.1'.")
        parse_capsules("tool", self.tool)
        if self.robot and self.stopping_time >= self.horizon:
            raise InputError("Bad parameters: stopping_time must be under horizon.")
        for name in ("tool", "scaled_controller", "servo", "ur_slider"):
            if getattr(self, name) and not self.robot:
                raise InputError(f"Bad parameters: {name} needs robot. Set that too.")

    @property
    def robot_is_on_topic(self) -> bool:
        return self.robot.strip().lower() == "urdf"

    @property
    def robot_is_urdf(self) -> bool:
        return self.robot_is_on_topic or self.robot.strip().lower().endswith(_URDF_SUFFIXES)

    @property
    def exempt_links(self) -> list[str]:
        return _items(self.handover_links)

    @property
    def input_topics(self) -> list[str]:
        return _items(self.input_topic)

    def per_source(self, name: str) -> list[str]:
        """A parameter that holds one value for all topics or one for each, as one for each."""
        values, count = _items(str(getattr(self, name))), len(self.input_topics)
        if len(values) not in (1, count):
            raise InputError(
                f"Bad parameter {name}: it has {len(values)} values for {count} input topics. "
                "Give one for all, or one for each."
            )
        return values * (count // len(values))

    @property
    def topic_is_named(self) -> bool:
        """If not, any one topic that looks like skeletons will do."""
        return self.input_topic != DEFAULT_TOPIC


class Capsule(NamedTuple):
    """Metres, from a link's origin along its z axis. With no length it is a sphere."""

    link: str
    radius: float
    length: float


def parse_capsules(parameter: str, text: str) -> list[Capsule]:
    """From text such as `elbow:0.15, tool0:0.05+0.2`."""
    capsules = []
    for item in _items(text):
        link, _, size = item.rpartition(":")
        radius, plus, length = size.partition("+")
        try:
            capsule = Capsule(link.strip().lstrip("/"), float(radius), float(length if plus else 0))
        except ValueError:
            capsule = Capsule("", 0, 0)
        if not (capsule.link and 0 <= capsule.radius <= 5 and 0 <= capsule.length <= 5):
            raise InputError(
                f"Bad parameter {parameter}: '{item}'. Give frames with radii of 0 to 5 metres, "
                "such as 'tool0:0.1, forearm_link:0.15'"
                + (", or 'urdf', or a .urdf file." if parameter == "robot" else ".")
            )
        capsules.append(capsule)
    if len(capsules) > MAX_SPHERES:
        raise InputError(f"Bad parameter {parameter}: the limit is {MAX_SPHERES} frames.")
    return capsules


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.replace(";", ",").split(",") if item.strip()]


def describe_settings(kind: type[Struct]) -> dict[str, str]:
    hints = get_type_hints(kind, include_extras=True)
    return {name: get_args(hints[name])[1].description for name in kind.__struct_fields__}


def parse_settings(values: Mapping[str, object], base: S) -> S:
    """`base`, with those of `values` that it has a field for."""
    refuse_misspelt(values, type(base))
    hints, parsed = get_type_hints(type(base), include_extras=True), {}
    for name in values.keys() & base.__struct_fields__:
        value, (kind, meta) = values[name], get_args(hints[name])
        if isinstance(value, list) and name in _PER_SOURCE:
            value = ",".join(map(str, value))
        if kind is str and type(value) is int:  # a serial number, which YAML read as a number
            value = str(value)
        typed = value.lower() if meta.pattern and isinstance(value, str) else value
        try:
            parsed[name] = convert(typed, hints[name], strict=False)
        except ValidationError as error:
            raise InputError(
                f"Bad parameter {name}: {value!r}. {error}. {meta.description}"
            ) from error
    return type(base)(**structs.asdict(base) | parsed)


def refuse_misspelt(names: Iterable[str], kind: type[Struct]) -> None:
    """Refuses a slip of the keys. Other names pass: a shared file holds other nodes' too."""
    known = kind.__struct_fields__
    for name in sorted(set(names) - set(known)):
        typed = name.lower()
        for meant in difflib.get_close_matches(typed, known, n=1, cutoff=0.8):
            # In a short name, one letter makes another: `mode`. So do a plural and an added word.
            close = difflib.SequenceMatcher(a=typed, b=meant).ratio() >= 0.9
            related = f"{meant}_".replace("s_", "_") in f"{typed}_".replace("s_", "_")
            if (close and not related) or sorted(typed) == sorted(meant):
                raise InputError(f"Bad parameter: there is no '{name}'. Did you mean '{meant}'?")
            log.warning("'%s' is taken to be another node's parameter. Ours is '%s'.", name, meant)
