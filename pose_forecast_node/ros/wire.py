"""Reads a topic's bytes with rosbags, which is two to four times as fast as rclpy."""

import re
from collections.abc import Callable
from functools import cache

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.sources import refuse_oversize
from pose_forecast_node.ros.environment import message_class

_MSG_NAMES = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}
_FIELD_TYPE = re.compile(r"(sequence<)?([\w/]+).*?(\[\d+\])?")


@cache
def reader_for(message_type: str) -> Callable[[bytes], Message]:
    """It follows the installed definition, so it fits whichever version the publisher has."""
    store = get_typestore(Stores.EMPTY)
    _register(store, message_type)
    store.get_msgdef(message_type)  # compiles the reader now, not on the first frame

    def read(data: bytes) -> Message:
        refuse_oversize(len(data), message_type)
        return store.deserialize_cdr(data, message_type)

    return read


def _register(store: Typestore, message_type: str) -> None:
    lines = []
    for name, kind in message_class(message_type).get_fields_and_field_types().items():
        sequence, item, length = _FIELD_TYPE.fullmatch(kind).groups("")  # type: ignore[union-attr]
        if "/" in item and (nested := item.replace("/", "/msg/")) not in store.types:
            _register(store, nested)
        lines.append(f"{_MSG_NAMES.get(item, item)}{'[]' if sequence else length} {name}\n")
    store.register(get_types_from_msg("".join(lines), message_type))
