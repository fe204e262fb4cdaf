"""Starts the forecasting node, on a live topic or on a recording."""

import sys
from pathlib import Path

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from launch import LaunchContext, LaunchDescription

CONFIG = Path(__file__).resolve().parents[1] / "config"
CAMERA = "pose_forecast_camera"
SOURCES = ["skeletons", "zed", "kinect", "yolo", "hri", "realsense", "realsense_ros"]
ARGUMENTS = {
    "topic": "Topic of skeletons, if not the source's usual one. Or several, with commas.",
    "bag": "A recording to play to the node, in place of a live topic.",
    "params_file": "Parameters of your own. They override the source's.",
    "model": "Model file, if not the shipped one.",
    "backend": "auto, tensorrt or cpu.",
    "serial": "With source:=realsense, the camera's serial number. Or several, with commas.",
    "recording": "With source:=realsense, a RealSense recording to play in place of a camera.",
    "overlay": "true to publish the camera's image with skeletons and forecasts drawn on it.",
    "namespace": "Namespace of the node and its topics.",
    "use_sim_time": "true to follow /clock.",
    "autostart": "false to wait for a lifecycle manager.",
}


def start(context: LaunchContext) -> list[Node | ExecuteProcess]:
    given = {name: context.launch_configurations[name] for name in [*ARGUMENTS, "source"]}
    files = [] if given["source"] == "skeletons" else [str(CONFIG / f"{given['source']}.yaml")]
    if given["params_file"]:
        if not Path(given["params_file"]).is_file():  # launch_ros would only warn
            raise FileNotFoundError(f"params_file {given['params_file']} does not exist.")
        files.append(given["params_file"])
    overrides: dict[str, str | bool] = {
        n: given[n] for n in ("model", "backend", "serial", "recording") if given[n]
    }
    for name in ("use_sim_time", "autostart", "overlay"):
        if given[name].lower() not in ("", "true", "false"):
            raise ValueError(f"{name} must be true or false, not '{given[name]}'.")
        if given[name]:
            overrides[name] = given[name].lower() == "true"

    actions = []
    if given["bag"]:
        # The player reads the tracker's messages and TF, and publishes plain skeletons.
        base = "/".join(["", *filter(None, given["namespace"].split("/")), "skeletons"])
        extra = range(2, given["topic"].count(",") + 2)
        topic = ",".join([base, *(f"{base}_{number}" for number in extra)])
        play = [sys.executable, "-m", "pose_forecast_node", "play", given["bag"], "--to", topic]
        options = {
            "--params-file": files[-1] if files else "",
            "--topic": given["topic"],
            "--model": given["model"],
        }
        play += [word for option in options.items() if option[1] for word in option]
        actions.append(ExecuteProcess(cmd=play, name="play", output="screen"))
        overrides |= {"input_topic": topic if extra else "skeletons", "layout": "model"}
    elif given["topic"]:
        overrides["input_topic"] = given["topic"]

    def node(executable: str, name: str, own: dict[str, str], **options: object) -> Node:
        # Without a type, launch would read a serial number such as 0123 as octal.
        typed = {k: ParameterValue(v, value_type=type(v)) for k, v in (overrides | own).items()}
        return Node(
            package="pose_forecast_node",
            executable=executable,
            name=name,
            namespace=given["namespace"],
            parameters=[*files, typed] if typed else files,
            output="screen",
            **options,
        )

    key = "recording" if given["recording"] else "serial"
    cameras = [value.strip() for value in given[key].split(",") if value.strip()]
    if given["source"] == "realsense" and len(cameras) > 1 and not given["bag"]:
        names = [f"camera{number}" for number in range(1, len(cameras) + 1)]
        overrides["input_topic"] = ",".join(f"{name}/skeletons" for name in names)
        for name, camera in zip(names, cameras, strict=True):
            own, topic = {key: camera, "camera_name": name}, ("skeletons", f"{name}/skeletons")
            actions.append(node(CAMERA, f"{CAMERA}_{name}", own, remappings=[topic]))
    elif given["source"].startswith("realsense") and not given["bag"]:
        actions.append(node(CAMERA, CAMERA, {}))
    return [node("pose_forecast_node", "pose_forecast", {}), *actions]


def generate_launch_description() -> LaunchDescription:
    source = DeclareLaunchArgument(
        "source", default_value="skeletons", choices=SOURCES, description="Your tracker."
    )
    others = [
        DeclareLaunchArgument(n, default_value="", description=d) for n, d in ARGUMENTS.items()
    ]
    return LaunchDescription([source, *others, OpaqueFunction(function=start)])
