import subprocess
import sys

import numpy as np
import pytest
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from pose_forecast_node import PoseEncoder
from pose_forecast_node.outputs.features_cloud import FEATURES, TASKS
from pose_forecast_node.ros.subscriptions import LATCHED
from support import messages as m
from support.mocap import arm_exercise
from support.streams import stamp

CLIP = arm_exercise("left", 50)


def collect(peer, topic, record):
    clouds = []
    peer.node.create_subscription(
        PointCloud2,
        f"pose_forecast/{topic}",
        lambda c: clouds.append(np.frombuffer(c.data, record)),
        100,
    )
    return clouds


def test_features_and_task_progress_come_with_each_forecast(peer, tmp_path):
    np.savez(tmp_path / "raise.npz", CLIP)
    features, tasks, names = collect(peer, "features", FEATURES), collect(peer, "tasks", TASKS), []
    peer.start(tasks=tmp_path)
    peer.node.create_subscription(String, "pose_forecast/task_names", names.append, LATCHED)
    publisher = peer.publisher(PointCloud2)
    for index, poses in enumerate(CLIP[:35]):
        peer.ask(publisher, m.cloud(stamp(index), "world", poses))
    peer.until(lambda: len(features) == len(tasks) == 35 and names)
    assert np.allclose(features[-1]["embedding"], PoseEncoder.load().embed(CLIP[34]), atol=1e-5)
    assert (names[0].data, tasks[0]["task"], tasks[-1]["task"]) == ('["raise"]', -1, 0)
    assert tasks[-1]["progress"] == pytest.approx(34 / 49, abs=0.03)


def test_features_from_ros4hri_2d_skeletons(peer, env):
    features = collect(peer, "features", FEATURES)
    peer.start(env, keypoints_2d_aspect=2)
    command = [sys.executable, "-m", "support.tracker_process", "hri_2d"]
    with subprocess.Popen(
        command, env=env, stdin=subprocess.PIPE, text=True, bufsize=1
    ) as publisher:
        peer.until(lambda: peer.node.count_publishers("/humans/bodies/tracked"))
        peer.until(lambda: peer.node.count_subscribers("/humans/bodies/ab0/skeleton2d"))
        peer.status(), peer.status()
        for count in range(1, 16):
            publisher.stdin.write("next\n")
            peer.until(lambda count=count: len(features) == count)
    expected = PoseEncoder.load().lift(m.image_of(CLIP[:15, 0]))
    assert np.allclose(np.concatenate(features)["pose"], expected.reshape(15, 39), atol=1e-3)
    assert np.isnan(features[-1]["x"]).all()
    assert not peer.forecasts
