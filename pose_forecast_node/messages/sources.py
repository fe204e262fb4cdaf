"""The message types that carry skeletons, and how to find them among a system's topics."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from pose_forecast_node.errors import InputError
from pose_forecast_node.frames.transforms import TransformTree
from pose_forecast_node.messages import hri, kinect, pose_array, skeleton_cloud, yolo, zed
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import Context, Message
from pose_forecast_node.observation import Observation
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.layouts import load_layout

MAX_MESSAGE_BYTES = 8 << 20


class Source(NamedTuple):
    decode: Callable[[Message, Context], Observation]
    topic_hint: str
    """Part of the usual topic's name, to tell it from other topics of the same type."""


SOURCES: Mapping[str, Source] = {
    CLOUD: Source(skeleton_cloud.decode, "skeleton"),
    "geometry_msgs/msg/PoseArray": Source(pose_array.decode, "skeleton"),
    "zed_msgs/msg/ObjectsStamped": Source(zed.decode, "skeleton"),
    "zed_interfaces/msg/ObjectsStamped": Source(zed.decode, "skeleton"),
    "visualization_msgs/msg/MarkerArray": Source(kinect.decode, "body_tracking"),
    "yolo_msgs/msg/DetectionArray": Source(yolo.decode, "3d"),
    "hri_msgs/msg/IdsList": Source(hri.decode, "bodies"),
}


def decoding_context(skeleton: Skeleton, settings: Settings, transforms: TransformTree) -> Context:
    layout = load_layout(settings.layout, skeleton)
    return Context(skeleton, layout, settings.min_confidence, transforms)


def source_for(topic: str, message_type: str) -> Source:
    if message_type not in SOURCES:
        raise InputError(
            f"{topic} carries {message_type}, which holds no skeletons that we can read. "
            f"Use a topic of type {', '.join(SOURCES)}."
        )
    return SOURCES[message_type]


def refuse_oversize(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise InputError(f"A message is over {MAX_MESSAGE_BYTES >> 20} MB. Is it really skeletons?")


def likely_topics(topics: Mapping[str, str]) -> list[str]:
    """Of topics with their types, those that look most like skeletons."""
    readable = [name for name in sorted(topics) if topics[name] in SOURCES]
    hinted = [name for name in readable if SOURCES[topics[name]].topic_hint in name.lower()]
    return hinted or [name for name in readable if not name.endswith(("/forecast", "/markers"))]
