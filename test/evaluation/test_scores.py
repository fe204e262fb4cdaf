import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pose_forecast_node.evaluation.metrics import aligned_errors
from pose_forecast_node.evaluation.scoring import outcomes
from pose_forecast_node.skeleton.geometry import norm
from support.streams import STANDING, gliding, run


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
