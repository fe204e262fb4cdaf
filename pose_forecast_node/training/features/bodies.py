"""Segments of one person's motion, on varied bodies."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.training.augment import Augmenter
from pose_forecast_node.training.config import Mix
from pose_forecast_node.training.windows import WindowPool

RESHAPED = 0.7


class Bodies:
    """Draws segments (N, frames, 13, 3) in metres."""

    def __init__(self, clips: Sequence[Floats], frames: int, seed: int) -> None:
        people = [clip[:, [person]] for clip in clips for person in range(clip.shape[1])]
        people += [clip[:, :, BODY_13.mirrored] * np.array([1, -1, 1], "f4") for clip in people]
        self._pool = WindowPool(
            people, BODY_13, frames, Mix(meetings=0, stunts=1, fast=1, speeds=(0.83, 1.0))
        )
        self._augmenter = Augmenter(BODY_13, frames, frames, seed)

    def draw(self, count: int, rng: torch.Generator, frames: int, every: int = 1) -> Tensor:
        """(count, frames, 13, 3)."""
        return self.reshaped(self.as_captured(count, rng, frames, every), rng)

    def as_captured(self, count: int, rng: torch.Generator, frames: int, every: int = 1) -> Tensor:
        return self._pool.draw(count, rng)[:, 0, -frames * every :: every, :, :3]

    def reshaped(self, motion: Tensor, rng: torch.Generator) -> Tensor:
        chosen = round(RESHAPED * len(motion))
        return torch.cat([self._augmenter.reshape(motion[:chosen], rng), motion[chosen:]])


def numpy_source(rng: torch.Generator) -> np.random.Generator:
    return np.random.default_rng(int(torch.randint(2**62, (), generator=rng)))
