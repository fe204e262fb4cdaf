"""Passes velocity commands on, slowed by the speed scale. The node needs its `robot` parameter."""

import time

import rclpy
from geometry_msgs.msg import Twist
from std_msgs.msg import Float32

TIMEOUT = 0.3  # if the node itself dies there is no scale at all, and that too means stop
latest = {"scale": 0.0, "at": 0.0}


def on_scale(message):
    latest.update(scale=message.data, at=time.monotonic())


def on_command(command):
    scale = latest["scale"] if time.monotonic() - latest["at"] < TIMEOUT else 0.0
    for part in (command.linear, command.angular):
        part.x, part.y, part.z = scale * part.x, scale * part.y, scale * part.z
    slowed.publish(command)


rclpy.init()
node = rclpy.create_node("slow_robot")
slowed = node.create_publisher(Twist, "cmd_vel", 1)
node.create_subscription(Float32, "pose_forecast/speed_scale", on_scale, 1)
node.create_subscription(Twist, "cmd_vel_wanted", on_command, 1)
rclpy.spin(node)
