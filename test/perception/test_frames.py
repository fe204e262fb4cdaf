import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import Observation
from pose_forecast_node.perception.frames.tf_buffer import StampedTransform, TfBuffer
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.geometry import norm
from support.messages import CAMERA_AT, CAMERA_TURN, OPTICAL_TURN, seen_from
from support.streams import STANDING, gliding, pipeline_with, run, stamp

SCENE = two_people_meeting(4)
LEVEL = Rotation.identity()


def link(parent, child, time, at=(0, 0, 0), turn=LEVEL):
    return StampedTransform(parent, child, time, (*at, *turn.as_quat()))


def robot_at(seconds):
    return np.array([0.8 * seconds - 3, 0, 0]), Rotation.from_euler("z", 0.5 * seconds)


@pytest.mark.parametrize("tf_lag", [0, 2])
def test_a_camera_on_a_moving_robot_does_not_make_people_walk(forecaster, tf_lag):
    pipeline = pipeline_with(forecaster)
    tree = pipeline.transforms
    tree.add(link("base_link", "camera", 0, (0, 0, 1), OPTICAL_TURN), static=True)
    for frame in range(-4, 30):
        tree.add(
            link("odom", "base_link", stamp(frame - tf_lag), *robot_at((frame - tf_lag) / 25)),
            static=False,
        )
        tree.add(link("map", "odom", stamp(frame), (frame % 3, 0, 0)), static=False)  # it jumps
        if frame >= 0:
            at, turn = robot_at(frame / 25)
            seen = seen_from(turn * OPTICAL_TURN, STANDING, at + np.array([0, 0, 1]))
            result = pipeline.step(Observation(stamp(frame), "camera", seen[None]))
    assert result.scene.frame_id == "odom"
    assert norm(result.positions - STANDING).max() < 0.002


def test_stale_tf_silences_the_forecast(forecaster):
    pipeline = pipeline_with(forecaster)
    for frame in range(2):
        pipeline.transforms.add(link("odom", "camera", stamp(frame), (frame, 0, 0)), static=False)
    with pytest.raises(InputError, match="TF from 'odom' to 'camera' has nothing near"):
        pipeline.step(Observation(stamp(20), "camera", STANDING[None]))


def test_a_fixed_frame_that_tf_does_not_reach_is_an_error(forecaster):
    with pytest.raises(InputError, match="does not connect 'camera' to 'odom'"):
        run(forecaster, SCENE, frame="camera", fixed_frame="odom")


def test_a_dropout_among_frames_that_cannot_be_placed_is_not_nobody(forecaster):
    pipeline, nobody = pipeline_with(forecaster, fixed_frame="odom"), SCENE[0, :0]
    for frame, poses in enumerate([SCENE[0], nobody]):
        with pytest.raises(InputError, match="does not connect"):
            pipeline.step(Observation(stamp(frame), "camera", poses))
    assert not len(pipeline.step(Observation(stamp(40), "camera", nobody)).person_ids)


def test_a_looping_bag_does_not_leave_tf_in_the_future():
    tree = TfBuffer()
    for frame, x in [*((frame, 5.0) for frame in range(50)), (0, 1.0), (1, 2.0)]:
        tree.add(link("odom", "base", stamp(frame), (x, 0, 0)), static=False)
    assert tree.lookup("odom", "base", stamp(0.5))[0, 3] == pytest.approx(1.5)


@given(st.integers(0, 2**31))
def test_a_lookup_across_branches_is_the_product_of_the_links(seed):
    rng, tree = np.random.default_rng(seed), TfBuffer()
    turns, places = Rotation.random(2, seed), rng.normal(size=(2, 3))
    for name, at, turn in zip("ab", places, turns, strict=True):
        tree.add(link("root", name, 0, at, turn), static=True)
    expected = turns[0].inv().apply(turns[1].apply([1, 2, 3]) + places[1] - places[0])
    assert np.allclose((tree.lookup("a", "b", 5) @ [1, 2, 3, 1])[:3], expected)


def test_rotation_is_interpolated_the_short_way():
    tree = TfBuffer()
    for time, degrees in ((0, 170), (100, -170)):
        tree.add(
            link("a", "b", time, turn=Rotation.from_euler("z", degrees, degrees=True)), static=False
        )
    assert np.allclose(tree.lookup("a", "b", 50)[:3, :3], np.diag([-1, -1, 1]))


