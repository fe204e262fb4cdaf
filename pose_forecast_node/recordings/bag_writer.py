"""Writes the node's output topics to an MCAP bag."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from pose_forecast_node.describer import Describer
from pose_forecast_node.files import refuse_existing, staged
from pose_forecast_node.messages import features_cloud, forecast_cloud
from pose_forecast_node.messages.common import Message
from pose_forecast_node.pipeline import Result
from pose_forecast_node.recordings.typestore import BAG_FACTORY, known_types

VERSION: Final = 8  # 9 changed how QoS is written, which older ROS 2 releases cannot parse


def write_outputs(path: Path, results: Iterable[tuple[int, Result]], describer: Describer) -> int:
    """Takes each result with the time at which its input arrived. Returns how many there were."""
    refuse_existing(path)
    types, count = known_types(), 0
    connections: dict[str, Connection] = {}
    with (
        staged(path) as scratch,
        Writer(scratch, version=VERSION, storage_plugin=StoragePlugin.MCAP) as bag,
    ):

        def write(name: str, time: int, message: Message) -> None:
            kind = message.__msgtype__
            if name not in connections:
                connections[name] = bag.add_connection(
                    f"/pose_forecast/{name}", kind, typestore=types
                )
            bag.write(connections[name], time, types.serialize_cdr(message, kind))

        for count, (time, result) in enumerate(results, 1):
            features = describer.describe(result.scene)
            write("forecast", time, forecast_cloud.encode(BAG_FACTORY, result))
            write("features", time, features_cloud.encode(BAG_FACTORY, features))
            if describer.matcher:
                if count == 1:
                    names = json.dumps(describer.matcher.names)
                    write(
                        "task_names", time, BAG_FACTORY.type_of("std_msgs/msg/String")(data=names)
                    )
                write("tasks", time, features_cloud.encode_tasks(BAG_FACTORY, features))
    return count
