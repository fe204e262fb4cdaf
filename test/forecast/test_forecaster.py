import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.scorecard import ForecastBatch, Scorecard
from pose_forecast_node.forecast.model_info import FIRST_MODEL
from pose_forecast_node.forecast.pairing import pair_by_nearness
from pose_forecast_node.simulation.people import crowd, two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.streams import STANDING, run

SCENE = two_people_meeting(12)
starts = st.integers(0, len(SCENE) - 10)


@pytest.mark.parametrize("people", [0, 1, 2, 3, 6])
@pytest.mark.parametrize("batch", [(), (0,), (3,), (2, 2)])
def test_any_number_of_people_and_batch_axes(forecaster, people, batch):
    history = crowd(people, 3)[50:60]
    forecast = forecaster.predict(np.broadcast_to(history, (*batch, *history.shape)))
    assert forecast.positions.shape == (*batch, 25, people, 13, 3)
    assert forecast.radii.shape == (*batch, 25, people, 13)
    assert (forecast.radii > 0).all()
    assert np.allclose(forecast.positions, forecaster.predict(history).positions, atol=1e-4)
    assert (norm(forecast.positions[..., 0, :, :, :] - history[-1]) < 0.2).all()


@given(starts, st.floats(-3.2, 3.2), st.tuples(*[st.floats(-1e5, 1e5)] * 3))
def test_forecasts_move_with_the_scene(forecaster, start, yaw, shift):
    history, turn = SCENE[start : start + 10], Rotation.from_euler("z", yaw).as_matrix()
    here, there = forecaster.predict(history), forecaster.predict(history @ turn + shift)
    assert np.allclose(here.positions @ turn + shift, there.positions, rtol=0, atol=2e-4)
    assert np.allclose(here.radii, there.radii, atol=2e-4)


@given(st.permutations(range(5)))
def test_the_order_of_people_does_not_matter(forecaster, order):
    history = crowd(5, 5)[100:110]
    expected = forecaster.predict(history).positions[:, order]
    assert np.allclose(forecaster.predict(history[:, order]).positions, expected, atol=1e-4)


def test_a_near_partner_matters_and_a_distant_one_does_not(forecaster):
    history = SCENE[100:110].copy()
    alone = forecaster.predict(history[:, :1]).positions
    assert not np.allclose(forecaster.predict(history).positions[:, :1], alone, atol=1e-3)
    history[:, 1] += [8, 0, 0]
    assert np.allclose(forecaster.predict(history).positions[:, :1], alone, atol=1e-4)


def test_someone_still_is_forecast_still_even_beside_someone_walking(forecaster):
    history = SCENE[50:60].copy()
    history[:, 0] = STANDING
    assert norm(forecaster.predict(history).positions[:, 0] - STANDING).max() < 1e-3


def test_jitter_does_not_set_a_still_person_walking(forecaster):
    history = STANDING + np.random.default_rng(0).normal(0, 0.005, (50, 10, 1, 13, 3))
    assert norm(forecaster.predict(history).positions[:, -1] - STANDING).mean() < 0.05


@given(starts, st.floats(0.7, 1.2))
def test_limbs_keep_their_length(forecaster, start, size):
    history = size * SCENE[start : start + 10]
    lengths = norm(BODY_13.limb_vectors @ forecaster.predict(history).positions)
    assert np.abs(lengths / norm(BODY_13.limb_vectors @ history[-1]) - 1).max() < 0.05


def test_walking_is_forecast_far_better_than_holding_still(forecaster):
    windows = SCENE[np.arange(30, 70, 5)[:, None] + np.arange(35)]
    error = norm(forecaster.predict(windows[:, :10]).positions[:, -1] - windows[:, -1]).mean()
    assert error < 0.5 * norm(windows[:, 9] - windows[:, -1]).mean()


def test_radii_grow_with_time_motion_and_coverage(forecaster):
    walking = forecaster.predict(SCENE[50:60]).radii
    still = forecaster.predict(np.broadcast_to(STANDING, (10, 1, 13, 3))).radii
    narrower = Forecaster.load(backend="cpu", coverage=0.85).predict(SCENE[50:60]).radii
    assert (walking[-1] > 2 * walking[0]).all()
    assert walking[-1].mean() > still[-1].mean()
    assert (narrower < walking).all()


def test_a_body_with_no_heading_still_gets_a_finite_forecast(forecaster):
    assert np.isfinite(forecaster.predict(np.zeros((10, 2, 13, 3))).positions).all()


