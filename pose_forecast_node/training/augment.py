"""Turns a few recorded bodies into many, seen by imperfect trackers."""

from functools import cached_property, lru_cache

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from scipy.signal import savgol_filter
from scipy.spatial.transform import Rotation
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import interpolation_weights
from pose_forecast_node.training.draws import CPU, LEAD_IN, pick, uniform

VARIANTS = 2048  # bodies, filters and noise are drawn once; drawing per batch would dominate a step
NARROW_SHOULDERS = 0.25  # metres
SWAPPED = 0.15  # share of tracked people whose left and right are exchanged


class Augmenter:
    """Works on (people, LEAD_IN + frames, J, 3)."""

    def __init__(
        self, skeleton: Skeleton, history: int, frames: int, seed: int, device: torch.device = CPU
    ) -> None:
        self._skeleton, self._device = skeleton, device
        self._history, self._frames, self._seed = history, frames, seed
        self._leftward, self._spine = self._held(skeleton.leftward), self._held(skeleton.spine)
        self._vectors = self._held(skeleton.limb_vectors)
        self._legs = self._held(skeleton.limb_carries * skeleton.legs[:, None])
        self._arms = self._held(skeleton.limb_carries) - self._legs
        self._down = self._held([0, 0, -1])
        self._twins = torch.tensor(skeleton.mirrored, device=device)
        left, right = "left_shoulder", "right_shoulder"
        self._shoulders = self._held(skeleton.mean_of(left) - skeleton.mean_of(right))
        self._sides = self._held(skeleton.beyond(left) - skeleton.beyond(right))

    def _held(self, values: object) -> Tensor:
        return torch.as_tensor(np.asarray(values, np.float32), device=self._device)

    @cached_property
    def _bodies(self) -> Tensor:
        return self._held(_body_bank(self._skeleton, self._seed))

    @cached_property
    def _trackers(self) -> list[Tensor]:
        banks = _tracker_banks(self._skeleton, self._history, LEAD_IN + self._frames, self._seed)
        return [self._held(bank) for bank in banks]

    def splice(self, motion: Tensor, rng: torch.Generator) -> Tensor:
        """Each person takes the arms of the one before, as if walking and working at once."""
        left = self._leftward @ motion
        yaw = torch.atan2(left[..., 1], left[..., 0])[..., None]
        limbs, turn = self._vectors @ motion, yaw - yaw.roll(1, 0)
        (x, y, z), cos, sin = limbs.roll(1, 0).unbind(-1), turn.cos(), turn.sin()
        borrowed = torch.stack([x * cos - y * sin, x * sin + y * cos, z], -1)
        return motion + self._arms @ (borrowed - limbs)

    def damp(self, motion: Tensor, rng: torch.Generator) -> Tensor:
        """Smaller movements. Actors make large ones, and people at a bench do not."""
        anchor = motion[:, LEAD_IN, None]
        return anchor + (motion - anchor) * (0.1 + 0.6 * uniform(rng, len(motion), 1, 1, 1))

    def narrow(self, motion: Tensor) -> Tensor:
        """Shoulders no wider than motion capture's, so that `reshape` cannot make them absurd."""
        across = self._shoulders @ motion
        excess: Tensor = (1 - NARROW_SHOULDERS / across.norm(dim=-1).mean(1)).clamp(min=0)
        return motion - self._sides[:, None] * (across * excess[:, None, None] / 2)[:, :, None]

    def reshape(self, motion: Tensor, rng: torch.Generator) -> Tensor:
        """Other proportions, and joints that sit elsewhere, such as a head at the nose."""
        left, spine = self._leftward @ motion, self._spine @ motion
        forward = torch.nn.functional.normalize(torch.linalg.cross(left, spine), dim=-1)
        basis = torch.cat([motion, forward[:, :, None]], 2).transpose(1, 2)
        reshaped = pick(self._bodies, len(motion), rng) @ basis.flatten(2)
        return torch.unflatten(reshaped, 2, (-1, 3)).transpose(1, 2)

    def track(self, motion: Tensor, loudness: float, rng: torch.Generator) -> Tensor:
        """Lag, uneven timing, jitter, drift, a tilted camera, swapped sides and invented legs."""
        count, (filters, noises, tilts, high_pass) = len(motion), self._trackers
        # Half of them also get another person's jitter, which is real if that was a real track.
        borrowed = (high_pass @ motion.flatten(2)).roll(1, 0).reshape(motion.shape)
        borrowed = borrowed * (uniform(rng, count, 1, 1, 1) < 0.5)
        # A tracker often takes someone seen from behind to be facing it.
        swapped = uniform(rng, count, 1, 1, 1) < SWAPPED
        motion = self._invent_legs(torch.where(swapped, motion[:, :, self._twins], motion), rng)
        filtered = (pick(filters, count, rng) @ motion.flatten(2)).reshape(motion.shape)
        noise = pick(noises, count, rng) + pick(noises, count, rng)
        noise = noise * torch.exp2(4 * uniform(rng, count, 1, 1, 1) - 2.4)
        noisy = filtered + loudness * (noise + borrowed)
        centre = noisy[:, LEAD_IN, None, :1]
        tilted = (noisy - centre).flatten(1, 2) @ pick(tilts, count, rng)
        return tilted.reshape(noisy.shape) + centre

    def _invent_legs(self, motion: Tensor, rng: torch.Generator) -> Tensor:
        """For one person in four, legs that partly or wholly hang below the hips."""
        chosen, share = uniform(rng, 2, len(motion), 1, 1, 1).unbind()
        limbs = torch.einsum("lj,ptjc->ptlc", self._vectors, motion)  # `@` is slow for so many
        hanging = limbs.norm(dim=-1, keepdim=True) * self._down
        change = torch.einsum("jl,ptlc->ptjc", self._legs, hanging - limbs)
        return motion + change * ((0.4 + share).clamp(max=1) * (chosen < 0.25))


