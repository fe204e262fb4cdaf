"""Writes MCAP bags, such as one of the node's output topics."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from pose_forecast_node._util.files import refuse_existing, staged
from pose_forecast_node.features.extractor import FeatureExtractor
from pose_forecast_node.messages import features_cloud, forecast_cloud
from pose_forecast_node.messages.common import Message
from pose_forecast_node.pipeline import Result
from pose_forecast_node.recordings.bag.typestore import (
    BAG_FACTORY,
    known_types,
    make_message,
    serialized,
)

VERSION: Final = 8  # 9 changed how QoS is written, which older ROS 2 releases cannot parse
NODE = "/pose_forecast"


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


def write_outputs(
    path: Path, results: Iterable[tuple[int, Result]], extractor: FeatureExtractor
) -> int:
    """Takes each result with the time at which its input arrived. Returns how many there were."""
    count = 0
    with new_bag(path) as write:
        for count, (time, result) in enumerate(results, 1):
            features = extractor.extract(result.scene)
            write(f"{NODE}/forecast", time, forecast_cloud.encode(BAG_FACTORY, result))
            write(f"{NODE}/features", time, features_cloud.encode(BAG_FACTORY, features))
            if extractor.matcher:
                if count == 1:
                    names = json.dumps(extractor.matcher.names)
                    write(
                        f"{NODE}/task_names", time, make_message("std_msgs/msg/String", data=names)
                    )
                write(f"{NODE}/tasks", time, features_cloud.encode_tasks(BAG_FACTORY, features))
    return count
