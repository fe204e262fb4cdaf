"""Message types for bags, with no ROS installed."""

from functools import cache
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pose_forecast_node.messages.common import Message, MessageFactory
from pose_forecast_node.recordings.bag.definitions import DEFINITIONS


@cache
def known_types() -> Typestore:
    """The standard messages and the trackers'."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in DEFINITIONS.items():
        store.register(get_types_from_msg(text, name))
    return store


BAG_FACTORY = MessageFactory(
    lambda name: known_types().types[name], lambda data: np.frombuffer(data, "u1")
)


def serialized(message: Message) -> bytes:
    return bytes(known_types().serialize_cdr(message, message.__msgtype__))


def make_message(message_type: str, /, **fields: object) -> Message:
    """A message with every other field at zero."""
    kinds = known_types().fielddefs[message_type][1]
    blanks = {name: _zero(*kind) for name, kind in kinds if name not in fields}
    return BAG_FACTORY.type_of(message_type)(**blanks, **fields)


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
