"""Training must show the network gaps as the node's tracker fills them."""

import numpy as np
import pytest
import torch

from pose_forecast_node.forecast.newcomers import network_input
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training import occlusion
from pose_forecast_node.training.config import AS_RECORDED
from pose_forecast_node.training.draws import CPU
from pose_forecast_node.training.occlusion import NEVER, Occluder
from pose_forecast_node.training.sampler import Sampler
from support.streams import gliding, run

WALK = two_people_meeting(12)[40:60, :1]
ARM, LEGS, ALL = [4, 6], [9, 10, 11, 12], list(range(13))


@pytest.mark.parametrize(
    ("joints", "lost", "back", "seen_for"),
    [
        (ARM, 14, NEVER, NEVER),
        (ARM, 4, NEVER, NEVER),
        (ARM, 9, 16, NEVER),
        (LEGS, -NEVER, NEVER, NEVER),
        (ALL, 12, NEVER, NEVER),
        ([], NEVER, NEVER, 4),
    ],
)
def test_made_up_gaps_are_filled_as_the_tracker_fills_them(
    forecaster, monkeypatch, joints, lost, back, seen_for
):
    pattern = np.tile([NEVER, NEVER, seen_for], (13, 1))
    pattern[joints, :2] = lost, back
    monkeypatch.setattr(occlusion, "PATTERNS", 1)
    monkeypatch.setattr(occlusion, "_pattern", lambda *_: pattern)
    made = Occluder(BODY_13, 10, 0, CPU).hide(
        torch.tensor(WALK).float().transpose(0, 1),
        torch.zeros(1, 13, dtype=bool),
        torch.tensor([0]),
        torch.Generator().manual_seed(0),
    )[0]

    shown = WALK.copy()
    shown[int(max(lost + 1, 0)) : int(back), :, joints] = np.nan
    tracks = run(forecaster, shown[-int(seen_for) :])[-1].scene.tracks
    window, unseen = network_input(tracks.window, tracks.unseen, tracks.ages, gaps=True)
    assert np.abs(made[..., 3].numpy() - unseen[:, 0]).max() < 0.03
    guessed = unseen[:, 0] > 0
    ours = norm(made[..., :3].numpy() - window[:, 0])[guessed].mean()
    assert ours < 0.005 + 0.3 * norm(WALK[10:, 0] - window[:, 0])[guessed].mean()


def test_joints_that_a_recording_lacks_are_guessed_and_never_scored():
    clip = gliding(3)
    whole = clip.copy()
    clip[:, :, LEGS] = clip[20:23, :, 0] = np.nan
    history, truth = Sampler([clip], BODY_13, 10, AS_RECORDED, 0).draw(
        30, torch.Generator().manual_seed(0)
    )
    lacking = np.isin(np.arange(13), LEGS)
    assert history.isfinite().all()
    assert (history[..., 3].numpy() == lacking).all()
    assert (truth[..., 0].isnan().numpy() == lacking).all()
    step = norm(whole[1] - whole[0]).mean()
    assert np.allclose(norm(np.diff(truth[..., 0, :], axis=1)), step, atol=1e-4)
