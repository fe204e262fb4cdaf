from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.fft import dct, idct

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import ModelError
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.expi import COMMON
from pose_forecast_node.training.config import PaperShape
from pose_forecast_node.training.paper.network import PaperNetwork
from support.mocap import expi_take, expi_text

WIDTHS = [3, 16, 32, 64, 128, 64, 32, 16, 3]


def random_checkpoint(rng):
    """Our own random weights, under the names that the authors' file uses."""
    state = {"fc_out.weight": rng.normal(0, 0.1, (10, 10)), "fc_out.bias": rng.normal(0, 0.01, 10)}
    for layer, (before, after) in enumerate(pairwise(WIDTHS)):
        values = {
            "gcn.A": rng.normal(0, 0.15, (10, 36, 36)),
            "gcn.T": rng.normal(0, 0.3, (36, 10, 10)),
            "prelu.weight": [0.2],
        }
        for branch in ("tcn", "residual"):
            values[f"{branch}.0.weight"] = rng.normal(0, 0.7 / before**0.5, (after, before, 1, 1))
            values[f"{branch}.1.num_batches_tracked"] = 1
            values |= {
                f"{branch}.{n}": rng.normal(0, 0.1, after)
                for n in ("0.bias", "1.bias", "1.running_mean")
            }
            values |= {
                f"{branch}.1.{n}": rng.uniform(0.7, 1.3, after) for n in ("weight", "running_var")
            }
        state |= {f"stgcnn.STGCNN{layer}.{name}": value for name, value in values.items()}
    return {name: np.asarray(value, "f4") for name, value in state.items()}


def described_pass(state, window):
    """One pass over (10, 108), written in NumPy from the paper's description."""
    x = dct(window, norm="ortho", axis=0).reshape(3, 10, 36)
    for layer in range(8):
        w = {k.partition(f"STGCNN{layer}.")[2]: v for k, v in state.items()}

        def branch(name, y, w=w):
            y = np.einsum("oc,ctj->tjo", w[f"{name}.0.weight"][..., 0, 0], y) + w[f"{name}.0.bias"]
            y = (y - w[f"{name}.1.running_mean"]) / np.sqrt(w[f"{name}.1.running_var"] + 1e-5)
            return (y * w[f"{name}.1.weight"] + w[f"{name}.1.bias"]).transpose(2, 0, 1)

        mixed = np.einsum("ctj,tjk->ctk", np.einsum("ctj,jts->csj", x, w["gcn.T"]), w["gcn.A"])
        x = branch("tcn", mixed) + branch("residual", x)
        x = np.where(x > 0, x, w["prelu.weight"] * x)
    terms = (
        state["fc_out.weight"] @ x.transpose(1, 0, 2).reshape(10, 108)
        + state["fc_out.bias"][:, None]
    )
    return window[-1] + idct(terms, norm="ortho", axis=0)


def test_it_has_the_published_number_of_parameters():
    assert sum(p.numel() for p in PaperNetwork(18, PaperShape()).parameters()) == 177_928


def test_a_checkpoint_in_the_authors_format_computes_what_the_paper_describes(command, tmp_path):
    state = random_checkpoint(np.random.default_rng(0))
    torch.save(
        {name: torch.tensor(value) for name, value in state.items()}, tmp_path / "theirs.pth"
    )
    assert command("export", tmp_path / "theirs.pth", "--out", tmp_path / "paper.onnx")[0] == 0
    windows = [expi_take()[:10].reshape(10, 108)]
    for _ in range(3):
        windows.append(described_pass(state, windows[-1]))
    imported = Forecaster.load(tmp_path / "paper.onnx")
    forecast = imported.predict(expi_take()[:10]).positions
    assert np.allclose(forecast.reshape(25, 108), np.concatenate(windows[1:])[:25], atol=1e-4)
    with pytest.raises(ModelError, match="hip frame"):
        Pipeline(forecaster=imported)


def test_loading_a_checkpoint_runs_no_code(command, tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    torch.save({"weights": Payload()}, tmp_path / "a.pth")
    assert (
        "not a checkpoint" in command("export", tmp_path / "a.pth", "--out", tmp_path / "a.onnx")[2]
    )
    assert not (tmp_path / "ran").exists()


def test_the_expi_protocol_trains_and_prints_a_row_per_action(command, tmp_path):
    for seed, (couple, action) in enumerate((c, a) for c in ("acro1", "acro2") for a in COMMON):
        folder = tmp_path / "pi" / couple / f"{action}1"
        folder.mkdir(parents=True)
        (folder / "mocap_cleaned.tsv").write_text(expi_text(expi_take(seed)))
    config = tmp_path / "small.yaml"
    config.write_text(
        "network: {kind: paper, channels: [4], history: 5, step: 25}\n"
        "mix: {tracked: 0, reshaped: 0}\nschedule: {steps: 2, batch: 2}"
    )
    status, table, _ = command("expi", tmp_path, "--config", config, "--out", tmp_path / "runs")
    assert status == 0
    assert all(table.count(f"  {name} ") == 2 for name in (*COMMON, "average"))
    assert command("expi", tmp_path, "--model", tmp_path / "runs/common/model.onnx")[1] == table
    assert (
        "back-flip1"
        in command(
            "expi", tmp_path, "--split", "unseen", "--model", tmp_path / "runs/common/model.onnx"
        )[2]
    )
