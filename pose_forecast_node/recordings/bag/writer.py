"""Writes MCAP bags."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from pose_forecast_node._util.files import refuse_existing, staged
from pose_forecast_node.messages.common import Message
from pose_forecast_node.recordings.bag.typestore import (
    known_types,
    serialized,
)

VERSION: Final = 8  # 9 changed how QoS is written, which older ROS 2 releases cannot parse


@contextmanager
def new_bag(path: Path) -> Iterator[Callable[[str, int, Message], None]]:
    """Gives a function of a topic, a time and a message."""
    refuse_existing(path)
    connections: dict[str, Connection] = {}
    with (
        staged(path) as scratch,
        Writer(scratch, version=VERSION, storage_plugin=StoragePlugin.MCAP) as bag,
    ):

        def write(topic: str, time: int, message: Message) -> None:
            if topic not in connections:
                kind = message.__msgtype__
                connections[topic] = bag.add_connection(topic, kind, typestore=known_types())
            bag.write(connections[topic], time, serialized(message))

        yield write
