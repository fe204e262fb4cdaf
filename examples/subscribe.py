"""Prints where each person's head will be in one second."""

import rclpy
from sensor_msgs.msg import PointCloud2

from pose_forecast_node.client import JOINTS, read_forecast

HEAD = JOINTS.index("head")


def show(message):
    forecast = read_forecast(message)
    positions, radii = forecast.at(1.0)
    for person, (x, y, z), radius in zip(
        forecast.person_ids, positions[:, HEAD], radii[:, HEAD], strict=True
    ):
        print(f"person {person}: ({x:.2f}, {y:.2f}, {z:.2f}) within {radius:.2f} m", flush=True)


rclpy.init()
node = rclpy.create_node("show_forecast")
node.create_subscription(PointCloud2, "pose_forecast/forecast", show, 1)
rclpy.spin(node)
