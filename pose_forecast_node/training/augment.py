"""Turns motion capture of one body into many bodies, seen by imperfect trackers."""

from functools import cached_property

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import interpolation_weights

VARIANTS = 2048  # bodies, filters and noise are drawn once; drawing per batch would dominate a step
LEAD_IN = 4  # frames before a window, for a tracker's filter to settle on


class Augmenter:
    """Works on (people, LEAD_IN + frames, J, 3), and returns it without the lead-in."""

    def __init__(self, skeleton: Skeleton, history: int, frames: int, seed: int) -> None:
        self._skeleton = skeleton
        self._history, self._frames, self._seed = history, frames, seed

    @cached_property
    def _bodies(self) -> Tensor:
        rng = np.random.default_rng([self._seed, 0])
        return _bank([_body(self._skeleton, rng) for _ in range(VARIANTS)])

    @cached_property
    def _trackers(self) -> tuple[Tensor, Tensor, Tensor]:
        """Filters, noise and tilts."""
        rng = np.random.default_rng([self._seed, 1])
        filters = [_tracker_filter(self._history, self._frames, rng) for _ in range(VARIANTS)]
        tilts = Rotation.from_rotvec(rng.normal(0, 0.03, (VARIANTS, 3))).as_matrix()
        return _bank(filters), _tracker_noise(self._skeleton, self._frames, rng), _bank(list(tilts))

    def reshape(self, motion: Tensor, rng: torch.Generator) -> Tensor:
        """Other proportions, and joints that sit elsewhere, such as a head at the nose."""
        skeleton = self._skeleton
        left, spine = (torch.tensor(w) @ motion for w in (skeleton.leftward, skeleton.spine))
        forward = torch.nn.functional.normalize(torch.linalg.cross(left, spine), dim=-1)
        basis = torch.cat([motion, forward[:, :, None]], 2).transpose(1, 2)
        reshaped = _draw(self._bodies, len(motion), rng) @ basis.flatten(2)
        return torch.unflatten(reshaped, 2, (-1, 3)).transpose(1, 2)

    def track(self, motion: Tensor, loudness: float, rng: torch.Generator) -> Tensor:
        """Lag, uneven timing, jitter, drift, a tilted camera, and hidden or invented legs."""
        count, (filters, noises, tilts) = len(motion), self._trackers
        motion = self._invent_legs(motion, rng)
        filtered = torch.unflatten(_draw(filters, count, rng) @ motion.flatten(2), 2, (-1, 3))
        noise = loudness * (_draw(noises, count, rng) + _draw(noises, count, rng))
        noisy: Tensor = filtered + noise * 4 ** (
            2 * torch.rand(count, 1, 1, 1, generator=rng) - 1.2
        )
        centre = noisy[:, :1, :1]
        tilted = (noisy - centre).flatten(1, 2) @ _draw(tilts, count, rng)
        return tilted.reshape(noisy.shape) + centre

    def _invent_legs(self, motion: Tensor, rng: torch.Generator) -> Tensor:
        """For one person in four, legs that partly or wholly hang below the hips."""
        vectors, carries = (
            torch.tensor(m) for m in (self._skeleton.limb_vectors, self._skeleton.limb_carries)
        )
        carries = carries * torch.tensor(self._skeleton.legs)[:, None]
        chosen = torch.rand(len(motion), generator=rng) < 0.25
        limbs = vectors @ motion[chosen]
        hanging = limbs.norm(dim=-1, keepdim=True) * torch.tensor([0.0, 0, -1])
        share = (0.4 + torch.rand(len(limbs), 1, 1, 1, generator=rng)).clamp(max=1)
        motion = motion.clone()
        motion[chosen] += carries @ ((hanging - limbs) * share)
        return motion


def _bank(variants: list[Floats]) -> Tensor:
    return torch.tensor(np.array(variants), dtype=torch.float32)


def _draw(bank: Tensor, count: int, rng: torch.Generator) -> Tensor:
    return bank[torch.randint(len(bank), (count,), generator=rng)]


