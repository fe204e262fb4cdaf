"""Publishes where to send the gripper to meet a right hand, once the forecast is sure enough."""

import rclpy
from geometry_msgs.msg import PointStamped
from sensor_msgs.msg import PointCloud2

from pose_forecast_node.client import JOINTS, read_forecast

WRIST = JOINTS.index("right_wrist")
TRAVEL_TIME = 0.3  # seconds that the arm needs
SURE = 0.35  # metres of radius


def aim(message):
    forecast = read_forecast(message)
    positions, radii = forecast.at(TRAVEL_TIME)
    if len(forecast.person_ids) == 1 and radii[0, WRIST] < SURE:
        target = PointStamped(header=message.header)
        target.point.x, target.point.y, target.point.z = positions[0, WRIST].tolist()
        targets.publish(target)


rclpy.init()
node = rclpy.create_node("meet_hand")
targets = node.create_publisher(PointStamped, "handover_target", 1)
node.create_subscription(PointCloud2, "pose_forecast/forecast", aim, 1)
rclpy.spin(node)