def test_broken_links_are_ignored_and_a_loop_is_named():
    tree = TfBuffer()
    tree.add(StampedTransform("a", "b", 0, (0, 0, 0, 0, 0, 0, 0)), static=True)
    tree.add(StampedTransform("a", "b", 0, (np.nan, 0, 0, 0, 0, 0, 1)), static=True)
    assert tree.ancestors("b") == ["b"]
    tree.add(link("a", "b", 0), static=True)
    tree.add(link("b", "a", 0), static=True)
    with pytest.raises(InputError, match="loop"):
        tree.ancestors("a")


@pytest.mark.parametrize("frame", ["camera", "world"])
@pytest.mark.parametrize(
    "turn", [CAMERA_TURN, OPTICAL_TURN, Rotation.from_euler("x", 180, degrees=True)]
)
def test_up_is_found_from_the_people_in_a_frame_that_no_robot_vouches_for(forecaster, frame, turn):
    pipeline = pipeline_with(forecaster)
    tilted = run(forecaster, seen_from(turn, SCENE), frame=frame, pipeline=pipeline)[-1]
    assert tilted.scene.frame_id == frame
    assert pipeline.people.gravity.up @ turn.inv().apply([0, 0, 1]) > np.cos(np.radians(3))
    assert (
        norm(tilted.positions - seen_from(turn, run(forecaster, SCENE)[-1].positions)).mean() < 0.03
    )
    assert "degrees off level" in pipeline.notes()[0]


def test_an_optical_frame_is_levelled_from_the_first_frame_even_without_legs(forecaster):
    seen = seen_from(OPTICAL_TURN, STANDING)
    hidden = np.where(np.arange(13)[:, None] < 9, seen, np.nan)
    result = run(forecaster, [[hidden]], frame="optical")[0]
    assert np.allclose(result.scene.tracks.window[-1, 0], seen, atol=1e-6)


def test_a_tf_root_that_is_not_level_is_overruled(forecaster):
    pipeline = pipeline_with(forecaster)
    optical_in_body = CAMERA_TURN.inv() * OPTICAL_TURN
    pipeline.transforms.add(link("camera_link", "optical", 0, turn=optical_in_body), static=True)
    result = run(forecaster, seen_from(OPTICAL_TURN, SCENE), frame="optical", pipeline=pipeline)[-1]
    assert result.scene.frame_id == "camera_link"
    assert pipeline.people.gravity.measured_tilt == pytest.approx(20, abs=3)


def test_someone_lying_down_does_not_tip_a_level_frame_over(forecaster):
    pipeline = pipeline_with(forecaster)
    lying = Rotation.from_euler("y", 90, degrees=True).apply(STANDING)
    assert (
        run(forecaster, [[lying]] * 60, frame="odom", pipeline=pipeline)[-1].scene.gravity_rotation
        is None
    )
    assert "lying down" in pipeline.notes()[0]


@pytest.mark.parametrize(
    ("scale", "unit"), [(1000, "millimetres"), (100, "centimetres"), (0.001, "kilometres")]
)
def test_other_units_give_the_same_forecast_in_metres(forecaster, scale, unit):
    pipeline = pipeline_with(forecaster)
    result = run(forecaster, SCENE[:30] * scale, pipeline=pipeline)[-1]
    assert np.allclose(result.positions, run(forecaster, SCENE[:30])[-1].positions, atol=1e-4)
    assert unit in pipeline.notes()[0]


def test_one_giant_frame_does_not_change_the_unit(forecaster):
    walk = gliding(0.4)
    walk[-1] *= 1000
    with pytest.raises(InputError, match="changed size"):
        run(forecaster, walk)


def test_a_wrong_depth_unit_and_a_depth_hole_centre_on_the_camera(forecaster):
    poses = CAMERA_AT + (STANDING[None] - CAMERA_AT) * 1000
    poses[0, :8] = CAMERA_AT  # most of the body, so that no test of its shape would do
    pipeline, observation = (
        pipeline_with(forecaster),
        Observation(stamp(0), "base_link", poses, (), "camera"),
    )
    pipeline.transforms.add(link("base_link", "camera", 0, CAMERA_AT, OPTICAL_TURN), static=True)
    measured = pipeline.step(observation).scene.tracks.measured[0]
    assert np.isnan(measured[:8]).all()
    assert np.allclose(measured[8:], STANDING[8:])
    with pytest.raises(InputError, match="depth unit"):
        pipeline_with(forecaster).step(observation)
