import re

import numpy as np
import pytest

from pose_forecast_node import PoseEncoder
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.training import augment
from pose_forecast_node.training.config import EncoderConfig, LifterConfig, load_config
from pose_forecast_node.training.features import run
from pose_forecast_node.training.features.lifter import Lifter

SMALL = {
    "encoder": "{width: 32, schedule: {steps: 60, batch: 4}}",
    "lifter": "{width: 32, first_kernel: 1, blocks: [[3, 1]], schedule: {steps: 60, batch: 32}}",
}


@pytest.mark.parametrize("part", SMALL)
def test_training_lowers_the_held_out_loss_and_the_model_loads(
    command, tmp_path, monkeypatch, part
):
    monkeypatch.setattr(augment, "VARIANTS", 32)
    monkeypatch.setattr(run, "CHECKPOINT_EVERY", 5)
    np.savez(tmp_path / "data.npz", *(two_people_meeting(8, seed=seed) for seed in range(4)))
    (tmp_path / "config.yaml").write_text(SMALL[part])
    train = [
        "train-features",
        part,
        tmp_path / "data.npz",
        "--config",
        tmp_path / "config.yaml",
        "--out",
        tmp_path,
    ]
    status, _, progress = command(*train)
    first, *_, last = map(float, re.findall(r"loss ([\d.]+)", progress))
    assert (status, last < 0.8 * first) == (0, True)
    assert PoseEncoder.load(tmp_path).lift_frames == (3 if part == "lifter" else 13)
    assert "already exists" in command(*train)[2]


def test_the_presets():
    assert load_config("default", EncoderConfig) == EncoderConfig()
    assert load_config("default", LifterConfig) == LifterConfig()
    paper = Lifter(load_config("paper", LifterConfig))
    assert (paper.frames, paper.first.out_features) == (13, 1024)
