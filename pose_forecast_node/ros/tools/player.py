"""Publishes a recording on the skeletons topic, paced as it was recorded."""

import itertools
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from rclpy.node import Node

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import skeleton_cloud
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import Message
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.ros.environment import ROS_FACTORY, message_class
from pose_forecast_node.ros.tools.audience import Audience

Encoder = Callable[[Observation], Message]


def as_cloud(observation: Observation) -> Message:
    return skeleton_cloud.encode(ROS_FACTORY, observation)


class Player:
    """Publishes observations at their own pace, stamped from now."""

    def __init__(
        self,
        node: Node,
        topic: str,
        idle: Callable[[float], None] = time.sleep,
        message_type: str = CLOUD,
        encode: Encoder = as_cloud,
    ) -> None:
        """`topic` names one for each source, with commas. `idle` passes up to so many seconds."""
        self._node, self._idle, self._encode = node, idle, encode
        kind = message_class(message_type)
        try:
            self._publishers = [
                node.create_publisher(kind, t.strip(), 10) for t in topic.split(",")
            ]
        except Exception as error:  # rclpy's name errors share no base class
            raise InputError(f"'{topic}' is not a valid topic name.") from error

    def wait_for_listener(self, seconds: float) -> bool:
        audiences, deadline = list(map(Audience, self._publishers)), time.monotonic() + seconds
        while not min(audience.ready() for audience in audiences) and time.monotonic() < deadline:
            self._idle(0.02)
        return all(publisher.get_subscription_count() for publisher in self._publishers)

    def play(
        self,
        frames: Iterable[tuple[int, Observation]],
        rate: float = 1.0,
        sent: Callable[[int], None] = lambda _: None,
    ) -> int:
        """Frames come with their arrival times. Stamps move to the present, and keep their spacing.

        `sent` is told each new stamp just before it is published. Returns how many were.
        """
        count, shift, previous_ns, due = 0, 0, 0, time.monotonic()
        for count, (received_ns, observation) in zip(itertools.count(1), frames):
            if count == 1:
                now = self._node.get_clock().now().nanoseconds
                shift, previous_ns = now - (observation.stamp_ns or received_ns), received_ns
            stamp = observation.stamp_ns and max(observation.stamp_ns + shift, 1)
            interval = (received_ns - previous_ns) / NANOSECONDS / rate
            # After a stall, do not catch up in a burst: the node would skip all but the last frame.
            due, previous_ns = max(due + interval, time.monotonic() + interval / 2), received_ns
            self.wait_until(due - interval / 2)  # leave the cores to the answer to the last frame
            message = self._encode(replace(observation, stamp_ns=stamp))
            self.wait_until(due)
            sent(stamp)
            self._publishers[observation.source].publish(message)
        self.wait_until(time.monotonic() + 0.2)
        return count

    def wait_until(self, moment: float) -> None:
        while (remaining := moment - time.monotonic()) > 0:
            self._idle(remaining)
