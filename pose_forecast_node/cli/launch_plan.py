"""Which nodes a set of launch arguments starts, and with which parameters."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, structs

from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.cli.params_file import NODE, ParamsFile, absolute
from pose_forecast_node.errors import InputError, PoseForecastError
from pose_forecast_node.settings import DEFAULT_TOPIC, Settings, parse_settings

PACKAGE, CAMERA, GATE = "pose_forecast_node", "pose_forecast_camera", "pose_forecast_gate"
NOT_SOURCES = ("forecast", "layout_example", "nav2")
Values = dict[str, object]


class Arguments(Struct, frozen=True, kw_only=True):
    """Those of forecast.launch.py, which describes them. Empty or None: not given."""

    source: str = ""
    topic: str = ""
    bag: str = ""
    params_file: str = ""
    model: str = ""
    backend: str = ""
    serial: str = ""
    recording: str = ""
    overlay: bool | None = None
    namespace: str = ""
    use_sim_time: bool | None = None
    autostart: bool | None = None
    respawn: bool | None = None
    presence_folder: str = ""
    nav2_params: str = ""

    @classmethod
    def parse(cls, texts: Mapping[str, str]) -> "Arguments":
        defaults, values = structs.asdict(cls()), Values()
        for name, text in texts.items():
            if name not in defaults:
                raise InputError(f"There is no argument '{name}'. Give {', '.join(defaults)}.")
            if text:
                values[name] = _flag(name, text) if defaults[name] is None else text
        return structs.replace(cls(), **values)

    def given(self, *names: str) -> Values:
        return {name: value for name in names if (value := getattr(self, name)) not in ("", None)}


class PlannedNode(Struct, frozen=True):
    """One node. It reads `params_file`, if there is one, and then `overrides`."""

    executable: str
    name: str
    params_file: str
    overrides: Values
    remappings: dict[str, str] = {}

    def values(self, namespace: str) -> Values:
        return self.file_values(namespace) | self.overrides

    def file_values(self, namespace: str) -> Values:
        if not self.params_file:
            return {}
        return ParamsFile(Path(self.params_file)).values(namespace, self.name)


class Plan(Struct, frozen=True):
    """All that is started. `play` is the arguments of `pose-forecast play`, or empty."""

    namespace: str
    respawn: bool
    nodes: list[PlannedNode]
    play: list[str]


def make_plan(arguments: Arguments, below: str = "/") -> Plan:
    """`below` is the namespace that an including launch file has pushed."""
    namespace = absolute("" if arguments.namespace.startswith("/") else below, arguments.namespace)
    own = ParamsFile(Path(arguments.params_file).expanduser()) if arguments.params_file else None
    if own:
        own.choose_namespace(namespace)  # ROS would ignore a file for another one without a word
    preset, gate = _source_values(arguments.source), _gate_values(arguments.nav2_params)
    has_camera = bool(preset) and "input_topic" not in preset
    preset |= {name: gate[name] for name in gate.keys() & {"base_frame"}}

    def node(executable: str, name: str, base: Struct, fixed: Values) -> PlannedNode:
        # A copy of a file that lists every default must not undo what the source sets.
        defaults, chosen = structs.asdict(base), own.values(namespace, name) if own else {}
        overrides = {
            key: value
            for key, value in preset.items()
            if key in defaults and chosen.get(key, defaults[key]) == defaults[key] != value
        }
        same_name = (key for key in arguments.__struct_fields__ if key in defaults)
        overrides |= arguments.given(*same_name, "use_sim_time") | fixed
        return PlannedNode(executable, name, str(own.path) if own else "", overrides)

    topic: Values = {"input_topic": arguments.topic} if arguments.topic else {}
    forecaster, others, play = node(PACKAGE, NODE, Settings(), topic), [], []
    forecaster.overrides.update(_presence(arguments, forecaster, namespace))
    key = "recording" if arguments.recording else "serial"
    cameras = [value.strip() for value in getattr(arguments, key).split(",") if value.strip()]
    if arguments.bag:
        play = _play(arguments, forecaster, namespace)
    elif arguments.source == "realsense" and len(cameras) > 1:
        names = [f"camera{number}" for number in range(1, len(cameras) + 1)]
        forecaster.overrides["input_topic"] = ",".join(f"{name}/skeletons" for name in names)
        for name, camera in zip(names, cameras, strict=True):
            fixed: Values = {key: camera, "camera_name": name}
            others.append(node(CAMERA, f"{CAMERA}_{name}", CameraSettings(), fixed))
            others[-1].remappings["skeletons"] = f"{name}/skeletons"
    elif has_camera:
        others.append(node(CAMERA, CAMERA, CameraSettings(), {}))
    if gate:
        others.append(
            PlannedNode(GATE, GATE, "", gate | arguments.given("use_sim_time", "autostart"))
        )
    return Plan(namespace, bool(arguments.respawn), [forecaster, *others], play)


def config_folder() -> Path:
    """In a checkout, or wherever pip or colcon has put the package's shared files."""
    here = Path(__file__).resolve()
    for folder in (here.parents[2], *(parent / "share" / PACKAGE for parent in here.parents)):
        if (folder / "config" / "forecast.yaml").is_file():
            return folder / "config"
    raise PoseForecastError(f"share/{PACKAGE}/config is missing. Install the package again.")


def _flag(name: str, text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise InputError(f"{name} must be true or false, not '{text}'.")
    return text.lower() == "true"


def _source_values(source: str) -> Values:
    """A tracker's file names its topic. Any other source's file sets up the camera node."""
    if source in ("", "skeletons"):
        return {}
    files = {f.stem: f for f in config_folder().glob("*.yaml") if f.stem not in NOT_SOURCES}
    if source not in files:
        raise InputError(f"There is no source '{source}'. Choose {', '.join(sorted(files))}.")
    return ParamsFile(files[source]).values("/")


def _gate_values(nav2_params: str) -> Values:
    # Nav2's files name no namespace, so ROS would not find the section of a node that has one.
    if not nav2_params:
        return {}
    return ParamsFile(Path(nav2_params).expanduser()).sections.get(absolute(GATE), {})


def _presence(arguments: Arguments, forecaster: PlannedNode, namespace: str) -> Values:
    named = forecaster.values(namespace).get("presence_file")
    if arguments.bag:  # a recording's people must not be taken for the room's, or replace them
        return {"presence_file": ""} if named else {}
    if named or not arguments.presence_folder:
        return {}
    name = absolute(namespace, NODE).strip("/").replace("/", ".")
    return {"presence_file": str(Path(arguments.presence_folder, f"{name}.json"))}


def _play(arguments: Arguments, forecaster: PlannedNode, namespace: str) -> list[str]:
    """The player reads the tracker's messages and TF. The node gets plain skeletons from it."""
    values = forecaster.values(namespace)
    reading = parse_settings({"input_topic": values.get("input_topic", DEFAULT_TOPIC)}, Settings())
    extra = range(2, len(reading.input_topics) + 1)
    topics = [DEFAULT_TOPIC, *(f"{DEFAULT_TOPIC}_{number}" for number in extra)]
    options = {"to": ",".join(absolute(namespace, topic) for topic in topics)}
    options |= {"topic": reading.input_topic, "model": arguments.model}
    if forecaster.file_values(namespace):
        options |= {"params-file": forecaster.params_file, "namespace": namespace}
    forecaster.overrides.update(input_topic=",".join(topics), layout="model")
    bag = str(Path(arguments.bag).expanduser())
    return [*(f"--{name}={value}" for name, value in options.items() if value), "--", bag]
