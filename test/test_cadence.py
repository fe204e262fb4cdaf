import math

import numpy as np
import pytest

from pose_forecast_node.cadence import MARGIN, Cadence


def after(received_messages, cost=0.003):
    cadence = Cadence()
    for arrived in received_messages:
        cadence.answered(arrived, arrived + cost)
    return cadence


def test_a_rehearsal_ends_just_before_the_next_frame_and_happens_once():
    cadence = after(np.arange(10) / 25)
    assert cadence.due == pytest.approx(10 / 25 - 0.003 - MARGIN)
    cadence.rehearsed(cadence.due, cadence.due + 0.003)
    assert cadence.due == math.inf


def test_a_warm_answer_says_nothing_of_how_long_a_rehearsal_takes():
    cadence = after(np.arange(10) / 25)
    for arrived in np.arange(10, 20) / 25:
        cadence.rehearsed(cadence.due, cadence.due + 0.005)
        cadence.answered(arrived, arrived + 0.001)
    assert cadence.due == pytest.approx(20 / 25 - 0.005 - MARGIN)


def test_lost_frames_and_a_pause_do_not_move_it():
    cadence = after(np.array([0, 1, 2, 4, 5, 6, 7, 500, 501, 503]) / 25)
    assert cadence.due == pytest.approx(504 / 25 - 0.003 - MARGIN)


@pytest.mark.parametrize(
    ("frames", "rate", "cost"), [(2, 25, 0.003), (9, 120, 0.003), (9, 25, 0.01)]
)
def test_there_is_none_without_a_rhythm_or_time_to_spare(frames, rate, cost):
    assert after(np.arange(frames) / rate, cost).due == math.inf
