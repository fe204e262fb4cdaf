"""What the node meets in a long run."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseArray
from sensor_msgs.msg import PointCloud2

from pose_forecast_node.simulation.people import two_people_meeting
from support import messages as m
from support.streams import run, stamp

CLIP = two_people_meeting(4)


def test_a_stalled_node_skips_to_the_newest_frame_and_counts_the_rest(peer, tmp_path):
    script, flag = Path(__file__).parents[1] / "support/stalling_node.py", tmp_path / "stalled"
    peer.start(node=[sys.executable, script, flag, "--ros-args"])
    publisher = peer.publisher(PointCloud2, qos=100)
    for index in range(60):
        publisher.publish(m.serialize(m.cloud(stamp(index), "world", CLIP[index])))
        if index == 0:
            peer.until(lambda: peer.forecasts)
            peer.process.send_signal(signal.SIGUSR1)
            peer.until(flag.exists)
    flag.unlink()
    peer.until(lambda: peer.forecasts[-1].stamp_ns == stamp(59))
    peer.status()
    values = peer.status()[1]
    (overtaken,) = (int(count) for key, count in values.items() if "newer frame came" in key)
    assert len(peer.forecasts) + overtaken == 60
    assert overtaken > len(peer.forecasts)


def test_a_killed_publisher_is_silence_and_its_successor_is_answered(peer, tmp_path):
    np.savez(tmp_path / "clip.npz", two_people_meeting(60))
    peer.start()
    play = ["play", tmp_path / "clip.npz", "--to", f"{peer.namespace}/skeletons"]
    for _ in range(2):
        with subprocess.Popen([sys.executable, "-m", "pose_forecast_node", *play]) as player:
            try:
                peer.status("Forecasting")
            finally:
                player.kill()
        assert peer.status("Blind")[0] == 2


def test_the_default_topic_may_change_its_type(peer, forecaster):
    peer.start()
    (expected,) = run(forecaster, CLIP[:1])
    for index, (kind, build) in enumerate([(PoseArray, m.pose_array), (PointCloud2, m.cloud)]):
        publisher = peer.publisher(kind)
        peer.until(lambda kind=kind: peer.status()[1]["input"].endswith(kind.__name__))
        forecast = peer.ask(publisher, build(stamp(100 * index), "world", CLIP[0]))
        assert np.allclose(forecast.positions, expected.positions, atol=1e-4)
        peer.node.destroy_publisher(publisher)


def test_bench_times_the_node_from_each_tracker(env):
    bench = ["bench", "--only", "node", "--seconds", "0.05", "--backend", "cpu", "--json"]
    table = json.loads(
        subprocess.check_output([sys.executable, "-m", "pose_forecast_node", *bench], env=env)
    )
    assert len(table["timings"]) == 4
    assert table["timings"]["node, from ZED messages"]["peak_mb"] > 50
