"""Which topics make up an RGB-D camera."""

from collections.abc import Mapping
from os.path import commonpath
from typing import Literal

Role = Literal["color", "depth", "info"]

IMAGE, CAMERA_INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"


def rgbd_topics(topics: Mapping[str, str], color: str = "") -> dict[Role, str]:
    """Colour, depth and CameraInfo topics by their roles, or nothing if there is no such set.

    `color` picks one of several cameras.
    """
    images = sorted(topic for topic, kind in topics.items() if kind == IMAGE)
    infos = [topic for topic, kind in topics.items() if kind == CAMERA_INFO]
    depths = [topic for topic in images if "depth" in topic.lower()]
    colors = [t for t in images if t not in depths and "infra" not in t and color in ("", t)]
    if not (len(colors) == 1 and depths and infos):
        return {}

    def kinship(topic: str) -> tuple[int, bool]:
        return len(
            commonpath([f"/{topic}", f"/{colors[0]}"])
        ), "align" in topic or "regist" in topic

    return {"color": colors[0], "depth": max(depths, key=kinship), "info": max(infos, key=kinship)}
