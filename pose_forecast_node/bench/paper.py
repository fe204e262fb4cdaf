"""The baseline that speed is measured against. Its weights are random, which takes as long."""

import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.recordings.formats.expi import EXPI_18
from pose_forecast_node.training.config import PaperShape
from pose_forecast_node.training.paper.checkpoint import write_paper_model
from pose_forecast_node.training.paper.network import PaperNetwork

_NETWORK_INPUT = (1, PaperShape().history, 2, len(EXPI_18), 3)


def eager_job(device: str = "cpu") -> Callable[[], object]:
    """One 25-frame forecast of two people, from host memory to host memory, on one thread."""
    torch.set_num_threads(1)
    network = PaperNetwork(len(EXPI_18), PaperShape()).to(device).eval()
    history = torch.randn(_NETWORK_INPUT)

    def forecast() -> object:
        with torch.inference_mode():
            return network.rollout(history.to(device)).cpu()

    return forecast


def exported_job() -> Callable[[], object]:
    """The same, as `pose-forecast export` writes it, through the CPU backend."""
    with tempfile.TemporaryDirectory() as folder:
        write_paper_model(PaperNetwork(len(EXPI_18), PaperShape()), Path(folder, "paper.onnx"))
        forecaster = Forecaster.load(Path(folder, "paper.onnx"), backend="cpu")
    history = torch.randn(_NETWORK_INPUT).numpy()
    return lambda: forecaster.predict(history)
