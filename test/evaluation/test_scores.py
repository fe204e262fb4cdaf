from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.evaluation.baselines import kalman
from pose_forecast_node.evaluation.evaluation import Evaluation, numbered, short_names
from pose_forecast_node.evaluation.metrics import Means, aligned_errors
from pose_forecast_node.evaluation.scoring import outcomes
from pose_forecast_node.learning.ground_truth import GroundTruthBuffer
from pose_forecast_node.observation import Observation
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import crowd
from pose_forecast_node.skeleton.geometry import norm
from support.streams import STANDING, gliding, pipeline_with, run, stamp


@given(st.integers(0, 2**31))
def test_ame_agrees_with_scipys_alignment(seed):
    ours, truth = np.random.default_rng(seed).normal(size=(2, 13, 3))
    truth[:3] = np.nan
    a, b = (points[3:] - points[3:].mean(0) for points in (ours, truth))
    errors = aligned_errors(ours, truth)
    assert np.isnan(errors[:3]).all()
    assert np.allclose(errors[3:], norm(Rotation.align_vectors(b, a)[0].apply(a) - b))


@pytest.mark.parametrize("fps", [5, 25, 30, 120])
def test_the_truth_of_a_stream_is_what_came_next(forecaster, fps):
    scored = list(outcomes(run(forecaster, gliding(2, fps=fps), fps)))
    assert len(scored) == 2 * fps
    assert np.allclose(scored[0].truth, gliding(1.04)[1:])
    assert scored[0].unbroken.all()
    assert np.isnan(scored[-1].truth).all()


def test_guessed_joints_are_never_taken_for_truth(forecaster):
    frames = [*gliding(0.6), *[STANDING[None][:0]] * 15]
    known = next(outcomes(run(forecaster, frames))).truth
    assert np.isnan(known).all((1, 2, 3)).tolist() == [False] * 14 + [True] * 11


def test_a_break_is_noticed_even_if_its_first_frame_got_no_forecast(forecaster):
    pipeline = pipeline_with(forecaster)
    results = run(forecaster, gliding(0.8), pipeline=pipeline)
    with pytest.raises(InputError):
        pipeline.step(Observation(stamp(1000), "world", STANDING[None] * np.nan))
    results += [
        pipeline.step(Observation(stamp(1001 + i), "world", STANDING[None])) for i in range(40)
    ]
    assert np.isnan(next(outcomes(results)).truth[19:]).all()


def test_batches_give_the_truth_that_site_learning_gets(forecaster, monkeypatch):
    monkeypatch.setattr("pose_forecast_node.evaluation.truth.PEOPLE_AT_ONCE", 20)
    rng, clip, pipeline = np.random.default_rng(0), crowd(3, 8, seed=1), pipeline_with(forecaster)
    clip[rng.random(clip.shape[:3]) < 0.05] = np.nan
    kept = [i for i in range(200) if rng.random() > 0.1 and not (30 < i < 40 or 150 < i < 175)]
    results = [
        pipeline.step(Observation(stamp(i), "world", clip[i, : 2 if 60 < i < 83 else 3]))
        for i in kept
    ]
    assert any(result.lost.any() for result in results)
    buffer = GroundTruthBuffer()
    expected = [known for r in results for known in buffer.advance(r.scene, r)] + buffer.finish()
    for ours, theirs in zip(outcomes(results), expected, strict=True):
        assert ours.item is theirs.item
        assert np.allclose(ours.truth, theirs.truth, equal_nan=True)
        assert ours.unbroken.tolist() == theirs.unbroken.tolist()


def test_ame_of_bodies_in_single_precision_and_of_too_few_joints():
    poses = crowd(2, 2, seed=1)
    turned = poses @ Rotation.from_euler("zx", [180, 20], degrees=True).as_matrix()
    turned[0, 0, 2:] = turned[1, 0] = np.nan
    errors = aligned_errors(poses.astype("f4"), turned.astype("f4"))
    assert np.isnan(errors[:2, 0]).all()
    assert errors[2:].max() < 1e-5


def test_the_kalman_filter_smooths_jitter_and_coasts():
    jittery = STANDING + np.random.default_rng(0).normal(0, 0.01, (10, 200, 13, 3))
    assert (kalman(jittery)[-1] - STANDING).std() < 0.1
    travel = (kalman(gliding(0.4)) - gliding(0.4)[-1])[:, 0, 0, 0]
    assert travel[0] == pytest.approx(0.04, abs=0.01)
    assert travel[-1] == pytest.approx(0.27, abs=0.04)


def test_recordings_scored_apart_add_up_to_the_scores_of_all_together(tmp_path):
    clips = {"a": crowd(1, 3, seed=1), "b": crowd(2, 5, seed=2), "c": crowd(2, 2, seed=3)}
    for name, clip in {**{k: {k: v} for k, v in clips.items()}, "all": clips}.items():
        np.savez(tmp_path / f"{name}.npz", **clip)
    settings = Settings(backend="cpu")
    apart = Evaluation([tmp_path / f"{name}.npz" for name in clips], settings)
    together = Evaluation([tmp_path / "all.npz"], settings)
    assert apart.totals().card.summary() == together.totals().card.summary()
    assert [item.frames for item in apart.inputs] == [75, 125, 50]
    ours, theirs = [item.details for item in apart.inputs], together.inputs[0].details
    worst = sorted((m.error for details in ours for m in details.worst["model"]), reverse=True)
    assert worst[:6] == pytest.approx([m.error for m in theirs.worst["model"]])
    for table in ("by_step", "by_joint", "by_person", "by_level"):
        pooled, expected = Means(), getattr(theirs, table)
        for details in ours:
            pooled.merge(getattr(details, table))
        assert np.allclose(*([means[key] for key in expected] for means in (pooled, expected)))

    with pytest.raises(RecordingError, match=r"no .*missing"):
        Evaluation([tmp_path / "a.npz", tmp_path / "missing"], settings)


def test_names_are_as_short_as_tells_them_apart():
    paths = map(Path, ["/a/monday/bag", "/b/monday/bag", "/a/tuesday/bag", "/a/x", "/a/b/../x"])
    names = ["a/monday/bag", "b/monday/bag", "tuesday/bag", "x", "x (2)"]
    assert numbered(short_names(list(paths))) == names
