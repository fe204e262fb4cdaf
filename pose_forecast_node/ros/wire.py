"""Reads a topic's bytes without rclpy, which builds messages several times as slowly."""

import re
from functools import cache

from rosbags.typesys import get_types_from_msg

from pose_forecast_node.messages.codecs import refuse_oversize
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.wire import Definitions, Reader, reader_from
from pose_forecast_node.ros.environment import message_class

_MSG_NAMES = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}
_FIELD_TYPE = re.compile(r"(sequence<)?([\w/]+)[^\[]*(.*)")  # any bound on a length is left out


@cache
def reader_for(message_type: str) -> Reader:
    """It follows the installed definition, so it fits whichever version the publisher has."""
    deserialize = reader_from(_installed(message_type), message_type)

    def read(data: bytes) -> Message:
        refuse_oversize(len(data), message_type)
        return deserialize(data)

    return read


@cache
def _installed(message_type: str) -> Definitions:
    """This type, and those that it holds."""
    lines, nested = [], {}
    for name, kind in message_class(message_type).get_fields_and_field_types().items():
        ((sequence, item, length),) = _FIELD_TYPE.findall(kind)
        if "/" in item:
            nested.update(_installed(item.replace("/", "/msg/")))
        lines.append(f"{_MSG_NAMES.get(item, item)}{'[]' if sequence else length} {name}\n")
    return nested | get_types_from_msg("".join(lines), message_type)
