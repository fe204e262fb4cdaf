"""Identities, and joints that are missing or wrong."""

import numpy as np
import pytest

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import FIRST_MODEL
from pose_forecast_node.simulation.people import crowd, two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.streams import STANDING, gliding, run

NOBODY = np.empty((0, 13, 3))
WRIST, LEGS = 5, slice(9, 13)
# Two people pass each other 30 cm apart.
CROSSING = np.concatenate(
    [gliding(3, (1, 0, 0), (-1.5, 0, 0)), gliding(3, (-1, 0, 0), (1.5, 0.3, 0))], 1
)


def window(result):
    return result.scene.tracks.window


def test_a_clean_stream_gives_what_predict_gives(forecaster):
    scene = two_people_meeting(12)
    for frame, result in list(enumerate(run(forecaster, scene)))[9::7]:
        expected = forecaster.predict(scene[frame - 9 : frame + 1])
        assert np.allclose(result.positions, expected.positions, atol=1e-4)
        assert np.allclose(result.radii, expected.radii, atol=1e-4)


@pytest.mark.parametrize("people", [0, 1, 3, 32])
def test_everyone_is_forecast_from_their_first_frame(forecaster, people):
    for result in run(forecaster, crowd(people, 0.2)):
        assert result.positions.shape == (25, people, 13, 3)


def test_a_crowd_past_the_limit_is_refused(forecaster):
    with pytest.raises(InputError, match="more than 32 people"):
        run(forecaster, crowd(33, 0.04))


def test_a_newcomer_has_wide_radii_that_narrow_and_is_soon_seen_to_walk(forecaster):
    walk = two_people_meeting(4)[50:, :1]
    results = run(forecaster, walk)
    radii = [result.radii[-1].mean() for result in results]
    assert radii[0] > 1.0
    assert radii[0] > radii[3] > forecaster.predict(window(results[9])).radii[-1].mean()
    assert norm(results[3].positions[9] - walk[13]).mean() < 0.6 * norm(walk[3] - walk[13]).mean()


@pytest.mark.parametrize("ids", ["kept", "absent", "swapped", "reissued", "by_position"])
def test_ids_hold_through_a_crossing_in_shuffled_arrays(forecaster, ids):
    rng, frames, labels = np.random.default_rng(0), [], []
    for index, poses in enumerate(CROSSING):
        order = rng.permutation(2) if index else np.arange(2)
        given = {
            "kept": order + 7,
            "swapped": (order + (index > 36)) % 2,
            "reissued": order + 2 * (index // 10),
            "by_position": np.arange(2),
        }
        frames.append(poses[order])
        labels.append(given[ids].tolist() if ids in given else [None, None])
    results = run(forecaster, frames, labels=labels)
    for poses, result in zip(CROSSING, results, strict=True):
        assert result.person_ids.tolist() == results[0].person_ids.tolist()
        assert np.allclose(window(result)[-1], poses)


def test_the_trackers_numbers_are_kept_and_never_shared(forecaster):
    assert run(forecaster, CROSSING[:1], labels=[[41, 7]])[0].person_ids.tolist() == [7, 41]
    assert run(forecaster, CROSSING[:1], labels=[[3, 3]])[0].person_ids.tolist() == [3, 4]


def test_someone_hidden_keeps_being_forecast_and_keeps_their_id_on_return(forecaster):
    walk = gliding(3)
    frames = [NOBODY if 25 <= index < 37 else poses for index, poses in enumerate(walk)]
    results = run(
        forecaster, frames, labels=[[1 + (i > 30)] * len(f) for i, f in enumerate(frames)]
    )
    assert all(result.person_ids.tolist() == [1] for result in results)
    assert np.allclose(window(results[36])[-1], walk[36])
    assert np.allclose(window(results[38]), walk[29:39])
    assert (results[36].radii > results[24].radii + 0.5).all()


def test_two_people_merged_into_one_detection_are_both_still_forecast(forecaster):
    frames = [poses[:1] if 34 <= index < 42 else poses for index, poses in enumerate(CROSSING)]
    for poses, result in zip(CROSSING, run(forecaster, frames), strict=True):
        assert np.allclose(window(result)[-1], poses)


def test_someone_who_has_walked_off_is_forgotten(forecaster):
    results = run(forecaster, [*gliding(1), *[NOBODY] * 50])
    assert [len(result.person_ids) for result in results] == [1] * 69 + [0] * 6


def test_a_leap_is_not_taken_for_speed(forecaster):
    frames = [*gliding(1, (0, 0, 0)), *gliding(0.2, (0, 0, 0), (0.5, 0, 0))]
    for result in run(forecaster, frames)[25:]:
        assert norm(result.positions - frames[-1]).max() < 0.01


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0, 1e30])
def test_an_unseen_joint_is_filled_in_with_a_wider_radius(forecaster, value):
    walk, clean = gliding(2), run(forecaster, gliding(2))
    walk[20:24, 0, WRIST] = value
    results = run(forecaster, walk)
    assert np.allclose(results[23].positions, clean[23].positions, atol=0.03)
    widening = (results[23].radii - clean[23].radii)[0, 0]
    assert widening[WRIST] > max(0.005, 1.5 * np.abs(np.delete(widening, WRIST)).max())
    assert np.allclose(results[-1].radii, clean[-1].radii, atol=1e-3)


