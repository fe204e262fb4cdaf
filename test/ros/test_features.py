import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from pose_forecast_node import PoseEncoder
from pose_forecast_node.features.warping import distances
from pose_forecast_node.outputs.features_cloud import FEATURES, TASKS
from pose_forecast_node.recordings.sequences import load_tasks
from pose_forecast_node.ros.subscriptions import LATCHED
from pose_forecast_node.settings import Settings
from support import messages as m
from support.mocap import arm_exercise
from support.streams import STANDING, stamp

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


def test_task_record_saves_the_performer_on_the_live_topic(peer, tmp_path):
    publisher = peer.node.create_publisher(PointCloud2, "skeletons", 10)
    cycle = np.concatenate([CLIP, CLIP[::-1]])
    frames = (
        m.cloud(stamp(i), "world", np.stack([STANDING + [0, 1.5, 0], cycle[i % 100, 0]]))
        for i in range(10**6)
    )
    peer.node.create_timer(0.04, lambda: publisher.publish(m.serialize(next(frames))))
    command = [sys.executable, "-m", "pose_forecast_node", "task", "record", tmp_path / "wave"]
    options = ["--topic", f"{peer.namespace}/skeletons", "--wait", "0.2", "--seconds", "2"]
    with subprocess.Popen([*command, *options, "--no-trim"]) as recorder:
        peer.process = Mock(poll=lambda: None)  # there is no node to watch
        peer.until(lambda: recorder.poll() is not None)
    encoder = PoseEncoder.load(backend="cpu")
    (take,) = load_tasks(Settings(tasks=str(tmp_path)), encoder)["wave"]
    assert np.ptp(take.poses[:, 5, 2]) > 0.1
    assert distances(take.embeddings, encoder.embed(CLIP[:, 0])).min(1).max() < 0.02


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
