import json
from dataclasses import replace

import numpy as np
import pytest

from pose_forecast_node.camera.networks import load_detector
from pose_forecast_node.camera.overlay import AHEAD_RGB, NOW_RGB, draw_overlay
from pose_forecast_node.camera.skeletons import detect_people
from pose_forecast_node.camera.topics import FramePairer
from pose_forecast_node.errors import InputError, ModelError
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.skeleton.geometry import norm
from support import messages as m
from support.rgbd import LENS, POSE, TOPICS, draw, image_messages, keypoints_of, write_pose_model
from support.streams import pipeline_with, stamp


@pytest.fixture
def pose_model(tmp_path):
    return write_pose_model(tmp_path / "pose.onnx")


@pytest.mark.parametrize("form", ["yolo", "rtmo"])
def test_a_coco_model_of_ones_own(tmp_path, form):
    (person,) = load_detector(write_pose_model(tmp_path / "m.onnx", form), "cpu").find(draw().rgb)
    assert np.allclose(person.keypoints, keypoints_of(POSE), atol=1e-3)


def test_a_model_of_another_form_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"\(1, 56, N\)"):
        load_detector(write_pose_model(tmp_path / "m.onnx", "other"), "cpu")


@pytest.mark.parametrize(
    ("part", "message"), [("rgb", "colour image is blank"), ("depth", "depth image is empty")]
)
def test_a_covered_camera_is_blind(pose_model, part, message):
    frame = draw()
    with pytest.raises(InputError, match=message):
        detect_people(
            load_detector(pose_model, "cpu"), replace(frame, **{part: 0 * getattr(frame, part)})
        )


def paired(messages):
    pairer = FramePairer(TOPICS, TfBuffer())
    return [
        pairer.add(role, message)
        for role, message in zip(("info", "color", "depth"), messages, strict=True)
    ][-1]


@pytest.mark.parametrize("encodings", [("rgb8", "16UC1"), ("bgr8", "32FC1")])
def test_encodings(encodings):
    frame, expected = paired(image_messages(5, *encodings).values()), draw()
    assert np.array_equal(frame.rgb, expected.rgb)
    assert np.allclose(
        frame.depth[expected.depth < 4], expected.depth[expected.depth < 4], atol=6e-4
    )


def test_bad_image_messages_name_the_cause():
    info, color, depth = image_messages(5).values()
    for messages, cause in [
        (image_messages(5, matrix=0 * LENS.matrix).values(), "intrinsics are zero"),
        ((None, color, depth), "No CameraInfo"),
        ((replace(info, distortion_model="equidistant"), color, depth), "image_rect"),
        ((info, replace(color, encoding="bayer_rggb8"), depth), "rgb8"),
        ((info, color, replace(depth, data=depth.data[:99])), "less data"),
        ((info, color, replace(depth, header=m.header(5, "depth"))), "aligned"),
        ((info, color, replace(depth, height=240)), "640 by 240.*not aligned"),
    ]:
        with pytest.raises(InputError, match=cause):
            paired(messages)


def test_colour_waits_for_the_depth_of_its_own_moment():
    pairer, (info, color, depth) = FramePairer(TOPICS, TfBuffer()), image_messages(0).values()
    pairer.add("info", info)
    order = [("color", 0), ("color", 1), ("color", 2), ("depth", 1), ("depth", 2), ("depth", 3)]
    frames = [
        pairer.add(
            role,
            replace(color if role == "color" else depth, header=m.header(stamp(index), "optical")),
        )
        for role, index in order
    ]
    assert [frame and frame.stamp_ns for frame in frames] == [
        None,
        None,
        None,
        stamp(1),
        stamp(2),
        None,
    ]


def test_a_bag_of_images_is_forecast_directly(command, forecaster, pose_model, tmp_path):
    messages = (
        (topic, stamp(i, 10), message)
        for i in range(14)
        for topic, message in image_messages(stamp(i, 10)).items()
    )
    bag = m.write_bag(tmp_path / "bag", messages)
    results = [
        result for _, result in run_recording(bag, pipeline_with(forecaster, pose_model=pose_model))
    ]
    assert (len(results), results[-1].scene.frame_id) == (14, "optical")
    assert norm(results[-1].positions - POSE).max() < 0.005
    assert (
        json.loads(command("evaluate", bag, "--pose-model", pose_model, "--json")[1])["mpjpe_mm"][
            "1000"
        ]
        < 1
    )


def test_the_overlay_draws_on_a_copy():
    frame, ahead = draw(), POSE + [-1, 0, 0]
    picture = draw_overlay(frame, POSE[None], np.array([ahead, -POSE]))
    for pose, color in ((POSE, NOW_RGB), (ahead, AHEAD_RGB)):
        x, y = LENS.pixels(pose[[9, 11]]).mean(0).round().astype(int)
        assert np.allclose(picture[y, x], color, atol=30)
    assert np.array_equal(frame.rgb, draw().rgb)