def test_a_model_that_is_not_told_of_gaps_has_its_radii_widened_by_rule():
    forecaster = Forecaster.load(FIRST_MODEL, backend="cpu")
    walk, clean = gliding(2), run(forecaster, gliding(2))
    walk[20:24, 0, WRIST] = np.nan
    results = run(forecaster, walk)
    assert np.allclose(results[23].positions, clean[23].positions, atol=1e-3)
    widening = (results[23].radii - clean[23].radii)[0, 0]
    assert widening[WRIST] == pytest.approx(2.0 * 4 / 25, abs=1e-3)
    assert np.abs(np.delete(widening, WRIST)).max() < 1e-3
    assert np.allclose(results[-1].radii, clean[-1].radii, atol=1e-3)


@pytest.mark.parametrize("joint", [0, 1, 3, WRIST, 7, 11])
@pytest.mark.parametrize("metres", [0.6, 3.0])
def test_a_depth_spike_is_left_out(forecaster, joint, metres):
    walk = gliding(1)
    walk[20, 0, joint, 1] += metres
    assert np.allclose(window(run(forecaster, walk)[-1]), gliding(1)[-10:])


def test_a_spike_in_the_very_first_frame_is_left_out(forecaster):
    first = gliding(0.04)
    first[0, 0, WRIST] += [0, 3, 0]
    assert np.allclose(window(run(forecaster, first)[0])[-1, 0], STANDING)


def test_a_fast_reach_is_not_a_spike(forecaster):
    frames = gliding(1, (0, 0, 0))
    angle = np.clip(np.arange(25) - 15, 0, 4) * 0.7  # the wrist at 9 m/s
    swing = np.stack([np.sin(angle), 0 * angle, 1 - np.cos(angle)], 1)
    frames[:, 0, 3] += 0.28 * swing
    frames[:, 0, WRIST] += 0.53 * swing
    assert np.allclose(window(run(forecaster, frames)[-1]), frames[-10:])


@pytest.mark.parametrize("joints", [slice(None), slice(1, 7), slice(7, 13)])
def test_a_left_right_flip_is_undone(forecaster, joints):
    scene = two_people_meeting(3)
    flipped = scene.copy()
    flipped[68:71, 0, joints] = scene[68:71, 0][:, BODY_13.mirrored[joints]]
    assert np.allclose(window(run(forecaster, flipped)[-1]), scene[-10:])


def test_if_the_first_frame_was_the_flipped_one_the_tracker_wins(forecaster):
    walk = gliding(2)
    walk[0] = walk[0][:, BODY_13.mirrored]
    assert np.allclose(window(run(forecaster, walk)[-1]), walk[-10:])


def test_legs_hidden_for_a_whole_take_hang_below_the_hips(forecaster):
    walk = gliding(2, (0, 1, 0))
    walk[:, :, LEGS] = np.nan
    result = run(forecaster, walk)[-1]
    assert np.allclose(window(result), gliding(2, (0, 1, 0))[-10:], atol=1e-3)
    assert (result.radii[0, 0, LEGS] > 0.4).all()
    assert (result.radii[0, 0, :9] < 0.2).all()


def test_one_joint_is_enough_to_be_forecast(forecaster):
    hand = np.full((3, 1, 13, 3), np.nan)
    hand[:, 0, WRIST] = STANDING[WRIST]
    assert np.allclose(window(run(forecaster, hand)[-1])[-1, 0], STANDING, atol=0.02)


def test_people_without_any_joint_mean_blind_not_empty(forecaster):
    with pytest.raises(InputError, match="no usable 3D joint"):
        run(forecaster, np.full((1, 2, 13, 3), np.nan))