@lru_cache(maxsize=2)
def _body_bank(skeleton: Skeleton, seed: int) -> Floats:
    rng = np.random.default_rng([seed, 0])
    return np.array([_body(skeleton, rng) for _ in range(VARIANTS)], np.float32)


@lru_cache(maxsize=2)
def _tracker_banks(skeleton: Skeleton, history: int, frames: int, seed: int) -> list[Floats]:
    """Filters, noise, tilts, and the matrix that leaves only jitter."""
    rng = np.random.default_rng([seed, 1])
    filters = np.array([_tracker_filter(history, frames, rng) for _ in range(VARIANTS)])
    tilts = Rotation.from_rotvec(rng.normal(0, 0.03, (VARIANTS, 3))).as_matrix()
    high_pass = np.eye(frames) - savgol_filter(np.eye(frames), 7, 3, axis=0)
    return [filters, _tracker_noise(skeleton, frames, rng), tilts, high_pass]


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
    """(frames, frames): what a tracker's timing and smoothing make of true motion."""
    times = np.arange(frames, dtype=float)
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
    resampled: Floats = interpolation_weights(times, stamps) @ samples
    return resampled


def _tracker_noise(skeleton: Skeleton, frames: int, rng: np.random.Generator) -> Floats:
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
    jumping = rng.random((count, frames, joints, 1)) < 0.0007 * looseness
    jumps = jumping * rng.normal(0, 0.04, (count, frames, joints, 3))
    # A tracker that is unsure of a limb changes its mind, over a few frames. Most of all for legs.
    carries = skeleton.limb_carries
    unsure = (
        rng.exponential(0.0025, (count, 1, 1, 1)) * (1 + (skeleton.legs @ carries > 0))[:, None]
    )
    events = rng.random((count, frames, carries.shape[1], 1)) < unsure
    shifts = (events * rng.normal(0, 0.06, (*events.shape[:3], 3))).cumsum(1)
    refits = carries @ uniform_filter1d(shifts, 3, axis=1, mode="nearest")
    return np.asarray(noise + jumps.cumsum(1) + refits, np.float32)
