"""Draws training batches of pairs from clips of one or two people."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from torch import Tensor

from pose_forecast_node.arrays import Floats
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.training.augment import LEAD_IN, Augmenter
from pose_forecast_node.training.config import Mix

FAR = 20.0  # metres between two solo clips that must not see each other


class WindowPool:
    """Every window of some clips that hold the same number of people."""

    def __init__(self, clips: Sequence[Floats], skeleton: Skeleton, frames: int, mix: Mix) -> None:
        pieces = [_at_speed(clip, speed) for clip in clips for speed in mix.speeds]
        # Repeating the first frame gives the lead-in something to read at a clip's start.
        pieces = [np.concatenate([p[[0] * LEAD_IN], p]) for p in pieces if len(p) >= frames]
        self._span = torch.arange(LEAD_IN + frames)
        self._motion = torch.tensor(np.concatenate(pieces))
        fits = np.concatenate([np.arange(len(p)) <= len(p) - len(self._span) for p in pieces])
        self._starts = torch.tensor(np.flatnonzero(fits))
        spine = torch.tensor(skeleton.spine) @ self._motion
        upright = (spine[..., 2] > 0.6 * spine.norm(dim=-1)).all(1)[self._starts + frames // 2]
        self._cumulative = torch.where(upright, 1.0, mix.stunts).double().cumsum(0)

    def draw(self, count: int, rng: torch.Generator) -> Tensor:
        """(count, people, LEAD_IN + frames, J, 3)."""
        picks = torch.rand(count, generator=rng, dtype=torch.float64) * self._cumulative[-1]
        starts = self._starts[torch.searchsorted(self._cumulative, picks)]
        return self._motion[starts[:, None] + self._span].transpose(1, 2)


class Sampler:
    """Clips are (frames, 1 or 2, J, 3), and at least one must hold a whole window."""

    def __init__(
        self,
        clips: Sequence[Floats],
        skeleton: Skeleton,
        history: int,
        mix: Mix,
        seed: int,
        *,
        centred: bool = True,
    ) -> None:
        frames = history + HORIZON
        self._skeleton, self._history, self._mix = skeleton, history, mix
        self._centred = centred
        self._augmenter = Augmenter(skeleton, history, frames, seed)
        self._pools = {
            people: WindowPool(group, skeleton, frames, mix)
            for people in (1, 2)
            if (group := [c for c in clips if c.shape[1] == people and len(c) >= frames])
        }

    def draw(self, count: int, rng: torch.Generator) -> Tensor:
        """(count, frames, 2, J, 3)."""
        real = math.ceil(count * self._mix.pairs) if 1 in self._pools else count
        parts = [self._pools[2].draw(real, rng)] if 2 in self._pools else []
        if 1 in self._pools:
            parts.append(self._strangers(count - sum(map(len, parts)), rng))
        people = self._mirror_and_resize(torch.cat(parts), rng).flatten(0, 1)

        # One draw serves both shares, so that tracked people are reshaped too.
        chance = torch.rand(len(people), generator=rng)
        reshaped, tracked = chance < self._mix.reshaped, chance < self._mix.tracked
        if reshaped.any():
            people[reshaped] = self._augmenter.reshape(people[reshaped], rng)
        if tracked.any():
            people[tracked, LEAD_IN:] = self._augmenter.track(people[tracked], rng)
        pairs = people[:, LEAD_IN:].unflatten(0, (-1, 2)).transpose(1, 2)
        # Forecaster moves each pair to this origin, which matters to the paper's network.
        return pairs - pairs[:, self._history - 1, None, :1, :1] if self._centred else pairs

    def _strangers(self, count: int, rng: torch.Generator) -> Tensor:
        people = self._pools[1].draw(2 * count, rng)[:, 0]
        angle = 2 * math.pi * torch.rand(2 * count, generator=rng)
        cos, sin, zero = angle.cos(), angle.sin(), torch.zeros(2 * count)
        yaw = torch.stack([cos, sin, zero, -sin, cos, zero, zero, zero, zero + 1], 1)
        middle = torch.tensor(self._skeleton.pelvis) @ people[:, people.shape[1] // 3]
        centred = (people - middle[:, None, None]).flatten(1, 2)
        pairs = (centred @ yaw.reshape(-1, 3, 3)).reshape(count, 2, *people.shape[1:])
        near = torch.rand(count, generator=rng) < self._mix.strangers
        apart = torch.where(near, 0.7 + 4 * torch.rand(count, generator=rng), FAR)
        offset = torch.stack([apart, zero[:count], 0.1 * torch.randn(count, generator=rng)], 1)
        pairs[:, 1] += offset[:, None, None]
        return pairs

    def _mirror_and_resize(self, pairs: Tensor, rng: torch.Generator) -> Tensor:
        flip = torch.rand(len(pairs), generator=rng) < self._mix.mirrored
        pairs[flip] = pairs[flip][..., self._skeleton.mirrored, :] * torch.tensor([1.0, -1, 1])
        spread = 2 * torch.rand(len(pairs), 1, 1, 1, 1, generator=rng) - 1
        return pairs * (1 + self._mix.size_spread * spread)


def _at_speed(clip: Floats, speed: float) -> Floats:
    frames = np.arange(len(clip))
    if speed != 1 and len(clip) > 1:
        clip = CubicSpline(frames, clip)(np.arange(0, frames[-1], speed))
    return clip.astype(np.float32)
