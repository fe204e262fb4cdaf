"""Measures, on motion that a network was not trained on, how large its radii must be."""

import numpy as np
import torch

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS, STEP_TIMES, Calibration
from pose_forecast_node.forecast.newcomers import extend_back
from pose_forecast_node.skeleton.anatomy import WALK_SPEED
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training.objective import RADIUS_QUANTILE, Network, as_input
from pose_forecast_node.training.sampler import Batch

LEVELS = [0.5, 0.8, 0.9, 0.95, 0.99, 0.999]
NEWCOMER_WINDOWS = 1500


def errors_and_radii(network: Network, batch: Batch) -> tuple[Floats, Floats]:
    """Both (pairs, HORIZON, 2, J), with the radii as the network gives them."""
    device, positions, radii = next(network.parameters()).device, [], []
    with torch.no_grad():
        for piece in torch.split(batch.history, 1024 if device.type == "cuda" else 128):
            outputs = network.eval()(as_input(network, piece.to(device)))
            positions.append(outputs[0].cpu())
            radii.append(outputs[1].cpu())
    return norm((torch.cat(positions) - batch.truth).numpy()), torch.cat(radii).numpy()


def calibrate(
    network: Network, conditions: list[Batch], *, margin: float = 1.0, shrink: bool = True
) -> Calibration:
    """Radii that reach each level in every one of `conditions`, times `margin`.

    Without `shrink`, they are never smaller than those that the network was trained to give.
    """
    ratios = [np.divide(*errors_and_radii(network, batch)) for batch in conditions]
    scales = margin * np.max([np.nanquantile(r, LEVELS, axis=(0, 2, 3)) for r in ratios], axis=0)
    if not shrink:
        scales /= np.minimum(scales[LEVELS.index(RADIUS_QUANTILE)], 1)
    scale = scales[LEVELS.index(RADIUS_QUANTILE)][:, None, None]
    newcomer = [] if network.shape.gaps else _newcomer_table(network, conditions, scale)
    return Calibration(LEVELS, scales.round(4).tolist(), newcomer)


def assumed_calibration(history: int) -> Calibration:
    """For a network that reports radii of 1 and has no data: the usual 1.6 m/s, at any level."""
    reach = (WALK_SPEED * STEP_TIMES).tolist()
    return Calibration([LEVELS[0], LEVELS[-1]], [reach, reach], [[0.0] * len(reach)] * history)


def _newcomer_table(network: Network, conditions: list[Batch], scale: Floats) -> list[list[float]]:
    """Metres to add, for a network that is not told how long it has seen someone."""
    batch = Batch.joined(
        [Batch(*(x[:: len(x) // NEWCOMER_WINDOWS + 1] for x in one)) for one in conditions]
    )
    table = []
    for seen in range(1, network.shape.history):
        errors, radii = errors_and_radii(network, _as_newcomers(batch, seen))
        table.append(np.nanquantile(errors - radii * scale, RADIUS_QUANTILE, axis=(0, 2, 3)))
    # Never less for someone seen more briefly, nor for a later step.
    added = np.maximum.accumulate(np.array([*table, 0 * STEP_TIMES])[::-1])[::-1]
    rows: list[list[float]] = np.maximum.accumulate(added, axis=1).round(4).tolist()
    return rows


def _as_newcomers(batch: Batch, seen: int) -> Batch:
    """The same windows, as the pipeline would make them of people seen for `seen` frames."""
    people = batch.history[..., :3].transpose(0, 1).flatten(1, 2).numpy()
    held = people[np.maximum(np.arange(len(people)), len(people) - seen)]
    extended = extend_back(held, np.full(held.shape[1], (seen - 1) / FPS))
    history = torch.unflatten(torch.tensor(extended).float(), 1, (-1, 2)).transpose(0, 1)
    return Batch(history, batch.truth)
