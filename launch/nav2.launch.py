"""Starts the forecasting node and the velocity gate beside Nav2.

It takes the arguments of forecast.launch.py too.
"""

from pathlib import Path

import yaml
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import Node, SetParameter, SetRemap

from launch import LaunchContext, LaunchDescription

FORECAST = Path(__file__).with_name("forecast.launch.py")
GATE = "pose_forecast_gate"


def start(context: LaunchContext) -> list[GroupAction]:
    given = context.launch_configurations
    # Nav2's files name no namespace, so ROS would not find the section of a node that has one.
    params = yaml.safe_load(Path(given["nav2_params"]).read_text())
    gate = params.get(GATE, {}).get("ros__parameters", {})
    # As in Nav2, each robot has the TF of its own namespace.
    actions = [SetRemap("/tf", "tf"), SetRemap("/tf_static", "tf_static")]
    if "base_frame" in gate:
        actions.append(SetParameter("base_frame", gate["base_frame"]))
    actions.append(IncludeLaunchDescription(PythonLaunchDescriptionSource(str(FORECAST))))
    if gate:
        flags = {
            n: given[n].lower() == "true" for n in ("use_sim_time", "autostart") if given.get(n)
        }
        node = Node(
            package="pose_forecast_node",
            executable=GATE,
            namespace=given.get("namespace", ""),
            parameters=[gate | flags],
            output="screen",
        )
        actions.append(node)
    return [GroupAction(actions)]


def generate_launch_description() -> LaunchDescription:
    params = DeclareLaunchArgument(
        "nav2_params", description="The parameter file that `pose-forecast nav2` wrote."
    )
    return LaunchDescription([params, OpaqueFunction(function=start)])
