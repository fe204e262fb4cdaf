"""Subscriptions that no message can break, and the QoS that they use."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.tf import TF_MESSAGE
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.ros.environment import message_class
from pose_forecast_node.ros.wire import reader_for

# Best effort hears reliable publishers too.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
QUEUED = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def check_topic_name(parameter: str, topic: str) -> None:
    try:
        validate_topic_name(topic)
    except InvalidTopicNameException as error:
        raise InputError(
            f"Bad parameter {parameter}: '{topic}'. {str(error).splitlines()[0]}"
        ) from error


def subscribe_safely(
    node: Node, message_type: str, topic: str, callback: Callable[[Message], None], qos: QoSProfile
) -> Any:
    """For a side input, where a message that cannot be used is only logged."""
    kind, read = message_class(message_type), reader_for(message_type)

    def on_message(data: bytes) -> None:
        try:
            callback(read(data))
        except Exception as error:  # no message may stop the node
            node.get_logger().warning(
                f"Skipped a message on {topic}: {error}", throttle_duration_sec=10
            )

    return node.create_subscription(kind, topic, on_message, qos, raw=True)


def subscribe_tf(node: Node, tree: TfBuffer) -> list[Any]:
    """No subscriptions if tf2_msgs is not installed, which is so only in the PyPI wheels of ROS."""
    topics = (("/tf", QUEUED, False), ("/tf_static", LATCHED, True))
    try:
        return [
            subscribe_safely(node, TF_MESSAGE, name, partial(tree.add_message, static=static), qos)
            for name, qos, static in topics
        ]
    except InputError:
        return []
