"""Draws training batches of pairs from clips of one or two people."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.training.augment import LEAD_IN, Augmenter
from pose_forecast_node.training.config import Mix
from pose_forecast_node.training.windows import WindowPool

FAR = 20.0  # metres between two solo clips that must not see each other
TALKING = (0.7, 1.5)  # metres at which people stand to talk or pass things
COLLISION = 0.5  # metres between pelvises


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
        usable = [clip for clip in clips if len(clip) >= frames]
        in_pairs = sum(len(clip) for clip in usable if clip.shape[1] == 2)
        self._pair_share = max(mix.pairs, in_pairs / sum(map(len, usable)))
        self._augmenter = Augmenter(skeleton, history, frames, seed)
        self._pools = {
            people: WindowPool(group, skeleton, frames, mix)
            for people in (1, 2)
            if (group := [c for c in usable if c.shape[1] == people])
        }

    def draw(self, count: int, rng: torch.Generator) -> Tensor:
        """(count, frames, 2, J, 3)."""
        real = math.ceil(count * self._pair_share)
        parts = [self._pools[2].draw(real, rng)] if 2 in self._pools else []
        if left := count - sum(map(len, parts)):
            parts.append(self._made_up_pairs(left, rng))
        people = self._mirror_and_resize(torch.cat(parts), rng).flatten(0, 1)

        # One draw serves both shares, so that tracked people are reshaped too.
        chance = torch.rand(len(people), generator=rng)
        reshaped, tracked = chance < self._mix.reshaped, chance < self._mix.tracked
        if reshaped.any():
            people[reshaped] = self._augmenter.reshape(people[reshaped], rng)
        if tracked.any():
            people[tracked, LEAD_IN:] = self._augmenter.track(people[tracked], self._mix.noise, rng)
        pairs = torch.unflatten(people[:, LEAD_IN:], 0, (-1, 2)).transpose(1, 2)
        # Forecaster moves each pair to this origin, which matters to the paper's network.
        return pairs - pairs[:, self._history - 1, None, :1, :1] if self._centred else pairs

    def _made_up_pairs(self, count: int, rng: torch.Generator) -> Tensor:
        """Solo clips, two by two: meeting face to face, passing by, or far apart."""
        pool, pelvis = self._pools[1], torch.tensor(self._skeleton.pelvis)
        meeting = round(count * self._mix.meetings) * pool.has_stops
        people = pool.draw(2 * (count - meeting), rng)[:, 0]
        anchors = people[:, people.shape[1] // 3]
        angles = 2 * math.pi * torch.rand(len(people), generator=rng)
        near = torch.rand(count - meeting, generator=rng) < self._mix.strangers
        apart = torch.where(near, 0.7 + 4 * torch.rand(len(near), generator=rng), FAR)
        if meeting:
            # There is little footage of two people, but where someone stops, another could stand.
            visitors, stops = pool.draw_with_stop(2 * meeting, rng)
            left = torch.tensor(self._skeleton.leftward) @ stops
            facing = torch.atan2(left[:, 0], left[:, 1]) + math.pi * (torch.arange(len(left)) % 2)
            angles = torch.cat([angles, facing + 0.3 * torch.randn(len(left), generator=rng)])
            people, anchors = torch.cat([people, visitors[:, 0]]), torch.cat([anchors, stops])
            apart = torch.cat([apart, torch.empty(meeting).uniform_(*TALKING, generator=rng)])

        cos, sin, zero = angles.cos(), angles.sin(), 0 * angles
        yaw = torch.stack([cos, sin, zero, -sin, cos, zero, zero, zero, zero + 1], 1)
        centred = (people - (pelvis @ anchors)[:, None, None]).flatten(1, 2)
        pairs = (centred @ yaw.reshape(-1, 3, 3)).reshape(count, 2, *people.shape[1:])
        offset = torch.stack([apart, 0 * apart, 0.1 * torch.randn(count, generator=rng)], 1)
        gaps = (pelvis @ (pairs[:, 1] - pairs[:, 0]) + offset[:, None]).norm(dim=-1)
        offset[gaps.amin(1) < COLLISION, 0] = FAR  # people do not walk through each other
        pairs[:, 1] += offset[:, None, None]
        return pairs

    def _mirror_and_resize(self, pairs: Tensor, rng: torch.Generator) -> Tensor:
        flip = torch.rand(len(pairs), generator=rng) < self._mix.mirrored
        pairs[flip] = pairs[flip][..., self._skeleton.mirrored, :] * torch.tensor([1.0, -1, 1])
        spread = 2 * torch.rand(len(pairs), 1, 1, 1, 1, generator=rng) - 1
        return pairs * (1 + self._mix.size_spread * spread)
