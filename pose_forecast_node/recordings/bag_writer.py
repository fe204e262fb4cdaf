"""Writes forecasts to an MCAP bag."""

from collections.abc import Iterable
from pathlib import Path

from rosbags.rosbag2 import StoragePlugin, Writer

from pose_forecast_node.files import refuse_existing, staged
from pose_forecast_node.messages import forecast_cloud
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.pipeline import Result
from pose_forecast_node.recordings.typestore import BAG_FACTORY, known_types

FORECAST_TOPIC = "/pose_forecast/forecast"


def write_forecasts(path: Path, results: Iterable[tuple[int, Result]]) -> int:
    """Takes each result with the time at which its input arrived. Returns how many there were."""
    refuse_existing(path)
    types, count = known_types(), 0
    # Version 9 changed how QoS is written, which older ROS 2 releases cannot parse.
    with (
        staged(path) as scratch,
        Writer(scratch, version=8, storage_plugin=StoragePlugin.MCAP) as bag,
    ):
        connection = bag.add_connection(FORECAST_TOPIC, CLOUD, typestore=types)
        for received_ns, result in results:
            cloud = forecast_cloud.encode(BAG_FACTORY, result)
            bag.write(connection, received_ns, types.serialize_cdr(cloud, CLOUD))
            count += 1
    return count
