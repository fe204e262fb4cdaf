"""Draws training batches of pairs from clips of one or two people."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.training.augment import Augmenter
from pose_forecast_node.training.config import Mix
from pose_forecast_node.training.draws import CPU, LEAD_IN, normal, shuffled, uniform
from pose_forecast_node.training.occlusion import Occluder
from pose_forecast_node.training.strides import curved, walks_on
from pose_forecast_node.training.windows import WindowPool

FAR = 20.0  # metres between two solo clips that must not see each other
TALKING = (0.7, 1.5)  # metres at which people stand to talk or pass things
COLLISION = 0.5  # metres between pelvises


class Batch(NamedTuple):
    """Pairs of people, in metres."""

    history: Tensor
    """(pairs, T, 2, J, 4): positions, and the seconds for which each has been unseen."""
    truth: Tensor
    """(pairs, 25, 2, J, 3), NaN where the recording lacks the joint."""

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        return cls(*(torch.cat(parts) for parts in zip(*batches, strict=True)))


class Sampler:
    """Clips are (frames, 1 or 2, J, 3), and at least one must hold a whole window.

    `weights` says how often each clip's frames are drawn. Generators must be on `device`.
    """

    def __init__(
        self,
        clips: Sequence[Floats],
        skeleton: Skeleton,
        history: int,
        mix: Mix,
        seed: int,
        *,
        weights: Sequence[float] | None = None,
        centred: bool = True,
        device: torch.device = CPU,
    ) -> None:
        frames = history + HORIZON
        self._history, self._mix, self._centred, self.device = history, mix, centred, device
        self._augmenter = Augmenter(skeleton, history, frames, seed, device)
        self._occluder = Occluder(skeleton, history, seed, device)
        self._pelvis, self._leftward, self._twins, self._mirror = (
            torch.tensor(constant, device=device)
            for constant in (skeleton.pelvis, skeleton.leftward, skeleton.mirrored, [1.0, -1, 1, 1])
        )
        self._pools, amounts = {}, {1: 0.0, 2: 0.0}
        weighted = list(zip(clips, weights or [1.0] * len(clips), strict=True))
        if mix.walks and skeleton.legs.any():
            weighted += _made_up_walks(weighted, skeleton, mix, seed)
        for people in amounts:
            if group := [(c, w) for c, w in weighted if c.shape[1] == people and len(c) >= frames]:
                usable, chances = zip(*group, strict=True)
                self._pools[people] = WindowPool(usable, skeleton, frames, mix, chances, device)
                amounts[people] = sum(len(clip) * weight for clip, weight in group)
        self._pair_share = max(mix.pairs, amounts[2] / sum(amounts.values()))

    def draw(self, count: int, rng: torch.Generator) -> Batch:
        real = math.ceil(count * self._pair_share)
        parts = [self._pools[2].draw(real, rng)] if 2 in self._pools else []
        if left := count - sum(map(len, parts)):
            parts.append(self._made_up_pairs(left, rng))
        pairs = torch.cat(parts)
        flip = uniform(rng, count, 1, 1, 1, 1) < self._mix.mirrored
        people = torch.where(flip, pairs[..., self._twins, :] * self._mirror, pairs).flatten(0, 1)
        size = 1 + self._mix.size_spread * (2 * uniform(rng, count, 1).expand(-1, 2) - 1)
        missing = people[:, LEAD_IN:, :, 3].abs() > 1e-3
        motion = self._varied(people[..., :3] * size.reshape(-1, 1, 1, 1), rng)

        now = LEAD_IN + self._history
        chosen = shuffled(len(motion), rng)[: round(self._mix.hidden * len(motion))]
        history = self._occluder.hide(
            motion[:, :now], missing[:, : self._history].any(1), chosen, rng
        )
        truth = torch.where(missing[:, self._history :, :, None], torch.nan, motion[:, now:])
        history, truth = (torch.unflatten(x, 0, (-1, 2)).transpose(1, 2) for x in (history, truth))
        if self._centred:  # as Forecaster does, which matters to the paper's network
            origin = history[:, -1:, :1, :1, :3]
            history, truth = history - torch.nn.functional.pad(origin, (0, 1)), truth - origin
        return Batch(history.contiguous(), truth.contiguous())

    def _varied(self, people: Tensor, rng: torch.Generator) -> Tensor:
        mix, augmenter = self._mix, self._augmenter

        def share(order: Tensor, amount: float) -> Tensor:
            return order[: round(amount * len(order))]

        if len(some := share(shuffled(len(people), rng), mix.spliced)):
            people[some] = augmenter.splice(people[some], rng)
        if len(some := share(shuffled(len(people), rng), mix.damped)):
            people[some] = augmenter.damp(people[some], rng)
        # One order serves both shares, so that tracked people are reshaped too.
        order = shuffled(len(people), rng)
        if len(some := share(order, mix.reshaped)):
            people[some] = augmenter.reshape(augmenter.narrow(people[some]), rng)
        if len(some := share(order, mix.tracked)):
            people[some] = augmenter.track(people[some], mix.noise, rng)
        return people

    def _made_up_pairs(self, count: int, rng: torch.Generator) -> Tensor:
        """Solo clips, two by two: meeting face to face, passing by, or far apart."""
        people = self._pools[1].draw(2 * count, rng)[:, 0]
        anchors = people[:, LEAD_IN + self._history - 1, :, :3]
        angles = 2 * math.pi * uniform(rng, len(people))
        near = uniform(rng, count) < self._mix.strangers
        apart = torch.where(near, 0.6 + 4.4 * uniform(rng, count) ** 2, FAR)
        # Real pairs mostly dance, face to face. Others who stand so do not start to.
        meeting = round(count * self._mix.meetings)
        left = self._leftward @ anchors[: 2 * meeting]
        angles[: 2 * meeting] = torch.atan2(left[:, 0], left[:, 1]) + 0.5 * normal(rng, len(left))
        angles[1 : 2 * meeting : 2] += math.pi
        apart[:meeting] = TALKING[0] + (TALKING[1] - TALKING[0]) * uniform(rng, meeting)

        x, y, z = (people[..., :3] - (self._pelvis @ anchors)[:, None, None]).unbind(-1)
        cos, sin = angles.cos()[:, None, None], angles.sin()[:, None, None]
        turned = torch.stack([x * cos - y * sin, x * sin + y * cos, z, people[..., 3]], -1)
        pairs = turned.reshape(count, 2, *people.shape[1:])
        gaps = self._pelvis @ (pairs[:, 1] - pairs[:, 0])[:, LEAD_IN:]
        gaps = torch.hypot(gaps[..., 0] + apart[:, None], gaps[..., 1])
        # People do not walk through each other.
        pairs[:, 1, ..., 0] += torch.where(gaps.amin(1) < COLLISION, FAR, apart)[:, None, None]
        pairs[:, 1, ..., 2] += 0.1 * normal(rng, count, 1, 1)
        return pairs


def _made_up_walks(
    weighted: Sequence[tuple[Floats, float]], skeleton: Skeleton, mix: Mix, seed: int
) -> Iterator[tuple[Floats, float]]:
    rng = np.random.default_rng(seed)
    for clip, weight in [solo for solo in weighted if solo[0].shape[1] == 1]:
        for walk, share in walks_on(clip, skeleton, mix.steady):
            bent = rng.random() < mix.curves
            shown = curved(walk, skeleton, rng.uniform(-1, 1)) if bent else walk
            yield shown, weight * mix.walks * share
