"""Which topics make up an RGB-D camera."""

import re
from collections.abc import Mapping
from os.path import commonpath, dirname
from typing import Literal

Role = Literal["color", "depth", "info", "depth_info", "color_pose", "depth_pose", "depth_unit"]
"""`info` is the colour camera's. Only a RealSense Viewer recording has the last three."""

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

_TRANSPORT = re.compile(r"/compressed(Depth)?$")
_CONTENT = re.compile(
    r"(?<![a-z])(rgb_to_depth|coarse_depth|colou?r|rgb|depth(?!_?cam)|infra|ir(?![a-z])|mono|gr[ae]y"
    r"|confidence|disparity|body_index|overlay|coarse_depth)"
)
_ALIGNED = re.compile(r"to_(colou?r|rgb)|regist|align(?!ed_depth_to)")
_VIEWER_STREAM = re.compile(r"(/device_\d+/sensor_\d+)/[A-Za-z]+_\d+(?=/image/data)")


def color_topics(topics: Mapping[str, str]) -> list[str]:
    """Of topics with their types, the best colour topic of each camera that has depth."""
    colors = [
        topic
        for topic in _images(topics)
        if _content(topic) in ("", "color", "colour", "rgb") and rgbd_topics(topics, topic)
    ]
    return sorted({dirname(_base(topic)): topic for topic in reversed(colors)}.values())


def rgbd_topics(topics: Mapping[str, str], color: str = "", depth: str = "") -> dict[Role, str]:
    """One camera's topics by their roles, or nothing without both colour and depth.

    With no `color` there must be only one camera. A raw topic's name also finds its compressed one.
    """
    if not color:
        colors = color_topics(topics)
        return rgbd_topics(topics, colors[0], depth) if len(colors) == 1 else {}
    color = named_image(topics, color, "/compressed")
    depth = named_image(topics, depth or _depth_beside(topics, color), "/compressedDepth")
    if not (color and depth):
        return {}
    depth_info = _info_beside(topics, depth)
    info = _info_beside(topics, color) or depth_info * bool(_ALIGNED.search(depth))
    roles: dict[Role, str] = {"color": color, "depth": depth, "info": info}
    if depth_info != info:
        roles["depth_info"] = depth_info
    if (colors_at := _VIEWER_STREAM.match(color)) and (depths_at := _VIEWER_STREAM.match(depth)):
        roles["color_pose"] = _matching(topics, rf"{colors_at[0]}/tf/\d+")
        roles["depth_pose"] = _matching(topics, rf"{depths_at[0]}/tf/\d+")
        roles["depth_unit"] = _matching(topics, rf"{depths_at[1]}/option/Depth.Units/value")
    return {role: topic for role, topic in roles.items() if topic}


def named_image(topics: Mapping[str, str], name: str, transport: str) -> str:
    """The image topic of that name, or else its compressed one, or else nothing."""
    found = {topic.strip("/"): topic for topic in _images(topics)}
    names = (name.strip("/") + suffix for suffix in ("", transport, "/compressed"))
    return next((found[name] for name in names if name in found), "")


def is_rectified(topic: str) -> bool:
    """By image_proc's names. realsense-ros's image_rect_raw keeps its CameraInfo's distortion."""
    name = _base(topic).rpartition("/")[2]
    return "rect" in name and not name.endswith("raw")


def is_viewer_stream(topic: str) -> bool:
    return bool(_VIEWER_STREAM.match(topic))


def _images(topics: Mapping[str, str]) -> list[str]:
    return sorted(topic for topic, kind in topics.items() if kind in (IMAGE, COMPRESSED_IMAGE))


def _base(topic: str) -> str:
    return _TRANSPORT.sub("", topic)


def _content(topic: str) -> str:
    """What a topic's name says that it shows. A namespace may say anything, so the end decides."""
    words = map(_CONTENT.search, reversed(_base(topic).lower().split("/")))
    return next((word[1] for word in words if word), "")


def _depth_beside(topics: Mapping[str, str], color: str) -> str:
    # A camera's streams are in folders side by side; the Viewer puts each sensor's a level lower.
    camera = _parts(_base(color))[: 1 if is_viewer_stream(color) else -2]
    depths = {
        _base(topic)
        for topic in _images(topics)
        if _content(topic) == "depth" and _parts(topic)[: len(camera)] == camera
    }

    def merit(topic: str) -> tuple[int, bool, int]:
        kinship = len(commonpath([f"/{topic}", f"/{color}"]))
        return kinship, bool(_ALIGNED.search(topic)), -len(topic)

    return max(sorted(depths - {_base(color)}), key=merit, default="")


def _info_beside(topics: Mapping[str, str], image: str) -> str:
    stream = _VIEWER_STREAM.match(image)
    folders = (f"{stream[0]}/info", f"{stream[0]}/image") if stream else (dirname(_base(image)),)
    infos = [
        t for t, kind in sorted(topics.items()) if kind == CAMERA_INFO and dirname(t) in folders
    ]
    # Where colour and depth share a folder, each may have a CameraInfo named after it.
    return max(infos, key=lambda info: _content(info) == _content(image), default="")


def _parts(topic: str) -> list[str]:
    return topic.strip("/").split("/")


def _matching(topics: Mapping[str, str], pattern: str) -> str:
    return next((topic for topic in topics if re.fullmatch(pattern, topic)), "")
