"""A short way to read a Kinect's markers, which takes a third of the time.

They have no points, text or mesh, so all that follows a marker's position has one length.
"""

from typing import Any

import numpy as np
from rosbags.typesys import get_types_from_msg

from pose_forecast_node.messages.common import Message

_MARKER = "visualization_msgs/msg/Marker"
_FIELDS_SINCE_HUMBLE = 19
_HEAD = "std_msgs/Header header\nstring ns\nint32 id\nint32 type\nint32 action\n"
_TAIL = "geometry_msgs/Pose pose\nuint32[40] rest\nbool mesh_use_embedded_materials"
# Where in `rest` each length stands, and what it is when empty: a string counts its terminator.
_EMPTY = {21: 0, 22: 0, 23: 1, 27: 1, 29: 1, 31: 0, 32: 0, 33: 1, 35: 1, 37: 1, 39: 0}


def fits(known: dict[str, Any]) -> bool:
    return len(known[_MARKER][1]) == _FIELDS_SINCE_HUMBLE


def definitions() -> dict[str, Any]:
    pose = get_types_from_msg("Point position", "geometry_msgs/msg/Pose")
    return pose | get_types_from_msg(_HEAD + _TAIL, _MARKER)


def all_plain(array: Message) -> bool:
    """If so, each marker ended where the next was read from, and all were read rightly."""
    rests = np.array([marker.rest for marker in array.markers]).reshape(-1, 40)
    return bool((rests[:, list(_EMPTY)] == list(_EMPTY.values())).all())
