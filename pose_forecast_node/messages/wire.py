"""A message from its bytes, the same way live and in bags."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_typestore

from pose_forecast_node.messages import plain_markers
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.kinect import MARKER_ARRAY

# rclpy pads for each empty array of 8-byte numbers. rosbags' own `deserialize_cdr` allows only 3.
MAX_PADDING = 15
Reader = Callable[[bytes], Message]
Definitions = dict[str, Any]
"""By type name, as rosbags parses them: constants, then fields."""


def reader_from(definitions: Definitions, message_type: str, *, ros1: bool = False) -> Reader:
    read = _compile(definitions, message_type, ros1)
    if message_type != MARKER_ARRAY or ros1 or not plain_markers.fits(definitions):
        return read
    read_briefly = _compile(definitions | plain_markers.definitions(), message_type, ros1)

    def read_markers(data: bytes) -> Message:
        with suppress(Exception):  # after a marker that is not plain, anything can be read
            if plain_markers.all_plain(array := read_briefly(data)):
                return array
        return read(data)

    return read_markers


def _compile(definitions: Definitions, message_type: str, ros1: bool) -> Reader:
    """A fixed array of messages that only wrap an array of numbers is read as one flat array.

    The bytes are the same, and a ZED body is read in a tenth of the time.
    """
    needed: Definitions = {}

    def include(name: str) -> None:
        needed[name] = ([], [(field, flattened(*kind)) for field, kind in definitions[name][1]])

    def flattened(node: Nodetype, detail: Any) -> tuple[Nodetype, Any]:
        item_node, item = (node, detail) if node in (Nodetype.BASE, Nodetype.NAME) else detail[0]
        if item_node == Nodetype.NAME:
            include(item)
            match needed[item][1]:
                case [(_, (Nodetype.ARRAY, (number, length)))] if node == Nodetype.ARRAY:
                    return node, (number, length * detail[1])
        return node, detail

    include(message_type)
    store = get_typestore(Stores.EMPTY)
    store.register(needed)
    if ros1:
        return lambda data: store.deserialize_ros1(data, message_type)
    compiled = store.get_msgdef(message_type)
    by_byte_order = {b"\0\0": compiled.deserialize_cdr_be, b"\0\1": compiled.deserialize_cdr_le}

    def read(data: bytes) -> Message:
        body = memoryview(data)[4:]
        message, end = by_byte_order[bytes(data[:2])](body, 0, compiled.cls, store)
        if not 0 <= len(body) - end <= MAX_PADDING:
            raise ValueError(f"its length does not fit the definition of {message_type}")
        return message

    return read
