"""Measures, on motion that a network was not trained on, how large its radii must be."""

import numpy as np
import torch
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS, STEP_TIMES, Calibration
from pose_forecast_node.forecast.newcomers import extend_back
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training.objective import RADIUS_QUANTILE, Network

LEVELS = [0.5, 0.8, 0.9, 0.95, 0.99, 0.999]
NEWCOMER_WINDOWS = 1500


def errors_and_radii(network: Network, windows: Tensor) -> tuple[Floats, Floats]:
    """Both (windows, HORIZON, 2, J), with the radii as the network gives them."""
    history, device = network.shape.history, next(network.parameters()).device
    errors, radii = [], []
    with torch.no_grad():
        for piece in torch.split(windows, 128):
            positions, spread, _, _ = network.eval()(piece[:, :history].to(device))
            errors.append(norm((positions.cpu() - piece[:, history:]).numpy()))
            radii.append(spread.cpu().numpy())
    return np.concatenate(errors), np.concatenate(radii)


def calibrate(network: Network, conditions: list[Tensor], *, shrink: bool = True) -> Calibration:
    """Radii that reach each level in every one of `conditions`, each a set of windows.

    Without `shrink`, they are never smaller than those that the network was trained to give.
    """
    ratios = [np.divide(*errors_and_radii(network, windows)) for windows in conditions]
    scales = np.max([np.quantile(ratio, LEVELS, axis=(0, 2, 3)) for ratio in ratios], axis=0)
    if not shrink:
        scales /= np.minimum(scales[LEVELS.index(RADIUS_QUANTILE)], 1)
    scale = scales[LEVELS.index(RADIUS_QUANTILE)][:, None, None]

    frames = network.shape.history
    windows = torch.cat([w[:: len(w) // NEWCOMER_WINDOWS + 1] for w in conditions])
    newcomer = []
    for seen in range(1, frames):
        errors, radii = errors_and_radii(network, _as_newcomers(windows, frames, seen))
        newcomer.append(np.quantile(errors - radii * scale, RADIUS_QUANTILE, axis=(0, 2, 3)))
    # Never less for someone seen more briefly, nor for a later step.
    added = np.maximum.accumulate(np.array([*newcomer, 0 * STEP_TIMES])[::-1])[::-1]
    added = np.maximum.accumulate(added, axis=1)
    return Calibration(LEVELS, scales.round(4).tolist(), added.round(4).tolist())


def assumed_calibration(history: int) -> Calibration:
    """For a network that reports radii of 1 and has no data: the usual 1.6 m/s, at any level."""
    reach = (1.6 * STEP_TIMES).tolist()
    return Calibration([LEVELS[0], LEVELS[-1]], [reach, reach], [[0.0] * len(reach)] * history)


def _as_newcomers(windows: Tensor, frames: int, seen: int) -> Tensor:
    """The same windows, as the pipeline would make them of people seen for `seen` frames."""
    people = windows[:, :frames].transpose(0, 1).flatten(1, 2).numpy()
    held = people[np.maximum(np.arange(frames), frames - seen)]
    extended = extend_back(held, np.full(held.shape[1], (seen - 1) / FPS))
    history = torch.unflatten(torch.tensor(extended).float(), 1, (-1, 2)).transpose(0, 1)
    return torch.cat([history, windows[:, frames:]], 1)
