"""Time and memory of `evaluate` and `replay` on bags of a minute and an hour. Usage: long_bag.py

The bags are synthetic: two people at 30 Hz, as our own PointCloud2.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rosbags.rosbag2 import StoragePlugin, Writer

from pose_forecast_node.evaluation.synthetic import two_people_meeting
from pose_forecast_node.messages import skeleton_cloud
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.observation import Observation
from pose_forecast_node.recordings.typestore import BAG_FACTORY, known_types

for seconds in (60, 3600):
    with tempfile.TemporaryDirectory() as folder:
        bag, scene = Path(folder, "bag"), itertools.cycle(two_people_meeting(60, 30))
        with Writer(bag, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
            connection = writer.add_connection("/skeletons", CLOUD, typestore=known_types())
            for frame in range(30 * seconds):
                stamp = 10**9 + frame * 10**9 // 30
                cloud = skeleton_cloud.encode(BAG_FACTORY, Observation(stamp, "odom", next(scene)))
                writer.write(connection, stamp, known_types().serialize_cdr(cloud, CLOUD))
        for command in (["evaluate", bag], ["replay", bag, Path(folder, "out")]):
            start = time.perf_counter()
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(
                [sys.executable, "-m", "pose_forecast_node", *command], **quiet
            )
            _, status, usage = os.wait4(process.pid, 0)
            speed = seconds / (time.perf_counter() - start)
            assert status == 0
            print(f"{command[0]}, {seconds} s: {speed:.0f}x real time, {usage.ru_maxrss >> 10} MB")
