import json

import msgspec
import numpy as np
import pytest
import torch

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import FIRST_MODEL, SHIPPED_MODEL
from pose_forecast_node.recordings.clips import load_clips
from pose_forecast_node.recordings.formats.registry import ReadOptions
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13, Skeleton
from pose_forecast_node.training import augment, occlusion
from pose_forecast_node.training.config import AS_RECORDED, TrainConfig, load_config
from pose_forecast_node.training.export import read_network
from pose_forecast_node.training.loop import Trainer
from pose_forecast_node.training.sampler import Sampler
from pose_forecast_node.training.split import split_clips, split_sets
from support.mocap import bvh_text
from support.streams import gliding

TINY = {
    "network": {"width": 8, "layers": 1, "dense_width": 32, "dense_blocks": 1},
    "mix": {"speeds": [1]},
    "schedule": {"steps": 60, "batch": 32, "rate": 0.02},
}


@pytest.fixture(autouse=True)
def few_variants(monkeypatch):
    monkeypatch.setattr(augment, "VARIANTS", 32)
    monkeypatch.setattr(occlusion, "PATTERNS", 32)


@pytest.fixture
def data(tmp_path):
    takes = {f"take{seed}": two_people_meeting(6, seed=seed) for seed in range(1, 11)}
    np.savez(tmp_path / "site.npz", **takes)
    return tmp_path / "site.npz"


def config(tmp_path, **changes):
    (tmp_path / "config.yaml").write_text(json.dumps(TINY | changes))
    return tmp_path / "config.yaml"


def test_training_learns_and_a_resumed_run_equals_an_unbroken_one(
    command, data, tmp_path, monkeypatch
):
    (tmp_path / "walk.bvh").write_text(bvh_text(200))
    train = ["train", data, tmp_path / "walk.bvh", "--config", config(tmp_path), "--out"]
    monkeypatch.setattr("pose_forecast_node.training.run.PEOPLE_PER_CHECKPOINT", 20 * 64)
    assert command(*train, tmp_path / "whole")[0] == 0
    scores = json.loads(
        command("evaluate", data, "--model", tmp_path / "whole/model.onnx", "--json")[1]
    )
    assert scores["mpjpe_mm"]["1000"] < 0.7 * scores["baselines"]["hold_still"]["mpjpe_mm"]["1000"]
    assert scores["coverage"]["1000"] > 0.95

    take_step = Trainer._take_step

    def interrupted(trainer, draw):
        if trainer.step == 45:
            raise KeyboardInterrupt
        take_step(trainer, draw)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "_take_step", interrupted)
        assert command(*train, tmp_path / "parts")[0] == 130
    assert "--resume" in command(*train, tmp_path / "parts")[2]
    assert "another config" in command(*train, tmp_path / "parts", "--resume", "--seed", 1)[2]
    assert (
        command(
            "export", tmp_path / "parts", "--data", *train[1:3], "--out", tmp_path / "early.onnx"
        )[0]
        == 0
    )
    assert Forecaster.load(tmp_path / "early.onnx").info.notes["steps"] == 40
    assert command(*train, tmp_path / "parts", "--resume")[0] == 0
    assert (tmp_path / "parts/model.onnx").read_bytes() == (
        tmp_path / "whole/model.onnx"
    ).read_bytes()


@pytest.mark.parametrize(
    ("model", "network", "metres"),
    [
        (SHIPPED_MODEL, {}, 1e-4),
        (SHIPPED_MODEL, {"layers": 5}, 1e-4),
        (FIRST_MODEL, {"step": 10, "layers": 4, "gaps": False}, 1e-4),
        (FIRST_MODEL, {"step": 10, "layers": 4}, 0.15),
    ],
)
def test_a_run_can_start_from_a_model(command, data, tmp_path, model, network, metres):
    train = ["train", data, "--start-from", model, "--steps", 1, "--out", tmp_path / "run"]
    assert "another network" in command(*train, "--config", config(tmp_path))[2]
    unchanging = {"rate": 1e-9, "muon_rate": 0, "batch": 2}
    file = config(tmp_path, network=network, schedule=unchanging)
    assert command(*train, "--config", file)[0] == 0
    history = two_people_meeting(3)[-10:]
    ours, shipped = (
        Forecaster.load(m).predict(history) for m in (tmp_path / "run/model.onnx", model)
    )
    assert np.allclose(ours.positions, shipped.positions, atol=metres)


def test_a_skeleton_and_lengths_of_ones_own(command, tmp_path):
    upper_body = Skeleton(BODY_13.joints[:9], BODY_13.limbs[:4], BODY_13.standing[:9])
    np.savez(tmp_path / "a.npz", *(two_people_meeting(3, seed=seed)[:, :, :9] for seed in (1, 2)))
    network = TINY["network"] | {"history": 6, "step": 13}
    file = config(tmp_path, skeleton=msgspec.to_builtins(upper_body), network=network)
    assert (
        command("train", tmp_path / "a.npz", "--config", file, "--steps", 3, "--out", tmp_path)[0]
        == 0
    )
    model = tmp_path / "model.onnx"
    assert Forecaster.load(model).predict(gliding(1)[:6, :, :9]).positions.shape == (25, 1, 9, 3)
    assert command("evaluate", tmp_path / "a.npz", "--stream", "--model", model)[0] == 0


