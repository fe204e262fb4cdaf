"""Hides joints and people, and fills the gaps as the node's tracker would."""

import math

import numpy as np
import torch
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.training.draws import LEAD_IN, pick, uniform

PATTERNS = 4096
NEVER = 1e4  # frames
# Seconds, as in the tracker: a hidden limb's swing dies away, and it eases into the rest pose.
SWING, RELAX_AFTER, RELAX = 0.08, 0.25, 0.4


class Occluder:
    """Works on (people, LEAD_IN + history, J, 3), the motion up to the present, in metres."""

    def __init__(self, skeleton: Skeleton, history: int, seed: int, device: torch.device) -> None:
        def held(values: object) -> Tensor:
            return torch.as_tensor(values, device=device)

        self._skeleton, self._seed, self._history = skeleton, seed, history
        self._patterns: Tensor | None = None
        joints = np.arange(len(skeleton))
        parent, child = joints.copy(), joints.copy()
        for near, far in (skeleton.indices(*limb) for limb in skeleton.limbs):
            parent[far], child[near] = near, far
        self._parent, self._child = held(parent), held(child)
        self._on_limb = held(parent != joints)[:, None]
        self._mid_limb = held((parent != joints) & (child != joints))[:, None]
        self._depth = int(skeleton.limb_carries.sum(1).max())
        self._rest = held(skeleton.rest_pose).float()
        self._pelvis, self._leftward = held(skeleton.pelvis[None]), held(skeleton.leftward[None])
        self._frames = held(range(LEAD_IN + history))[:, None, None]

    def hide(self, motion: Tensor, missing: Tensor, chosen: Tensor, rng: torch.Generator) -> Tensor:
        """(people, history, J, 4): positions, and the seconds for which each has been unseen.

        The people at the indices `chosen` get made-up gaps. `missing` (people, J) joints have
        never been seen.
        """
        pattern = motion.new_full((*missing.shape, 3), NEVER)
        if len(chosen):
            pattern[chosen] = pick(self._bank(), len(chosen), rng)
        pattern[..., 0].masked_fill_(missing, -NEVER)
        pattern[..., 1].masked_fill_(missing, NEVER)
        if motion.is_cuda:  # a CUDA graph cannot skip the people who have no gap
            return self._tracked(motion, pattern, rng)
        some = (pattern < NEVER).flatten(1).any(1)
        history = torch.nn.functional.pad(motion[:, LEAD_IN:], (0, 1))
        history[some] = self._tracked(motion[some], pattern[some], rng)
        return history

    def _tracked(self, motion: Tensor, pattern: Tensor, rng: torch.Generator) -> Tensor:
        lost, back, newness = pattern[:, None, :, :, None].unbind(3)
        came = (len(self._frames) - newness).clamp(min=0)
        lost = torch.where(lost < came, -NEVER * (came > 0) + lost, lost)

        hidden = (self._frames > lost) & (self._frames < back)
        unseen = ((self._frames - lost) / FPS).clamp(min=0)
        guess = self._guess(motion, hidden, lost, unseen)
        # When a joint comes back, the tracker bends its guesses to meet it.
        error = _at(motion - guess, back) * (back < len(self._frames))
        guess = guess + error * (self._frames - lost) / (back - lost).clamp(min=1)
        filled = torch.where(hidden, guess, motion)
        absent = self._frames < came
        # A camera's frames fall between ours.
        early, stretch = uniform(rng, 2, len(motion), 1, 1, 1)
        first = torch.lerp(_at(filled, came), _at(filled, came - 1), (1.6 * early - 0.6).relu())
        filled = torch.where(absent, first, filled)
        unseen = torch.where(absent, 1, (unseen + (stretch - 0.6) / FPS).clamp(max=1) * hidden)
        return torch.cat([filled, unseen], -1)[:, LEAD_IN:]

    def _guess(self, motion: Tensor, hidden: Tensor, lost: Tensor, unseen: Tensor) -> Tensor:
        """Each joint as it would be guessed, had it been unseen since the frame `lost`."""
        body = (self._pelvis @ motion).expand_as(motion)
        last, body_last = _at(motion, lost), _at(body, lost)
        velocity = (last - _at(motion, lost - 2)) * FPS / 2
        body_velocity = (body_last - _at(body, lost - 2)) * FPS / 2
        in_view = (~hidden).any(2, keepdim=True)
        elapsed = torch.minimum(unseen, self._frames / FPS)
        carried = torch.where(in_view, body - body_last, body_velocity * elapsed)
        guess = last + carried - (velocity - body_velocity) * SWING * torch.expm1(-unseen / SWING)
        relaxed = -torch.expm1(-(unseen - RELAX_AFTER).clamp(min=0) / RELAX) * in_view
        return guess + relaxed * (self._at_ease(motion, hidden) - guess)

    def _at_ease(self, motion: Tensor, hidden: Tensor) -> Tensor:
        """`Anatomy.completed`, for every frame at once."""
        left = self._leftward @ motion
        yaw = torch.atan2(-left[..., 0], left[..., 1])
        (x, y, z), cos, sin = self._rest.unbind(1), yaw.cos(), yaw.sin()
        rest = torch.stack([x * cos - y * sin, x * sin + y * cos, z + 0 * cos], -1)
        anchors = ~hidden * torch.where(self._on_limb, 0.01, 1.0) + 1e-9
        shift = (anchors * (motion - rest)).sum(2, keepdim=True) / anchors.sum(2, keepdim=True)
        guess = torch.where(hidden, rest + shift, motion)
        limbs = rest - rest[:, :, self._parent]
        for _ in range(self._depth):
            guess = torch.where(hidden & self._on_limb, guess[:, :, self._parent] + limbs, guess)
        between = hidden & self._mid_limb & ~hidden[:, :, self._child]
        middle = (guess[:, :, self._parent] + guess[:, :, self._child]) / 2
        return torch.where(between, middle, guess)

    def _bank(self) -> Tensor:
        if self._patterns is None:
            rng = np.random.default_rng([self._seed, 2])
            patterns = [_pattern(self._skeleton, self._history, rng) for _ in range(PATTERNS)]
            self._patterns = torch.tensor(np.array(patterns, "f4"), device=self._rest.device)
        return self._patterns


