import msgspec
import numpy as np
import pytest
import torch

from pose_forecast_node.simulation.people import STRIDE_LENGTH, _gait
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training.config import AS_RECORDED, Steady
from pose_forecast_node.training.sampler import Sampler
from pose_forecast_node.training.strides import (
    AFTER_CUT,
    BEFORE_CUT,
    FASTEST_TURN,
    curved,
    walks_on,
)


def walking(speeds, heading=0.7):
    distance = np.cumsum(speeds) / 25
    body = _gait(2 * np.pi * distance / STRIDE_LENGTH, speeds, 0 * speeds)
    ground = (body[..., 0] + distance[:, None] + 1j * body[..., 1]) * np.exp(1j * heading)
    return np.stack([ground.real, ground.imag, body[..., 2]], -1)[:, None]


@pytest.mark.parametrize(("speed", "heading"), [(0.9, 0), (1.25, 2.1), (2.0, -0.7)])
def test_a_walk_that_is_carried_on_follows_the_rest_of_the_walk(speed, heading):
    whole = walking(np.full(40 + AFTER_CUT, speed), heading)
    piece, _ = walks_on(whole[:40], BODY_13, Steady())[0]
    assert np.array_equal(piece[:BEFORE_CUT], whole[40 - BEFORE_CUT : 40])
    assert np.linalg.norm(piece[BEFORE_CUT:] - whole[40:], axis=-1).mean() < 0.04


def test_someone_who_stands_stops_or_has_hidden_joints_is_not_carried_on():
    hidden = walking(np.full(28, 1.2))
    hidden[:, :, -1] = np.nan
    for clip in (walking(np.zeros(60)), walking(np.linspace(2.4, 0.2, 28)), hidden):
        assert walks_on(clip, BODY_13, Steady()) == []


@pytest.mark.parametrize("sharpness", [0.7, -0.6])
def test_a_walk_that_is_bent_keeps_its_pace_and_body_and_is_not_carried_straight_on(sharpness):
    straight = walking(np.full(51, 1.0), 0)
    bent = curved(straight, BODY_13, sharpness)
    steps = np.diff(BODY_13.pelvis @ bent[:, 0], axis=0)[:, :2] @ [1, 1j]
    facing = (BODY_13.leftward @ bent[1:, 0])[:, :2] @ [-1j, 1]
    assert np.abs(steps) == pytest.approx(0.04)
    assert np.angle(steps[-1]) == pytest.approx(2 * FASTEST_TURN * sharpness)
    assert np.angle(facing / steps) == pytest.approx(0, abs=1e-6)
    assert norm(bent - bent[:, :, :1]) == pytest.approx(norm(straight - straight[:, :, :1]))
    assert walks_on(straight, BODY_13, Steady())
    assert walks_on(bent, BODY_13, Steady()) == []


def test_a_runner_whose_clip_is_too_short_for_a_window_is_still_learned_from():
    clips = [walking(np.zeros(40)), walking(np.full(30, 2.0))]
    for walks, moving in ((0, False), (1, True)):
        sampler = Sampler(clips, BODY_13, 10, msgspec.structs.replace(AS_RECORDED, walks=walks), 0)
        truth = sampler.draw(50, torch.Generator().manual_seed(0)).truth
        assert bool((truth[:, -1] - truth[:, 0]).norm(dim=-1).median() > 1.5) == moving


def test_a_wider_tolerance_carries_on_a_walker_who_veers():
    veering = curved(walking(np.full(51, 1.0), 0), BODY_13, 0.5)
    assert walks_on(veering, BODY_13, Steady()) == []
    assert walks_on(veering, BODY_13, Steady(turn=25))
