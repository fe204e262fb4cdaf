import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from pose_forecast_node.camera import download
from pose_forecast_node.camera.blazepose import DETECT_EVERY, BlazePose
from pose_forecast_node.camera.overlay import AHEAD_RGB, NOW_RGB, draw_overlay
from pose_forecast_node.camera.skeletons import detect_people, load_detector
from pose_forecast_node.camera.topics import FramePairer
from pose_forecast_node.errors import InputError, ModelError
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.runtime import engine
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


def test_blazepose_is_fetched_converted_and_built_and_finds_nobody_in_an_empty_room(monkeypatch):
    models = download.blazepose_models()
    room = np.random.default_rng(0).integers(90, 120, (480, 640, 3), np.uint8)
    assert BlazePose(*models, "cpu").find(room) == []
    for model, size in zip(models, (224, 256), strict=True):
        assert len(engine.build_engine(engine.load_tensorrt(), model, (1, 3, size, size))) > 10**6
    monkeypatch.setattr(download, "install", None)  # from the cache now
    assert [model.digest for model in download.blazepose_models()] == [
        model.digest for model in models
    ]


def test_a_wheel_with_other_weights_is_refused(command, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        for name in download.FILES:
            wheel.writestr(f"mediapipe/modules/{name}", "other")
    assert "wrong hash" in command("pose-model", "--wheel", tmp_path / "a.whl")[2]
    assert not (tmp_path / "cache").exists()


def test_a_newcomer_is_noticed_and_two_who_touch_are_both_kept(monkeypatch):
    """Stand-ins for both networks: this tests the following, not the weights."""
    detector, places, detectable = BlazePose(*download.blazepose_models(), "cpu"), [200.0], True

    def axis(x):
        return np.array([[x, 260.0], [x, 80]])

    def landmarks(rgb, view, *_):
        x = min(places, key=lambda place: abs(place - (view @ [128, 128, 1])[0]))
        points = np.vstack([np.tile([x, 120.0], (33, 1)), axis(x), np.zeros((4, 2))])
        in_crop = (points - view[:, 2]) @ np.linalg.inv(view[:, :2]).T
        return np.hstack([in_crop, np.full((39, 3), 5)]).ravel(), [1.0]

    monkeypatch.setattr(detector._landmarks, "run", landmarks)
    monkeypatch.setattr(
        detector,
        "detect",
        lambda _: [(np.array([x, 120]), 40, axis(x)) for x in places if detectable],
    )
    assert [person.label for person in detector.find(None)] == [1]
    places.append(500.0)
    assert len([detector.find(None) for _ in range(DETECT_EVERY)][-1]) == 2
    detectable = False
    for places[1] in range(490, 230, -10):
        found = detector.find(None)
        assert [(p.label, round(p.keypoints[0, 0])) for p in found] == [(1, 200), (2, places[1])]
