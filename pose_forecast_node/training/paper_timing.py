"""The baseline that speed is measured against."""

from collections.abc import Callable

import torch

from pose_forecast_node.recordings.expi import EXPI_18
from pose_forecast_node.training.config import PaperShape
from pose_forecast_node.training.paper_network import PaperNetwork


def paper_job() -> Callable[[], object]:
    """One 25-frame forecast of two people by the paper's network, eager, on one thread."""
    torch.set_num_threads(1)
    network = PaperNetwork(len(EXPI_18), PaperShape()).eval()
    history = torch.randn(1, network.shape.history, 2, len(EXPI_18), 3)

    def forecast() -> object:
        with torch.inference_mode():
            return network.rollout(history)

    return forecast