def _body(skeleton: Skeleton, rng: np.random.Generator) -> Floats:
    """(J, J + 1): new joints from the old ones and the torso's forward direction."""
    joints = len(skeleton)
    parts = ("shoulder", "hip")
    body = np.eye(joints)
    for part, widest in zip(parts, (0.9, 0.5), strict=True):
        left, right = f"left_{part}", f"right_{part}"
        outward = (skeleton.mean_of(left) - skeleton.mean_of(right)) / 2
        sides = skeleton.beyond(left) - skeleton.beyond(right)
        body += rng.uniform(-0.1, widest) * np.outer(sides, outward)
    upper = 1 - skeleton.beyond("left_hip", "right_hip")
    body += rng.uniform(-0.1, 0.2) * np.outer(upper, skeleton.spine)
    growth = rng.uniform(-0.22, 0.2, joints)
    growth = growth[np.minimum(np.arange(joints), skeleton.mirrored)] + rng.normal(0, 0.02, joints)
    children = skeleton.indices(*(child for _, child in skeleton.limbs))
    body += skeleton.limb_carries @ (growth[children, None] * skeleton.limb_vectors)
    ahead = (
        rng.normal(0, 0.012, joints)
        + upper * rng.normal(0, 0.03)
        + skeleton.legs * rng.normal(0, 0.03)
    )
    if "head" in skeleton.joints:
        head = skeleton.joints.index("head")
        ahead[head] += rng.uniform(0, 0.14)
        body[head] += rng.uniform(-0.2, 0.1) * skeleton.spine
    return np.column_stack([body, ahead])


def _tracker_filter(history: int, frames: int, rng: np.random.Generator) -> Floats:
    """(frames, LEAD_IN + frames): what a tracker's timing and smoothing make of true motion."""
    times = np.arange(LEAD_IN + frames, dtype=float)
    period = 25 / rng.choice([5, 10, 15, 25, 30, 60], p=[0.04, 0.05, 0.13, 0.2, 0.48, 0.1])
    # Live, the history ends on a camera frame. A recording resampled beforehand has any phase.
    phase = rng.uniform(0, period) if period < 1 and rng.random() < 0.6 else 0
    ticks = np.arange(-len(times) // period, len(times) // period + 1)
    kept = (rng.random(len(ticks)) >= rng.choice([0, 0.1], p=[0.7, 0.3])) | (ticks == 0)
    stamps = LEAD_IN + history - 1 + phase + period * ticks[kept]
    exposures = stamps + rng.normal(0, rng.choice([0, 0.1, 0.25]), len(stamps))
    samples = interpolation_weights(exposures, times)
    memory = (rng.uniform(0, 0.65) * (rng.random() < 0.7)) ** max(period, 1)
    for index in range(1, len(samples)):
        samples[index] += memory * (samples[index - 1] - samples[index])
    return interpolation_weights(times[LEAD_IN:], stamps) @ samples


def _tracker_noise(skeleton: Skeleton, frames: int, rng: np.random.Generator) -> Tensor:
    """(variants, frames, J, 3): jitter, wander and rare jumps, of joints and of the whole body."""
    count, joints = 4 * VARIANTS, len(skeleton)
    lags = np.subtract.outer(np.arange(frames), np.arange(-12, frames + 12))

    def smooth(span: float, columns: int) -> Floats:
        kernel = np.exp(-0.5 * (lags / span) ** 2)
        kernel /= np.linalg.norm(kernel, axis=1, keepdims=True)
        white = rng.standard_normal((count, lags.shape[1], columns * 3), np.float32)
        size = rng.exponential(1, (count, 1, 1, 1)).astype(np.float32)
        return size * (kernel.astype(np.float32) @ white).reshape(count, frames, columns, 3)

    # Trackers are surest of the torso and least sure of hands and feet.
    looseness = 0.6 + 0.5 * skeleton.limb_carries.sum(1, keepdims=True)
    noise = sum(
        own * looseness * smooth(span, joints) + shared * smooth(span, 1)
        for span, own, shared in ((0.3, 0.0015, 0.0007), (1.2, 0.003, 0.003), (4, 0.007, 0.007))
    )
    jumps = rng.random((count, frames, joints, 1)) < 0.0007 * looseness
    jumps = jumps * rng.normal(0, 0.04, (count, frames, joints, 3))
    # A tracker that is unsure of a limb changes its mind, over a few frames. Most of all for legs.
    carries = skeleton.limb_carries
    unsure = (
        rng.exponential(0.0025, (count, 1, 1, 1)) * (1 + (skeleton.legs @ carries > 0))[:, None]
    )
    events = rng.random((count, frames, carries.shape[1], 1)) < unsure
    shifts = (events * rng.normal(0, 0.06, (*events.shape[:3], 3))).cumsum(1)
    refits = carries @ uniform_filter1d(shifts, 3, axis=1, mode="nearest")
    return torch.tensor(noise + jumps.cumsum(1) + refits, dtype=torch.float32)
