"""Outputs over DDS."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from pose_forecast_node.messages.common import Message
from pose_forecast_node.outputs.transport import Client, Fallback, Publisher
from pose_forecast_node.ros.environment import ROS_FACTORY, message_class, wall_timer
from pose_forecast_node.ros.services import ServiceClient
from pose_forecast_node.ros.subscriptions import LATCHED, QUEUED, check_topic_name, subscribe_safely
from pose_forecast_node.ros.watchdog import Watchdog

_NAMING = "that names a topic or a service"


class NodeTransport(ExitStack):
    """The `Transport` of a live node. Closing it destroys its publishers and timers."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._node, self.factory = node, ROS_FACTORY
        self.name: str = node.get_fully_qualified_name()

    def publisher(
        self, topic: str, message_type: str, depth: int, *, latched: bool = False
    ) -> Publisher:
        check_topic_name(_NAMING, topic)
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
        check_topic_name(_NAMING, topic)
        qos = LATCHED if latched else QUEUED
        subscription = subscribe_safely(self._node, message_type, topic, callback, qos)
        self.callback(self._node.destroy_subscription, subscription)

    def client(self, service: str, service_type: str) -> Client:
        check_topic_name(_NAMING, service)
        client = ServiceClient(self._node, service, service_type)
        self.callback(self._node.destroy_client, client.client)
        return client

    def watchdog(self, fallbacks: Sequence[Fallback]) -> Callable[[], bool]:
        def resolved(fallback: Fallback) -> Fallback:
            node, is_service = self._node, "/srv/" in fallback.type
            resolve = node.resolve_service_name if is_service else node.resolve_topic_name
            return fallback._replace(name=resolve(fallback.name))

        watchdog = Watchdog(list(map(resolved, fallbacks)), self._node.context.get_domain_id())
        self.callback(watchdog.close)
        return watchdog.feed

    def every(self, seconds: float, callback: Callable[[], None]) -> Callable[[], None]:
        timer = wall_timer(self._node, seconds, callback)
        self.callback(self._node.destroy_timer, timer)
        postpone: Callable[[], None] = timer.reset
        return postpone

    def now_ns(self) -> int:
        return int(self._node.get_clock().now().nanoseconds)

    def steady(self) -> float:
        return time.monotonic()
