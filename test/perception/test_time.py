import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import Observation
from pose_forecast_node.simulation.people import crowd
from pose_forecast_node.skeleton.geometry import norm
from support.messages import START
from support.streams import STANDING, gliding, pipeline_with, run, stamp

HOUR = 3600 * 10**9


def at(seconds, stamp_ns=None):
    """Someone gliding at 1 m/s."""
    stamp_ns = START + round(seconds * 1e9) if stamp_ns is None else stamp_ns
    return Observation(stamp_ns, "world", (STANDING + np.array([seconds, 0, 0]))[None])


def window_ending(seconds):
    return gliding(0.4, start=(seconds - 0.36, 0, 0))


@pytest.mark.parametrize("fps", [5, 12.5, 30, 120, 1000])
def test_any_rate_with_jitter_and_gaps_is_resampled_by_its_stamps(forecaster, fps):
    rng, pipeline = np.random.default_rng(0), pipeline_with(forecaster)
    times = (np.arange(int(1.2 * fps)) + rng.uniform(-0.2, 0.2, int(1.2 * fps))) / fps
    for seconds in np.delete(times, len(times) * 3 // 4):
        result = pipeline.step(at(seconds))
    assert result.scene.stamp_ns == at(seconds).stamp_ns
    assert np.allclose(result.scene.tracks.window, window_ending(seconds))


@pytest.mark.parametrize(
    ("frame", "message"), [(19, "repeats the last stamp"), (16, "after a newer")]
)
def test_repeated_and_late_frames_are_dropped_and_leave_no_trace(forecaster, frame, message):
    pipeline = pipeline_with(forecaster)
    run(forecaster, gliding(0.8), pipeline=pipeline)
    with pytest.raises(InputError, match=message):
        pipeline.step(at(frame / 25 + 0.1, stamp(frame)))
    assert np.allclose(pipeline.step(at(0.8)).scene.tracks.window, window_ending(0.8))


def test_zero_stamps_fall_back_on_arrival(forecaster):
    pipeline = pipeline_with(forecaster)
    for frame in range(15):
        result = pipeline.step(at(frame / 25, 0), stamp(frame))
    assert result.scene.stamp_ns == stamp(14)
    assert np.allclose(result.scene.tracks.window, window_ending(14 / 25))


def test_one_unstamped_message_stays_on_the_trackers_clock(forecaster):
    pipeline = pipeline_with(forecaster)
    for frame in range(15):
        result = pipeline.step(at(frame / 25, 0 if frame == 12 else None), stamp(frame) + HOUR)
        assert result.scene.stamp_ns == stamp(frame)


@pytest.mark.parametrize("jump", [-HOUR, -(10**9), 2 * 10**9, HOUR])
def test_after_the_clock_jumps_every_frame_is_answered_afresh(forecaster, jump):
    pipeline = pipeline_with(forecaster)
    run(forecaster, gliding(1, start=(9, 9, 0)), pipeline=pipeline)
    after = [pipeline.step(at(frame / 25, stamp(25 + frame) + jump)) for frame in range(12)]
    for result, fresh in zip(after, run(forecaster, gliding(0.48)), strict=True):
        assert np.allclose(result.positions[:, ~result.lost], fresh.positions, atol=1e-5)


def test_a_paused_bag_carries_on_where_it_was(forecaster):
    pipeline = pipeline_with(forecaster)
    for frame in range(15):
        result = pipeline.step(at(frame / 25), stamp(frame) + HOUR * (frame > 11))
    assert np.allclose(result.scene.tracks.window, window_ending(14 / 25))


def test_a_negative_stamp_is_refused(forecaster):
    with pytest.raises(InputError, match="negative"):
        pipeline_with(forecaster).step(at(0, -5))


SCENE = crowd(6, 8, 30)


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_any_stream_gives_finite_forecasts_of_everyone_or_a_reason(forecaster, seed):
    rng, pipeline = np.random.default_rng(seed), pipeline_with(forecaster, learn=True)
    now, answered, faulty = START, 0, rng.uniform(0, 0.3)
    for poses in SCENE[rng.integers(150) :][:70]:
        poses = rng.permutation(poses[rng.random(6) > faulty])
        intact = rng.random(len(poses)) > faulty
        for pose in np.flatnonzero(~intact):
            junk = rng.choice([np.nan, np.inf, 0, 1e-30, 1e30, 3.0, -40.0])
            poses[pose, rng.random(13) < rng.random() * 1.3] = junk * rng.choice([1, rng.normal()])
        steps = [0, -(10**8), 1, 10**6, 5 * 10**8, HOUR, -HOUR]
        now += int(rng.choice(steps)) if rng.random() < faulty else 33_333_333
        labels = tuple(rng.choice([None, 1, 1, -3, "a", 2**40, 2**32 - 1], len(poses)))
        try:
            result = pipeline.step(
                Observation(now * (rng.random() > faulty / 3), "world", poses, labels), now
            )
        except InputError:
            continue
        answered += 1
        assert np.isfinite(result.positions).all()
        assert np.isfinite(result.radii).all()
        assert len(set(result.person_ids)) == len(result.person_ids) >= intact.sum()
        for pose in poses[intact]:  # someone is where each intact person is
            assert np.median(norm(result.scene.tracks.window[-1] - pose), 1).min() < 0.4
    assert answered > 25


def test_radii_widen_after_a_long_gap_between_frames(forecaster):
    pipeline = pipeline_with(forecaster)
    before = run(forecaster, gliding(0.8), pipeline=pipeline)[-1]
    assert np.allclose(pipeline.step(at(0.76 + 0.61)).radii, before.radii + 1.6 * 0.2, atol=1e-3)
