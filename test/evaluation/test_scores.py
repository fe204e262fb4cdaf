import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.evaluation.evaluation import Evaluation
from pose_forecast_node.evaluation.metrics import aligned_errors
from pose_forecast_node.evaluation.scoring import outcomes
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
    truth = next(outcomes(run(forecaster, frames))).truth
    assert np.isnan(truth).all((1, 2, 3)).tolist() == [False] * 14 + [True] * 11


def test_a_break_is_noticed_even_if_its_first_frame_got_no_forecast(forecaster):
    pipeline = pipeline_with(forecaster)
    results = run(forecaster, gliding(0.8), pipeline=pipeline)
    with pytest.raises(InputError):
        pipeline.step(Observation(stamp(1000), "world", STANDING[None] * np.nan))
    results += [
        pipeline.step(Observation(stamp(1001 + i), "world", STANDING[None])) for i in range(40)
    ]
    assert np.isnan(next(outcomes(results)).truth[19:]).all()


def test_recordings_scored_apart_add_up_to_the_scores_of_all_together(tmp_path):
    clips = {"a": crowd(1, 3, seed=1), "b": crowd(2, 5, seed=2), "c": crowd(2, 2, seed=3)}
    for name, clip in {**{k: {k: v} for k, v in clips.items()}, "all": clips}.items():
        np.savez(tmp_path / f"{name}.npz", **clip)
    apart, together = (Evaluation(Settings(backend="cpu"), None, detailed=True) for _ in range(2))
    apart.add([tmp_path / f"{name}.npz" for name in clips], stream=False)
    together.add([tmp_path / "all.npz"], stream=False)
    assert apart.summaries() == together.summaries()
    assert [item.frames for item in apart.inputs] == [75, 125, 50]
    ours, theirs = apart.cards["model"], together.cards["model"]
    assert [m["error"] for m in ours.worst] == pytest.approx([m["error"] for m in theirs.worst])
    for table in ("by_step", "by_joint", "by_person", "by_level"):
        means = (list(getattr(card, table).means().values()) for card in (ours, theirs))
        assert np.allclose(*means)

    with pytest.raises(RecordingError, match=r"no .*missing"):
        apart.add([tmp_path / "a.npz", tmp_path / "missing"], stream=False)
