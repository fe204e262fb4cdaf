"""The message types that carry skeletons, and how to find them among a system's topics."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import hri, kinect, pose_array, skeleton_cloud, yolo, zed
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import DecodeContext, Message
from pose_forecast_node.messages.images import IMAGE
from pose_forecast_node.observation import Observation


class Codec(NamedTuple):
    """How to read one type of message that carries skeletons."""

    decode: Callable[[Message, DecodeContext], Observation]
    topic_hint: str
    """Part of the usual topic's name, to tell it from other topics of the same type."""
    side_inputs: Callable[[str], Mapping[str, Callable[..., None]]] = lambda _: {}
    """From its topic: others of that type, each with a function of a message and a `context`."""


CODECS: Mapping[str, Codec] = {
    CLOUD: Codec(skeleton_cloud.decode, "skeleton"),
    "geometry_msgs/msg/PoseArray": Codec(pose_array.decode, "skeleton"),
    "zed_msgs/msg/ObjectsStamped": Codec(zed.decode, "skeleton"),
    "zed_interfaces/msg/ObjectsStamped": Codec(zed.decode, "skeleton"),
    kinect.MARKER_ARRAY: Codec(kinect.decode, "body_tracking"),
    "yolo_msgs/msg/DetectionArray": Codec(yolo.decode, "3d", yolo.side_inputs),
    "hri_msgs/msg/IdsList": Codec(hri.decode, "bodies"),
}


def codec_for(topic: str, message_type: str) -> Codec:
    if message_type not in CODECS:
        raise InputError(
            f"{topic} carries {message_type}, which holds no skeletons that we can read. "
            f"Use a topic of type {', '.join(CODECS)}."
        )
    return CODECS[message_type]


def size_limit(message_type: str) -> int:
    return (64 if message_type == IMAGE else 8) << 20


def refuse_oversize(size: int, message_type: str) -> None:
    if size > (limit := size_limit(message_type)):
        raise InputError(f"A {message_type} is over {limit >> 20} MB. Is it the right topic?")


def hinted_topics(topics: Mapping[str, str]) -> list[str]:
    """Of topics with their types, those whose type and name both say skeletons."""
    return [
        n
        for n, kind in sorted(topics.items())
        if kind in CODECS and CODECS[kind].topic_hint in n.lower()
    ]


def likely_topics(topics: Mapping[str, str]) -> list[str]:
    """Those, or failing that any of a readable type that is not an output of ours."""
    others = [n for n in sorted(topics) if topics[n] in CODECS and "/pose_forecast/" not in n]
    return hinted_topics(topics) or others
