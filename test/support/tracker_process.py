"""Publishes a tracker's next frame for each line read. Needs the generated message types."""

import sys
import time

from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message

from pose_forecast_node.ros.environment import message_class, new_node, ros_context
from pose_forecast_node.ros.tools.audience import SETTLE
from pose_forecast_node.simulation.people import two_people_meeting
from support.messages import hri_2d_session, serialize, session
from support.mocap import arm_exercise

with ros_context() as context:
    node, publishers = new_node("tracker", context), {}
    if sys.argv[1] == "hri_2d":
        messages = list(hri_2d_session(arm_exercise("left", 50)))
    else:
        messages = list(session(sys.argv[1], two_people_meeting(0.5, 30)))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    for topic, kind in {topic: message.__msgtype__ for topic, _, message in messages}.items():
        publishers[topic] = node.create_publisher(message_class(kind), topic, latched)
    while not publishers[messages[0][0]].get_subscription_count():
        time.sleep(0.02)
    time.sleep(SETTLE)
    for topic, _, message in messages:
        if topic == messages[1][0] and not sys.stdin.readline():
            break  # that topic starts each frame
        publishers[topic].publish(
            deserialize_message(serialize(message), publishers[topic].msg_type)
        )
        if topic == "/tf":
            time.sleep(0.05)  # as in ROS4HRI, the list follows the frames
    sys.stdin.read()
