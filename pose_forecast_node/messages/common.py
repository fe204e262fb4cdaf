"""What all codecs share. Messages are rclpy's or rosbags': their attributes have the same names."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.observation import NANOSECONDS, DepthImage, Label
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.layouts import Layout

if TYPE_CHECKING:
    from pose_forecast_node.perception.frames.tf_buffer import TfBuffer

Message = Any


@dataclass(frozen=True)
class DecodeContext:
    """What a decoder may need beside the message."""

    skeleton: Skeleton
    layout: Layout
    min_confidence: float
    transforms: "TfBuffer"
    head_counts: dict[str, dict[int, int]] = field(default_factory=dict)
    """For a tracker with several topics: the people in its last messages, by kind and stamp."""
    depth_images: deque[DepthImage] = field(default_factory=lambda: deque(maxlen=4))
    """The last that came beside the skeletons."""

    def unseen(self, people: int) -> Floats:
        return np.full((people, len(self.skeleton), 3), np.nan)


@dataclass(frozen=True)
class MessageFactory:
    """Builds messages of one library."""

    type_of: Callable[[str], Any]
    """The class for a name such as std_msgs/msg/Header."""
    make: Callable[..., Message]
    """A message of that name, from fields as rclpy takes them. The others are left at zero."""
    octets: Callable[[bytes], Any]
    """The form in which it wants a uint8[] field."""

    def header(self, stamp_ns: int, frame_id: str) -> Message:
        sec, nanosec = divmod(stamp_ns, NANOSECONDS)
        stamp = self.type_of("builtin_interfaces/msg/Time")(sec=sec, nanosec=nanosec)
        return self.type_of("std_msgs/msg/Header")(stamp=stamp, frame_id=frame_id)

    def point(self, x: float, y: float, z: float) -> Message:
        return self.type_of("geometry_msgs/msg/Point")(x=x, y=y, z=z)


class SideInput(NamedTuple):
    """A topic other than the skeletons', and who takes its messages."""

    topic: str
    message_type: str
    take: Callable[[Message], None]


def stamp_of(header: Message) -> int:
    return int(header.stamp.sec) * NANOSECONDS + int(header.stamp.nanosec)


def frame_name(name: str) -> str:
    return name.lstrip("/")  # ROS 1 names may start with a slash


def label_of(text: str) -> Label:
    return int(text) if text.isdecimal() and len(text) < 10 else text or None
