"""The real SDK, on frames that we draw."""

import time

import numpy as np
import pyrealsense2 as rs
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node.camera import realsense
from pose_forecast_node.camera.depth import lift_joints
from pose_forecast_node.camera.frame import Intrinsics
from pose_forecast_node.camera.mounting import CameraMount
from pose_forecast_node.camera.realsense import RealSense
from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.errors import InputError
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.skeleton.geometry import norm
from support.rgbd import LENS, POSE, draw, keypoints_of
from support.software_device import SoftwareCamera


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(realsense, "RETRY_AFTER", 0)


def opened(cameras, **settings):
    return RealSense(CameraSettings(**settings), lambda: [camera.device for camera in cameras])


def capture(source, camera, make=draw, now=time.time_ns, **options):
    for _ in range(100):
        if (frame := source.read(now, 0.02)) is not None:
            return frame
        camera.push(make(), **options)
    raise AssertionError("no frame came")


def test_depth_is_aligned_and_deprojected_to_5_mm():
    camera = SoftwareCamera(LENS, baseline=0.05)
    frame = capture(opened([camera]), camera, lambda: draw(baseline=0.05))
    assert norm(lift_joints(keypoints_of(POSE), frame)[0] - POSE).max() < 0.005
    assert frame.rgb[0, 0].tolist() == [90, 120, 160]


@pytest.mark.parametrize(
    "model", [rs.distortion.brown_conrady, rs.distortion.inverse_brown_conrady]
)
def test_a_distorted_lens_deprojects_as_the_sdk_does(model):
    k = rs.intrinsics()
    k.fx, k.fy, k.ppx, k.ppy, k.model, k.coeffs = (
        385,
        385,
        322,
        238,
        model,
        [-0.055, 0.065, 0.0003, 0.0005, -0.02],
    )
    intrinsics = Intrinsics(
        np.array([[385.0, 0, 322], [0, 385, 238], [0, 0, 1]]), np.array(k.coeffs)
    )
    pixels = np.random.default_rng(0).uniform(0, [640, 480], (50, 2))
    expected = [rs.rs2_deproject_pixel_to_point(k, list(pixel), 3.0) for pixel in pixels]
    assert norm(3 * intrinsics.rays(pixels) - expected).max() < 0.005


def test_the_stamp_is_capture_time_on_the_ros_clock():
    camera, shift, pushed = SoftwareCamera(LENS), -(10**15), []

    def earlier():
        pushed.append(time.time_ns() - 80_000_000)
        return draw(stamp=pushed[-1])

    frame = capture(opened([camera]), camera, earlier, now=lambda: time.time_ns() + shift)
    assert np.abs(frame.stamp_ns - shift - np.array(pushed)).min() < 20_000_000


def test_absent_then_plugged_in_then_stalled_then_back(monkeypatch):
    cameras = []
    source = opened(cameras)
    with pytest.raises(InputError, match="No RealSense is connected"):
        source.read(time.time_ns)
    for _ in range(2):
        cameras[:] = [SoftwareCamera(LENS)]
        monkeypatch.setattr(realsense, "STALLED_AFTER", 30)
        assert capture(source, cameras[0]).depth.max() == pytest.approx(4)
        monkeypatch.setattr(realsense, "STALLED_AFTER", 0.3)
        with pytest.raises(InputError, match="stopped sending frames"):
            while True:
                source.read(time.time_ns)


def test_colour_without_fresh_depth_is_a_stall(monkeypatch):
    camera = SoftwareCamera(LENS)
    capture(source := opened([camera]), camera)
    time.sleep(0.15)
    monkeypatch.setattr(realsense, "STALLED_AFTER", 0.4)
    with pytest.raises(InputError, match="stopped sending frames"):
        for _ in range(3):  # at most a frame or two were already on their way
            capture(source, camera, with_depth=False)


def test_a_busy_camera_is_named_and_taken_once_free():
    camera = SoftwareCamera(LENS)
    capture(first := opened([camera]), camera)
    second = opened([camera])
    with pytest.raises(InputError, match="in use"):
        second.read(time.time_ns)
    first.close()
    assert capture(second, camera).rgb.shape == (480, 640, 3)


def test_usb_2_a_wrong_mode_and_a_wrong_serial():
    camera = SoftwareCamera(LENS, usb="2.1")
    with pytest.raises(InputError, match=r"does not offer 640x480 at 60 fps.*USB 2"):
        opened([camera], fps=60).read(time.time_ns)
    with pytest.raises(InputError, match=r"serial parameter.*0123"):
        opened([camera], serial="999").read(time.time_ns)
    capture(source := opened([camera], serial="123"), camera)
    assert "USB 2" in source.warnings[0]


def test_the_accelerometer_gives_a_level_frame_that_tf_agrees_with():
    camera, pitch = SoftwareCamera(LENS, imu=True), Rotation.from_euler("x", 25, degrees=True)
    capture(source := opened([camera]), camera)
    up = pitch.apply([0, -1, 0])
    camera.accelerate(tuple(9.81 * up))
    mount, tree = CameraMount(CameraSettings()), TfBuffer()
    assert (mount.update_gravity(source.up), mount.update_gravity(source.up)) == (True, False)
    assert np.allclose(up @ mount.from_optical, [0, 0, 1], atol=1e-6)
    for link in mount.links():
        tree.add(link, static=True)
    assert tree.still_frame(mount.frame) == "camera_level"
    assert np.allclose(
        tree.lookup("camera_level", "camera_color_optical_frame", 0)[:3, :3].T,
        mount.from_optical,
    )
    assert np.allclose(
        tree.lookup("camera_link", "camera_color_optical_frame", 0)[:3, 2], [1, 0, 0]
    )
