"""A message from its bytes, the same way live and in bags."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rosbags.interfaces import Nodetype
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.messages.table import Table, TableReader

# ROS pads for each empty array of 8-byte numbers, beyond the 3 bytes that rosbags allows.
# The RealSense Viewer puts 4 bytes after each image, which its definition leaves out.
PADDINGS = (0, 4, 8, 12)
Reader = Callable[[bytes], Message]
Definitions = dict[str, Any]
"""By type name, as rosbags parses them: constants, then fields."""


def _marker_reader(definitions: Definitions, ros1: bool) -> Reader:
    """It gives a `Table`. A Kinect's marker for each joint would take longer than the forecast."""
    reader = TableReader(definitions, MARKER_ARRAY.removesuffix("Array"), ros1=ros1)

    def read(data: bytes) -> Table:
        table, spare = reader.read(data)
        if spare > max(PADDINGS) + 3:
            raise ValueError(f"it does not fit the definition of {MARKER_ARRAY}")
        return table

    return read


def reader_from(definitions: Definitions, message_type: str, *, ros1: bool = False) -> Reader:
    """A fixed array of messages that only wrap an array of numbers is read as one flat array.

    The bytes are the same, and a ZED body is read in a tenth of the time.
    """
    if message_type == MARKER_ARRAY:
        return _marker_reader(definitions, ros1)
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
    deserialize = store.deserialize_ros1 if ros1 else store.deserialize_cdr

    def read(data: bytes) -> Message:
        for padding in PADDINGS:
            with suppress(SerdeError):
                return deserialize(memoryview(data)[: len(data) - padding], message_type)
        raise ValueError(f"it does not fit the definition of {message_type}")

    return read