@pytest.mark.parametrize("model", [SHIPPED_MODEL, FIRST_MODEL])
def test_the_exported_graph_computes_what_torch_does(model):
    forecaster = Forecaster.load(model, backend="cpu")
    history = two_people_meeting(3)[None, -10:].astype("f4")
    if forecaster.info.gaps:
        unseen = np.random.default_rng(0).random((1, 10, 2, 13, 1), "f4") ** 8
        history = np.concatenate([history, unseen], -1)
    with torch.no_grad():
        expected = read_network(model, forecaster.info)(torch.tensor(history))
    for output, reference in zip(forecaster.runner.run(history), expected, strict=True):
        assert np.allclose(output, reference, atol=1e-4)


@pytest.mark.parametrize("start", [[], ["--model", FIRST_MODEL]])
def test_adapt_writes_a_better_model(command, data, tmp_path, start):
    adapt = ["adapt", data, *start, "--out", tmp_path / "site.onnx"]
    status, output, _ = command(*adapt, "--steps", 40)
    assert (status, "before" in output, "after" in output) == (0, True, True)
    np.savez(tmp_path / "later.npz", two_people_meeting(12, seed=99))
    before, after = (
        json.loads(command("evaluate", tmp_path / "later.npz", "--json", *model)[1])["mpjpe_mm"][
            "1000"
        ]
        for model in (start, ["--model", tmp_path / "site.onnx"])
    )
    assert after < 0.7 * before
    assert "already exists" in command("adapt", data, "--out", tmp_path / "site.onnx")[2]


def test_adapt_will_not_hand_back_a_model_that_is_no_better(command, tmp_path):
    np.savez(tmp_path / "still.npz", *[gliding(3, (0, 0, 0))] * 5)
    status, _, errors = command(
        "adapt", tmp_path / "still.npz", "--out", tmp_path / "m.onnx", "--steps", 2
    )
    assert (status, "no better" in errors) == (1, True)
    assert not (tmp_path / "m.onnx").exists()


def test_whole_subjects_are_held_out():
    clips = {
        f"0/{s:02}_{take}.1": np.full((40, 1, 13, 3), s) for s in range(30) for take in range(3)
    }
    train, held = ({int(clip.max()) for clip in part} for part in split_clips(clips, 35, 0.1, 0))
    assert (len(train), len(held), train & held) == (27, 3, set())


def test_one_long_take_is_cut_and_one_short_one_refused():
    train, held = split_clips({"a": gliding(100)}, 35, 0.2, 0)
    assert (sum(map(len, train)), sum(map(len, held))) == (2000, 500)
    with pytest.raises(InputError, match="too little motion"):
        split_clips({"a": gliding(5)}, 35, 0.2, 0)


def test_made_up_meetings_are_face_to_face():
    mix = msgspec.structs.replace(AS_RECORDED, meetings=1)
    turned = gliding(2, (0, 0, 0))[..., [1, 0, 2]] * [-1, 1, 1]
    poses = (
        Sampler([turned], BODY_13, 10, mix, 0)
        .draw(200, torch.Generator().manual_seed(0))
        .history[:, 0, ..., :3]
        .numpy()
    )
    ahead = np.cross(BODY_13.leftward @ poses, [0, 0, 1]) / 0.28
    apart = BODY_13.pelvis @ (poses[:, ::-1] - poses)
    assert 0.9 < (ahead * apart).sum(-1).mean() < 1.2


def test_the_default_preset_is_the_defaults_and_a_typo_is_named(tmp_path):
    assert load_config("default", TrainConfig) == TrainConfig()
    with pytest.raises(InputError, match="unknown field `step_count`"):
        load_config(str(config(tmp_path, schedule={"step_count": 1})), TrainConfig)


def test_sets_are_weighted_or_held_out_whole():
    clips = {
        f"{file}/s{s}_take": np.full((40, 1, 13, 3), file) for file in range(3) for s in range(10)
    }
    files, settings = ["a", "b", "c"], TrainConfig(sets={"a": 3, "b": 0})
    train, held = split_sets(clips, files, settings)
    assert {(clip.max(), weight) for clip, weight in train} == {(0, 3), (2, 1)}
    assert {name: len(part) for name, part in held.items()} == {"a": 1, "b": 10, "solo": 1}
    with pytest.raises(InputError, match="name b, but the data has no such file"):
        split_sets(clips, ["a", "x", "c"], settings)

    still, moving = gliding(3, (0, 0, 0)), gliding(3)
    sampler = Sampler([still, moving], BODY_13, 10, AS_RECORDED, 0, weights=[1, 3])
    truth = sampler.draw(500, torch.Generator().manual_seed(0)).truth
    assert 0.7 < ((truth[:, -1] - truth[:, 0]).norm(dim=-1) > 0.5).float().mean() < 0.8


def test_a_recording_keeps_its_gaps_and_is_cut_where_someone_is_missing(tmp_path):
    clip = two_people_meeting(8)
    clip[:, :, 9:] = clip[100:110, 1] = np.nan
    np.savez(tmp_path / "a.npz", take=clip)
    pieces = list(load_clips([tmp_path], ReadOptions(), Settings()).values())
    assert [piece.shape[:2] for piece in pieces] == [(100, 2), (10, 1), (90, 2)]
    assert np.allclose(pieces[0], clip[:100], equal_nan=True)
