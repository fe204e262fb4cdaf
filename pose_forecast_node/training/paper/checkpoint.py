"""Reads the checkpoint that the paper's authors released."""

from pathlib import Path

import msgspec

from pose_forecast_node.errors import ModelError
from pose_forecast_node.forecast.model_info import ModelInfo
from pose_forecast_node.recordings.formats.expi import EXPI_18
from pose_forecast_node.training.calibrate import assumed_calibration
from pose_forecast_node.training.checkpoint import read_tensors
from pose_forecast_node.training.config import PaperShape
from pose_forecast_node.training.export import write_model
from pose_forecast_node.training.paper.network import PaperNetwork

_OUR_NAMES = {
    "stgcnn.STGCNN": "layers.",
    "gcn.T": "time",
    "gcn.A": "space",
    "tcn.0": "channels",
    "tcn.1": "channels_norm",
    "residual.0": "residual",
    "residual.1": "residual_norm",
    "fc_out": "over_time",
}


def export_authors_checkpoint(path: Path, out: Path) -> None:
    state = read_tensors(path)
    for theirs, ours in _OUR_NAMES.items():
        state = {str(name).replace(theirs, ours): value for name, value in state.items()}
    network = PaperNetwork(len(EXPI_18), PaperShape())
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise ModelError(
            f"{path} is not the authors' 8-layer, 36-joint checkpoint. "
            "For a run of your own, give its folder."
        ) from error
    write_paper_model(network, out)


def write_paper_model(network: PaperNetwork, out: Path) -> None:
    """For a network on ExPI's joints in the hip frame, with no data to size its radii on."""
    info = ModelInfo(
        skeleton=EXPI_18,
        history=network.shape.history,
        fixed_frame=False,
        calibration=assumed_calibration(network.shape.history),
        network=msgspec.to_builtins(network.shape),
    )
    write_model(network, info, out)
