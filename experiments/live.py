"""Plays a recording to the node in real time, and compares with replay. Usage: live.py RECORDING"""

import subprocess
import sys
from pathlib import Path

import numpy as np

from pose_forecast_node._util.timing import peak_memory_mb
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.outputs import forecast_cloud
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.ros import environment as ros
from pose_forecast_node.ros.tools.harness import node_process

ros.stay_on_loopback()
live = []
with node_process() as process, ros.ros_context() as context:
    node = ros.new_node("listener", context)
    node.create_subscription(
        ros.message_class(CLOUD),
        "/pose_forecast/forecast",
        lambda c: live.append(forecast_cloud.decode(c)),
        1000,
    )
    play = [sys.executable, "-m", "pose_forecast_node", "play", sys.argv[1]]
    with ros.executor_for(node) as executor, subprocess.Popen(play) as player:
        while player.poll() is None:
            executor.spin_once(0.1)
    memory = peak_memory_mb(process.pid)

replayed = [result for _, result in run_recording(Path(sys.argv[1]), Pipeline())]
by_time = {r.scene.stamp_ns - replayed[0].scene.stamp_ns: r for r in replayed}
gaps = [
    np.abs(f.positions - by_time[f.stamp_ns - live[0].stamp_ns].positions).max(initial=0)
    for f in live
]
print(f"{len(live)} of {len(replayed)} frames answered; the node's peak memory was {memory:.0f} MB")
print(f"They differ from replay by at most {1000 * max(gaps):.4f} mm")
