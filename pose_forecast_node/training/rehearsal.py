"""Keeps an adapted model like the original on motion that the site's recordings do not show.

Left alone, fine-tuning forgets the rest, and then forecasts anything new with small radii. Users do
not have our training data, so the unfamiliar motion is made from their own.
"""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from msgspec import structs
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import HORIZON, ModelInfo
from pose_forecast_node.training.config import Mix
from pose_forecast_node.training.layout import length
from pose_forecast_node.training.network import PairNetwork
from pose_forecast_node.training.objective import RADIUS_QUANTILE, as_input
from pose_forecast_node.training.sampler import Sampler

REHEARSAL_MIX = Mix(
    strangers=0.6, meetings=0, tracked=0.25, damped=0, stunts=1, fast=1, speeds=(0.6, 1.0, 1.6, 2.4)
)
RADIUS_WEIGHT = 0.08  # against the site's own loss, which presses radii down
MAX_REHEARSED_FRAMES = 20_000


class Rehearsal:
    """A loss for straying from the original model on made-up motion."""

    def __init__(
        self, original: PairNetwork, clips: Sequence[Floats], info: ModelInfo, seed: int
    ) -> None:
        self._original, self._skeleton = copy.deepcopy(original).eval(), info.skeleton
        self._scale = torch.tensor(info.calibration.scale_for(RADIUS_QUANTILE))[:, None, None]
        frames = original.shape.history + HORIZON
        # Alone, and half of them backwards. Repeating the last frame lets fast copies fit a window.
        people = [c[::way, [p]] for c in clips for p in range(c.shape[1]) for way in (1, -1)]
        kept = np.cumsum([len(person) for person in people]).searchsorted(MAX_REHEARSED_FRAMES) + 1
        people = [np.concatenate([p, p[[-1] * frames]]) for p in people[:kept]]
        mix = REHEARSAL_MIX if info.gaps else structs.replace(REHEARSAL_MIX, hidden=0)
        self._sampler = Sampler(people, info.skeleton, original.shape.history, mix, seed)

    def loss(self, network: PairNetwork, count: int, rng: torch.Generator) -> Tensor:
        device = network.encode.device
        history = as_input(network, self._unfamiliar(count, rng).to(device))
        with torch.no_grad():
            expected = self._original.to(device)(history)
        positions, radii, _, _ = network(history)
        strayed = length(positions - expected[0])[..., 0]
        # A radius must hold the original's, wherever the forecast has strayed to.
        short: Tensor = expected[1] * self._scale.to(device) + strayed.detach() - radii
        return strayed.mean() + RADIUS_WEIGHT * torch.maximum(short, -0.3 * short).mean()

    def _unfamiliar(self, count: int, rng: torch.Generator) -> Tensor:
        """People whose limbs are bent, and swing, in ways of their own."""
        history = self._sampler.draw(count, rng).history
        vectors, carries = (
            torch.tensor(m) for m in (self._skeleton.limb_vectors, self._skeleton.limb_carries)
        )
        limbs = vectors @ history[..., :3]
        time = torch.linspace(-1, 1, history.shape[1])[:, None, None, None]
        bend, swing, swerve = torch.randn(3, count, 1, *limbs.shape[2:], generator=rng)
        boldness = 0.7 * torch.rand(count, 1, 2, 1, 1, generator=rng) ** 2
        bent = limbs / length(limbs) + boldness * (
            bend + 0.6 * swing * time + 0.3 * swerve * time**2
        )
        moved: Tensor = carries @ (bent / length(bent) * length(limbs) - limbs)
        return history + torch.nn.functional.pad(moved, (0, 1))
