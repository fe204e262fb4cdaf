"""Starts the forecasting node and the velocity gate beside Nav2.

It takes the arguments of forecast.launch.py too.
"""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch_ros.actions import SetRemap

from launch import LaunchDescription

FORECAST = Path(__file__).with_name("forecast.launch.py")


def generate_launch_description() -> LaunchDescription:
    params = DeclareLaunchArgument(
        "nav2_params", description="The parameter file that `pose-forecast nav2` wrote."
    )
    # As in Nav2, each robot has the TF of its own namespace.
    remaps = [SetRemap("/tf", "tf"), SetRemap("/tf_static", "tf_static")]
    nodes = IncludeLaunchDescription(PythonLaunchDescriptionSource(str(FORECAST)))
    return LaunchDescription([params, GroupAction([*remaps, nodes])])
