"""Every output of `replay` is what the live node sends."""

import numpy as np
import pytest
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float32

from support import messages as m
from support.replay import replayed
from support.streams import gliding

WALK = gliding(2.2, (-1, 0, 0), (1.5, -0.5, -0.9), 20)  # straight at a sphere at the origin
FLOATS = ("separation", "time_to_breach", "speed_scale")
CLOUDS = ("obstacles", "obstacles_clearing")


def stamp(index):
    """On the ticks of the node's timer, since each scale rises from the one before."""
    return m.START + index * 50_000_000


def test_the_robot_is_told_the_same_live_and_replayed(peer, tmp_path):
    clouds = [m.cloud(stamp(index), "odom", poses) for index, poses in enumerate(WALK)]
    parameters = {"robot": "odom:0.1", "input_timeout": 60}
    bag = [("/skeletons", stamp(index), cloud) for index, cloud in enumerate(clouds)]
    bag.append(("/tf", stamp(-5), m.tf(stamp(-5))))  # like the node, it starts blind
    offline = replayed(tmp_path, bag, **parameters)

    peer.start(use_sim_time="true", **parameters)
    live = {name: [] for name in (*FLOATS, *CLOUDS)}
    for name, heard in live.items():
        kind = Float32 if name in FLOATS else PointCloud2
        peer.node.create_subscription(kind, f"pose_forecast/{name}", heard.append, 100)
    publisher, clock = peer.publisher(PointCloud2), peer.publisher(Clock, "/clock")
    for index, cloud in enumerate(clouds):
        peer.set_clock(clock, stamp(index))
        ticks = len(live["speed_scale"])
        peer.until(lambda ticks=ticks: len(live["speed_scale"]) > ticks + 1)
        peer.ask(publisher, cloud)
        for name in CLOUDS:
            peer.until(lambda name=name, index=index: len(live[name]) > index)
            ours = np.frombuffer(live[name][index].data, "f4")
            assert np.allclose(ours, offline[name][stamp(index)].data.view("f4"), atol=1e-5)
        for name in FLOATS:  # the clock stands still, so each tick repeats this frame's value
            count = len(live[name])
            peer.until(lambda name=name, count=count: len(live[name]) > count + (name == FLOATS[0]))
            assert live[name][-1].data == pytest.approx(offline[name][stamp(index)].data, abs=1e-5)
    scales = [message.data for message in offline["speed_scale"].values()]
    assert {0, 1} < set(scales)
