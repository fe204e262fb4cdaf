import os
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from pose_forecast_node.camera.overlay import NOW_RGB
from pose_forecast_node.ros.camera import dds
from pose_forecast_node.skeleton.geometry import OPTICAL_AXES, norm
from support import messages as m
from support.rgbd import LENS, POSE, TOPICS, draw, image_messages, write_pose_model
from support.ros import CAMERA
from support.software_device import SoftwareCamera
from support.streams import stamp


def test_a_realsense_recording_gives_forecasts_in_the_cameras_tf(peer, env, tmp_path):
    SoftwareCamera(LENS).record(str(tmp_path / "a.db3"), [draw()] * 75)
    peer.start(
        env, CAMERA, recording=tmp_path / "a.db3", pose_model=write_pose_model(tmp_path / "m.onnx")
    )
    for _ in range(6):  # for longer than the recording lasts
        peer.status("starts when something subscribes")
    peer.start(env)
    (forecast, *_) = peer.until(
        lambda: [f for f in peer.forecasts if f.frame_id == "camera_link"][10:]
    )
    assert norm(forecast.positions - POSE[:, [2, 0, 1]] * [1, -1, -1]).max() < 0.005
    assert abs(forecast.stamp_ns - peer.node.get_clock().now().nanoseconds) < 5e9
    assert not peer.node.count_publishers(f"{peer.namespace}/pose_forecast_camera/overlay")
    assert peer.status("recording has ended")[0] == 2


def test_no_camera_is_an_error_and_silence(peer, tmp_path):
    peer.start()
    peer.start(node=CAMERA, serial=42, pose_model=write_pose_model(tmp_path / "m.onnx"))
    peer.until(
        lambda: any(
            s.name.endswith("camera") and s.level == b"\2" and "Blind" in s.message
            for s in peer.statuses
        )
    )
    assert not peer.forecasts


def test_image_topics_an_all_zero_camera_info_and_the_overlay(peer, tmp_path):
    pictures, count = [], iter(range(10**6))
    peer.node.create_subscription(Image, "pose_forecast_camera/overlay", pictures.append, 1)
    _, color, depth = topics = list(image_messages(0))
    peer.start()
    peer.start(
        node=CAMERA,
        color_topic=color,
        depth_topic=depth,
        overlay="true",
        pose_model=write_pose_model(tmp_path / "m.onnx"),
    )
    publishers = {
        t: peer.node.create_publisher(Image if "image" in t else CameraInfo, t, 2) for t in topics
    }
    matrix = 0 * LENS.matrix

    def publish():
        for topic, message in image_messages(stamp(next(count), 10), matrix=matrix).items():
            publishers[topic].publish(m.serialize(message))

    peer.node.create_timer(0.1, publish)
    assert peer.status("intrinsics are zero")[0] == 2
    assert not peer.forecasts
    matrix = LENS.matrix
    peer.until(lambda: len(peer.forecasts) > 3 and len(pictures) > 3)
    assert norm(peer.forecasts[-1].positions - POSE).max() < 0.005
    pixels = np.frombuffer(pictures[-1].data, "u1").reshape(-1, 3)
    assert (pixels == NOW_RGB).all(1).any()


@pytest.mark.parametrize("reliability", ["RELIABLE", "BEST_EFFORT"])
def test_a_driver_is_found_and_followed_whatever_its_qos(peer, tmp_path, reliability):
    qos, skeletons = QoSProfile(depth=2, reliability=ReliabilityPolicy[reliability]), []
    peer.node.create_subscription(PointCloud2, "skeletons", skeletons.append, 10)
    peer.start(node=CAMERA, color_topic="auto", pose_model=write_pose_model(tmp_path / "m.onnx"))
    peer.status("Nothing publishes colour with depth")
    publishers = {
        topic: peer.node.create_publisher(Image if "image" in topic else CameraInfo, topic, qos)
        for topic in TOPICS.values()
    }

    def publish():
        for topic, message in image_messages(time.time_ns()).items():
            publishers[topic].publish(m.serialize(message))

    peer.node.create_timer(0.1, publish)
    peer.until(lambda: len(skeletons) > 2)
    (subscription,) = peer.node.get_subscriptions_info_by_topic(TOPICS["color"])
    assert subscription.qos_profile.reliability == qos.reliability


def test_a_link_frame_gets_an_optical_child_in_tf(peer, env, tmp_path):
    peer.start(env)
    model = write_pose_model(tmp_path / "m.onnx")
    peer.start(env, CAMERA, color_topic="/rgbd_camera/image", pose_model=model)
    peer.start(env, [sys.executable, "-m", "support.gazebo_process", "--ros-args"])
    (forecast, *_) = peer.until(lambda: [f for f in peer.forecasts if f.frame_id == "base_link"])
    assert norm(forecast.positions - POSE @ OPTICAL_AXES.T - [0, 0, 1]).max() < 0.005
    peer.until(lambda: any(v.value == "in use" for s in peer.statuses for v in s.values))


def test_the_dds_profile_yields_to_the_users_and_to_a_small_kernel_limit(monkeypatch, tmp_path):
    def profile():
        with dds.room_for_images():
            return (path := os.environ.get(variable)) and Path(path).read_text()

    variable, limit = "FASTRTPS_DEFAULT_PROFILES_FILE", tmp_path / "rmem_max"
    monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(dds, "RMEM_MAX", limit)
    limit.write_text("212992\n")
    assert profile() is None
    limit.write_text("4194304\n")
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    assert "4194304</receiveBufferSize><interfaceWhiteList>" in profile()
    assert variable not in os.environ
    monkeypatch.setenv(variable, str(limit))
    assert profile() == "4194304\n"
