"""Outputs over DDS."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from pose_forecast_node.messages.common import Message
from pose_forecast_node.outputs.transport import Publisher
from pose_forecast_node.ros.environment import ROS_FACTORY, message_class, wall_timer
from pose_forecast_node.ros.subscriptions import LATCHED, QUEUED, subscribe_safely


class NodeTransport(ExitStack):
    """The `Transport` of a live node. Closing it destroys its publishers and timers."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self.factory = node, ROS_FACTORY
        self.name: str = node.get_fully_qualified_name()

    def publisher(
        self, topic: str, message_type: str, depth: int, *, latched: bool = False
    ) -> Publisher:
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=depth, durability=durability)
        publisher: Publisher = self._node.create_publisher(message_class(message_type), topic, qos)
        self.callback(self._node.destroy_publisher, publisher)
        return publisher

    def subscribe(
        self,
        topic: str,
        message_type: str,
        callback: Callable[[Message], None],
        *,
        latched: bool = False,
    ) -> None:
        qos = LATCHED if latched else QUEUED
        subscription = subscribe_safely(self._node, message_type, topic, callback, qos)
        self.callback(self._node.destroy_subscription, subscription)

    def every(self, seconds: float, callback: Callable[[], None]) -> None:
        self.callback(self._node.destroy_timer, wall_timer(self._node, seconds, callback))

    def now_ns(self) -> int:
        return int(self._node.get_clock().now().nanoseconds)

    def steady(self) -> float:
        return time.monotonic()
