"""Stands in for an arm's drivers, and prints what they are told. Needs the generated types."""

import json

import rclpy
from control_msgs.msg import SpeedScalingFactor
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger
from ur_msgs.srv import SetSpeedSliderFraction


def show(**values):
    print(json.dumps(values), flush=True)


def slider(request, response):
    response.success = 0.01 <= request.speed_slider_fraction <= 1
    if response.success:
        show(slider=request.speed_slider_fraction)
    return response


def pause(_, response):
    show(paused=True)
    return response


rclpy.init()
node = rclpy.create_node("drivers")
latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
node.create_subscription(
    SpeedScalingFactor, "controller/speed_scaling_input", lambda m: show(factor=m.factor), latched
)
node.create_service(SetSpeedSliderFraction, "io/set_speed_slider", slider)
node.create_service(Trigger, "dashboard_client/pause", pause)
rclpy.spin(node)
