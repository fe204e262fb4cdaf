"""Where outputs go: to DDS live, and to a bag in `replay`."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from pose_forecast_node.messages.common import Message, MessageFactory


class Publisher(Protocol):
    """The part of rclpy's publisher that outputs use."""

    def publish(self, message: Message) -> None: ...

    def get_subscription_count(self) -> int: ...


class Client(Protocol):
    """Calls another node's service."""

    def ready(self) -> bool: ...

    def call(self, fields: Mapping[str, object], answered: Callable[[Message], None] = ...) -> bool:
        """Returns at once, with False if there is no server. Only the last call is answered."""


class Fallback(NamedTuple):
    """A message or a request that goes out when the node has been silent for `after` seconds."""

    name: str
    type: str
    fields: Mapping[str, object]
    after: float


class Transport(Protocol):
    """A node's topics, clocks and timers."""

    factory: MessageFactory
    name: str
    """The node's full name, such as /cell1/pose_forecast."""

    def publisher(
        self, topic: str, message_type: str, depth: int, *, latched: bool = False
    ) -> Publisher:
        """Reliable. Raises InputError if that type is not installed."""

    def subscribe(
        self,
        topic: str,
        message_type: str,
        callback: Callable[[Message], None],
        *,
        latched: bool = False,
    ) -> None:
        """For a side input, such as the robot's state. A message that fails is skipped."""

    def client(self, service: str, service_type: str) -> Client:
        """Raises InputError if that type is not installed."""

    def watchdog(self, fallbacks: Sequence[Fallback]) -> Callable[[], bool]:
        """Starts one that outlives the node. The function feeds it, and says if it is watching."""

    def every(self, seconds: float, callback: Callable[[], None]) -> Callable[[], None]:
        """By the steady clock. The function puts the next call off until `seconds` from now."""

    def now_ns(self) -> int:
        """ROS time."""

    def steady(self) -> float:
        """Seconds on a clock that runs on when simulated time is paused."""
