"""Stands in for Gazebo's bridge: images stamped with a link's frame. Needs the generated types."""

import time

import rclpy
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from pose_forecast_node.ros.subscriptions import LATCHED
from support import messages as m
from support.rgbd import image_messages


def publish():
    messages = image_messages(time.time_ns(), depth="32FC1", frame_id="camera_link")
    for publisher, message in zip(publishers, messages.values(), strict=True):
        publisher.publish(m.serialize(message))


rclpy.init()
node = rclpy.create_node("bridge")
publishers = [
    node.create_publisher(kind, f"/rgbd_camera/{name}", 10)
    for kind, name in ((CameraInfo, "camera_info"), (Image, "image"), (Image, "depth_image"))
]
mount = m.tf(0, ("base_link", "camera_link", (0, 0, 1), Rotation.identity()))
node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(m.serialize(mount))
node.create_timer(0.1, publish)
rclpy.spin(node)