@pytest.mark.parametrize(
    ("history", "message"),
    [
        (SCENE[:9], r"shape \(9, 2, 13, 3\).*10 frames, people, 13 joints"),
        (SCENE[:10, 0], "shape"),
        (SCENE[:10] * np.nan, "NaN"),
        (SCENE[:10] * 1000, "metres"),
        ([["a"]], "array of numbers"),
        (np.zeros((10, 300, 13, 3)), "limit is 256"),
    ],
)
def test_bad_history_is_refused_with_its_cause(forecaster, history, message):
    with pytest.raises(InputError, match=message):
        forecaster.predict(history)


def test_coverage_out_of_range():
    with pytest.raises(InputError, match=r"coverage must be from 0\.5"):
        Forecaster.load(backend="cpu", coverage=99)


def test_the_nearest_pair_first_and_the_odd_one_with_their_neighbour():
    places = np.array([0.0, 10, 10.5, 1, 3])[None, :, None] * [1, 0, 0]
    assert pair_by_nearness(places).tolist() == [[1, 2, 0, 3, 4, 3]]


def test_forecasting_loads_neither_torch_nor_ros_and_turns_telemetry_off():
    script = (
        "import os, sys; os.environ.pop('ORT_DISABLE_TELEMETRY', 0)\n"
        "from pose_forecast_node.pipeline import Pipeline; Pipeline()\n"
        "print({'torch', 'rclpy', 'onnx'} & set(sys.modules), os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set() 1\n"


@pytest.mark.parametrize("count", [2, 5])
def test_lone_people_in_a_batch_do_not_see_each_other(forecaster, count):
    scenes = np.array([crowd(1, 3, seed=seed)[-10:] + seed for seed in range(count)])
    together = forecaster.predict(scenes)
    for index, scene in enumerate(scenes):
        for name, alone in vars(forecaster.predict(scene)).items():
            assert getattr(together, name)[index].shape == alone.shape
            assert np.abs(getattr(together, name)[index] - alone).max() < 2e-4


@pytest.mark.parametrize("people", [1, 2, 3])
def test_a_guessed_joint_gets_a_wider_radius_and_the_others_keep_theirs(forecaster, people):
    history = np.array([crowd(people, 3)[50:60]] * 2)
    unseen = np.zeros(history.shape[:-1])
    unseen[1, :, -1, [4, 6]] = 5
    measured, guessed = forecaster.predict(history, unseen).radii[:, 4]
    assert np.allclose(measured, forecaster.predict(history[0]).radii[4], atol=1e-4)
    assert guessed[-1, 6] > 2 * measured[-1, 6]
    assert guessed[-1, 0] < 1.5 * measured[-1, 0]


def test_unseen_is_checked(forecaster):
    for unseen in (np.zeros((10, 2)), np.full((10, 2, 13), -1), np.full((10, 2, 13), np.nan)):
        with pytest.raises(InputError, match=r"unseen must have shape \(10, 2, 13\)"):
            forecaster.predict(SCENE[:10], unseen)
    with pytest.raises(InputError, match="format 1"):
        Forecaster.load(FIRST_MODEL, backend="cpu").predict(SCENE[:10], np.zeros((10, 2, 13)))


@pytest.mark.parametrize("model", [None, FIRST_MODEL])
def test_radii_widen_for_a_newcomer_a_hidden_arm_and_a_long_wait(model):
    forecaster, frames = Forecaster.load(model, backend="cpu"), SCENE[40:60, :1].copy()
    settled = run(forecaster, frames)[-1].radii[9, 0, 6]
    assert run(forecaster, frames[-1:])[-1].radii[9, 0, 6] > 1.5 * settled
    assert run(forecaster, SCENE[29:60:10, :1], fps=2.5)[-1].radii[0, 0, 6] > 0.15
    frames[10:, :, [4, 6]] = np.nan
    assert run(forecaster, frames)[-1].radii[9, 0, 6] > 1.5 * settled


def test_onsets_and_whole_bodies_are_scored():
    window = np.tile(STANDING, (10, 2, 1, 1))
    forecast, truth = np.tile(STANDING, (2, 25, 2, 1, 1))
    truth[:, 0, 6, 0] += np.linspace(0.02, 0.5, 25)  # one hand sets off
    truth[:, 1, 0] = np.nan
    card, radii = Scorecard(), np.full((25, 2, 13), 0.25)
    card.add(ForecastBatch(window, forecast, radii, truth, np.array(["a", "b"]), np.zeros(2)))
    scores = card.summary()
    assert list(scores["coverage"].values()) == [1, 1, 0.96, 0.96]
    assert list(scores["onset_coverage"].values()) == [1, 1, 0, 0]
    assert list(scores["body_coverage"].values()) == [1, 1, 0.5, 0.5]
