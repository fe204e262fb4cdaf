"""Subscribes to the skeletons, whatever their type, and to TF."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message
from rclpy.validate_topic_name import validate_topic_name

from pose_forecast_node.errors import InputError
from pose_forecast_node.frames.transforms import TransformTree
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import Context, Message
from pose_forecast_node.messages.sources import likely_topics, refuse_oversize, source_for
from pose_forecast_node.messages.tf import TF_MESSAGE, add_transforms
from pose_forecast_node.observation import Arrival, Observation
from pose_forecast_node.ros.environment import message_class
from pose_forecast_node.settings import Settings

# Best effort hears reliable publishers too. A depth of one means no backlog: the newest frame wins.
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
MOVING_TF = QoSProfile(depth=100, reliability=ReliabilityPolicy.BEST_EFFORT)
STATIC_TF = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DISCOVERY_PERIOD = 0.1


def wall_timer(node: Node, period: float, callback: Callable[[], None]) -> Any:
    """Keeps running when simulated time is paused."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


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
    kind = message_class(message_type)

    def on_message(data: bytes) -> None:
        try:
            refuse_oversize(len(data), message_type)
            callback(deserialize_message(data, kind))
        except Exception as error:  # no message may stop the node
            node.get_logger().warning(
                f"Skipped a message on {topic}: {error}", throttle_duration_sec=10
            )

    return node.create_subscription(kind, topic, on_message, qos, raw=True)


def subscribe_tf(node: Node, tree: TransformTree) -> list[Any]:
    """No subscriptions if tf2_msgs is not installed, which is so only in the PyPI wheels of ROS."""
    topics = (("/tf", MOVING_TF, False), ("/tf_static", STATIC_TF, True))
    try:
        return [
            subscribe_safely(
                node, TF_MESSAGE, name, partial(add_transforms, tree, static=static), qos
            )
            for name, qos, static in topics
        ]
    except InputError:
        return []


class Inputs:
    def __init__(
        self, node: Node, topic: str, context: Context, deliver: Callable[[Arrival], None]
    ) -> None:
        check_topic_name("input_topic", topic)
        self._node, self._context, self._deliver = node, context, deliver
        self._topic = topic
        self.name: str = node.resolve_topic_name(topic)
        self.type = ""
        self._problem = ""
        self.arrived_at = 0.0
        """When the latest message came, on the monotonic clock."""
        self._subscription: Any = None
        self._tf = subscribe_tf(node, context.transforms)
        if topic == Settings().input_topic:  # ready for its first message, without a look round
            self._subscribe(CLOUD)
        self._timer = wall_timer(node, DISCOVERY_PERIOD, self._discover)
        self._discover()

    @property
    def hears_tf(self) -> bool:
        return bool(self._tf)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for subscription in filter(None, [self._subscription, *self._tf]):
            self._node.destroy_subscription(subscription)

    def advice(self) -> str:
        """Why nothing can arrive, if that is known, and what to do."""
        others = self.other_topics() if self._problem else []
        return self._problem + (
            f" Set input_topic, perhaps to {' or '.join(others[:3])}." * bool(others)
        )

    def other_topics(self) -> list[str]:
        """Published topics that look like skeletons."""
        node = self._node
        topics = {n: t[0] for n, t in node.get_topic_names_and_types() if node.count_publishers(n)}
        return [name for name in likely_topics(topics) if name != self.name]

    def _discover(self) -> None:
        offered = sorted({p.topic_type for p in self._node.get_publishers_info_by_topic(self.name)})
        self._problem = "" if offered else f"Nothing publishes {self.name}."
        if offered and self.type not in offered:
            try:
                self._subscribe(offered[0])
            except InputError as error:
                self._problem = str(error)

    def _subscribe(self, message_type: str) -> None:
        source, kind = source_for(self.name, message_type), message_class(message_type)

        def on_message(data: bytes) -> None:
            self.arrived_at = time.monotonic()
            received_ns = self._node.get_clock().now().nanoseconds
            content: Observation | InputError
            try:
                refuse_oversize(len(data), message_type)
                content = source.decode(deserialize_message(data, kind), self._context)
            except InputError as error:
                content = error
            except Exception as error:  # no message may stop the node
                content = InputError(f"A message cannot be decoded ({type(error).__name__}).")
            self._deliver(Arrival(received_ns, content, f"{self.name} ({message_type})"))

        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        # Raw, so that size is checked before anything is built, and bad bytes fail in our hands.
        self._subscription = self._node.create_subscription(
            kind, self._topic, on_message, NEWEST, raw=True
        )
        self.type = message_type