def _at(motion: Tensor, frame: Tensor) -> Tensor:
    """(people, 1, J, 3): each joint at its own frame (people, 1, J, 1), or the nearest there is."""
    return motion.gather(1, frame.clamp(0, motion.shape[1] - 1).long().expand(-1, -1, -1, 3))


def _pattern(skeleton: Skeleton, history: int, rng: np.random.Generator) -> Floats:
    """(J, 3): the last frame measured, the next one measured, and the frames since they came."""
    joints, now = len(skeleton), LEAD_IN + history - 1
    pattern = np.full((joints, 3), NEVER)

    def hide(which: Floats, longest: int, never: float) -> None:
        frames = NEVER if rng.random() < never else math.ceil(longest ** rng.random())
        back = NEVER if rng.random() < 0.7 else now - rng.integers(history - 1)
        pattern[which > 0, :2] = min(back - 1, now) - frames, back

    kind = rng.choice(["joints", "limbs", "half", "whole", "new"], p=[0.2, 0.3, 0.17, 0.11, 0.22])
    if kind == "new":
        pattern[:, 2] = math.floor((history + 0.99) ** rng.random())
        kind = rng.choice(["new", "limbs", "half"], p=[0.7, 0.15, 0.15])
    if kind == "joints":
        for joint in rng.choice(joints, rng.integers(1, joints // 2 + 1), replace=False):
            hide(np.eye(joints)[joint], 8, 0.08)
    elif kind == "limbs":
        for _ in range(rng.integers(1, 4)):
            hide(skeleton.beyond(skeleton.joints[rng.integers(joints)]), 40, 0.25)
    elif kind == "half":
        lower = skeleton.beyond("left_hip", "right_hip")
        sides = [skeleton.beyond(f"{side}_shoulder", f"{side}_hip") for side in ("left", "right")]
        arms = (skeleton.limb_carries.any(1) & (lower == 0)).astype(float)
        halves = [skeleton.legs, lower, 1 - lower, arms, arms + lower, *sides]
        hide(halves[rng.choice(7, p=[0.35, 0.2, 0.08, 0.1, 0.07, 0.1, 0.1])], 40, 0.5)
    elif kind == "whole":
        hide(np.ones(joints), 17, 0)
    return pattern
