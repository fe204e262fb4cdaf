"""Starts the forecasting node, on a live topic or on a recording.

`pose-forecast plan` decides what to start. It cannot be imported here, since `ros2 launch` runs
under the system's Python, which does not see the virtual environment that holds our libraries.
"""

import atexit
import json
import shutil
import subprocess
import tempfile

from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import ExecutableInPackage

from launch import LaunchContext, LaunchDescription

PACKAGE = "pose_forecast_node"
ARGUMENTS = {
    "source": "Your tracker or camera: the name of its file in config/, such as zed or realsense.",
    "topic": "Topic of skeletons, if not the source's usual one. Or several, with commas.",
    "bag": "A recording to play to the node, in place of a live topic.",
    "params_file": "Parameters of your own. Those not at their default override the source's.",
    "model": "Model file, if not the shipped one.",
    "backend": "auto, tensorrt or cpu.",
    "serial": "With source:=realsense, the camera's serial number. Or several, with commas.",
    "recording": "With source:=realsense, a RealSense recording to play in place of a camera.",
    "overlay": "true to publish the camera's image with skeletons and forecasts drawn on it.",
    "namespace": "Namespace of the node and its topics.",
    "use_sim_time": "true to follow /clock.",
    "autostart": "false to wait for a lifecycle manager.",
    "respawn": "true to restart a node that stops. Otherwise the launch ends, with status 1.",
    "presence_folder": "Where to keep who is present, for after a restart. respawn makes its own.",
    "nav2_params": "A file that `pose-forecast nav2` wrote, to start the velocity gate too.",
}


def node_exited(event, context: LaunchContext) -> None:
    # Only an exception gives `ros2 launch` a status other than 0. A Shutdown action does not.
    if not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} has stopped, with status {event.returncode}.")


def player_exited(event, context: LaunchContext) -> None:
    if event.returncode:
        node_exited(event, context)


def start(context: LaunchContext) -> list[Node | ExecuteProcess]:
    command = ExecutableInPackage("pose-forecast", PACKAGE).perform(context)
    texts = {name: context.launch_configurations[name] for name in ARGUMENTS}
    if texts["respawn"].lower() == "true" and not texts["presence_folder"]:
        texts["presence_folder"] = folder = tempfile.mkdtemp(prefix="pose-forecast-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    given = [f"{name}:={text}" for name, text in texts.items()]
    pushed = context.launch_configurations.get("ros_namespace") or "/"
    planned = subprocess.run([command, "plan", f"--below={pushed}", *given], stdout=subprocess.PIPE)
    if planned.returncode:
        raise RuntimeError("Nothing was started. The reason is above.")
    plan, actions = json.loads(planned.stdout), []
    for node in plan["nodes"]:
        # Without a type, launch would read a serial number such as 0123 as octal.
        typed = {
            name: ParameterValue(value, value_type=str) if isinstance(value, str) else value
            for name, value in node["overrides"].items()
        }
        action = Node(
            package=PACKAGE,
            executable=node["executable"],
            name=node["name"],
            namespace=plan["namespace"],
            parameters=[source for source in (node["params_file"], typed) if source],
            remappings=list(node["remappings"].items()),
            output="screen",
            respawn=plan["respawn"],
            respawn_delay=1.0,
            on_exit=None if plan["respawn"] else node_exited,
        )
        actions.append(action)
    if plan["play"]:
        play = [command, "play", *plan["play"]]
        actions.append(
            ExecuteProcess(cmd=play, name="play", output="screen", on_exit=player_exited)
        )
    return actions


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(n, default_value="", description=d) for n, d in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
