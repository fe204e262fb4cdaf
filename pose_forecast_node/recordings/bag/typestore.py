"""Message types for bags, with no ROS installed."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pose_forecast_node.messages.common import Message, MessageFactory
from pose_forecast_node.messages.wire import Definitions, Reader, reader_from
from pose_forecast_node.recordings.bag.definitions import DEFINITIONS, OLDER_DEFINITIONS


@cache
def known_types() -> Typestore:
    """The standard messages and the trackers'."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    return store


def bag_reader(definitions: Definitions, message_type: str, *, ros1: bool = False) -> Reader:
    """A bag from before Iron does not say which version of a type it holds, so both are tried."""
    readers = [reader_from(definitions, message_type, ros1=ros1)]

    def read(data: bytes) -> Message:
        try:
            return readers[0](data)
        except Exception:  # the wrong version can surface as any error of the parser
            if len(readers) == 1:
                readers.append(reader_from(definitions | _older_types(), message_type, ros1=ros1))
            message = readers[1](data)
            readers.reverse()
            return message

    return read


@cache
def _older_types() -> Definitions:
    return {name: get_types_from_msg(text, name)[name] for name, text in OLDER_DEFINITIONS.items()}


def serialized(message: Message) -> bytes:
    return bytes(known_types().serialize_cdr(message, message.__msgtype__))


def make_message(message_type: str, /, **fields: Any) -> Message:
    """A message with every other field at its default. Fields may be given as rclpy takes them."""
    values = _defaults(message_type) | fields
    for name, value in fields.items():
        if isinstance(blank := _defaults(message_type)[name], np.ndarray):
            values[name] = np.asarray(value, blank.dtype)
        elif isinstance(value, bytes):
            (values[name],) = value
    return BAG_FACTORY.type_of(message_type)(**values)


BAG_FACTORY = MessageFactory(
    lambda name: known_types().types[name], make_message, lambda data: np.frombuffer(data, "u1")
)


@cache
def _defaults(message_type: str) -> dict[str, object]:
    zeros = {name: _zero(*kind) for name, kind in known_types().fielddefs[message_type][1]}
    return zeros | {"w": 1.0} if message_type == "geometry_msgs/msg/Quaternion" else zeros


def _zero(kind: Nodetype, detail: Any) -> object:
    if kind == Nodetype.NAME:
        return make_message(detail)
    if kind == Nodetype.BASE:
        return "" if detail[0] == "string" else 0
    (inner, name), length = detail
    length *= kind == Nodetype.ARRAY
    if inner == Nodetype.BASE and name[0] != "string":
        return np.zeros(length, name[0])
    return [_zero(inner, name)] * length
