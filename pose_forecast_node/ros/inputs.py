"""Subscribes to the skeletons, whatever their type."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.codecs import CODECS, likely_topics
from pose_forecast_node.messages.common import SideInput
from pose_forecast_node.observation import Observation, ReceivedMessage
from pose_forecast_node.perception.sources.source import Source
from pose_forecast_node.ros.environment import message_class, wall_timer
from pose_forecast_node.ros.subscriptions import (
    QUEUED,
    check_topic_name,
    subscribe_safely,
)
from pose_forecast_node.ros.wire import reader_for
from pose_forecast_node.settings import DEFAULT_TOPIC

DISCOVERY_PERIOD = 0.1


class Inputs:
    """Finds the topic's type, and delivers its newest message, decoded."""

    def __init__(
        self,
        node: Node,
        topic: str,
        source: Source,
        deliver: Callable[[ReceivedMessage], None],
        index: int = 0,
    ) -> None:
        check_topic_name("input_topic", topic)
        self._node, self._source, self._deliver = node, source, deliver
        self._topic, self._index = topic, index
        self.name: str = node.resolve_topic_name(topic)
        self.type = ""
        self._problem = ""
        self.arrived_at = 0.0
        """When the latest message came, on the monotonic clock."""
        self.skipped = 0
        """How many messages the latest one overtook."""
        self._decode: Callable[[bytes], Observation]
        self._subscription: Any = None
        self._side: list[Any] = []
        self._awaited: list[SideInput] = []
        if topic == DEFAULT_TOPIC:  # ready for its first message, without a look round
            self._subscribe(CLOUD)
        self._timer = wall_timer(node, DISCOVERY_PERIOD, self._discover)
        self._discover()

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for subscription in filter(None, [self._subscription, *self._side]):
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
        if not offered or self.type in offered:
            self._subscribe_side()
            return
        if self._subscription is not None:
            # A topic has one type at a time, and the executor lets go of the old one only later.
            for subscription in (self._subscription, *self._side):
                self._node.destroy_subscription(subscription)
            self._subscription, self._side, self._awaited, self.type = None, [], [], ""
            return
        try:
            self._subscribe(next((kind for kind in offered if kind in CODECS), offered[0]))
        except Exception as error:  # tried again at the next look; rclpy's errors have no base
            self._problem = str(error)

    def _subscribe(self, message_type: str) -> None:
        decode, read = self._source.decoder(self.name, message_type), reader_for(message_type)
        self._decode = lambda data: decode(read(data))
        # Raw, so that size is checked before anything is built, and bad bytes fail in our hands.
        self._subscription = self._node.create_subscription(
            message_class(message_type), self._topic, self._on_message, QUEUED, raw=True
        )
        self.type = message_type
        self._awaited = self._source.side_inputs(self.name, message_type)
        self._subscribe_side()

    def _subscribe_side(self) -> None:
        """Only to what is published, since even a silent subscription slows the executor."""
        for side in list(self._awaited):
            if self._node.count_publishers(side.topic):
                self._awaited.remove(side)
                self._side.append(
                    subscribe_safely(self._node, side.message_type, side.topic, side.take, QUEUED)
                )

    def _on_message(self, data: bytes) -> None:
        # The newest frame wins. A queue of one would see to that too, but hide how many it lost.
        self.skipped, subscription = 0, self._subscription
        with subscription.handle:
            while self.skipped < QUEUED.depth and (
                newer := subscription.handle.take_message(subscription.msg_type, True)
            ):
                data, self.skipped = newer[0], self.skipped + 1
        self.arrived_at = time.monotonic()
        self._deliver(self._decoded(data))

    def _decoded(self, data: bytes) -> ReceivedMessage:
        received_ns = self._node.get_clock().now().nanoseconds
        content: Observation | InputError
        try:
            content = self._decode(data)
        except InputError as error:
            content = error
        except Exception as error:  # no message may stop the node
            content = InputError(f"A message cannot be decoded ({type(error).__name__}).")
        return ReceivedMessage(received_ns, content, f"{self.name} ({self.type})", self._index)
