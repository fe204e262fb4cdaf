"""Every training window of some clips, ready to be drawn at random."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.interpolate import CubicSpline
from scipy.ndimage import uniform_filter1d
from torch import Tensor

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training.augment import LEAD_IN
from pose_forecast_node.training.config import Mix

STANDING_SPEED = 0.15  # m/s
STOP_WITHIN = 2 * FPS  # frames from a window, for a stop to be what it leads to or comes from
WALKED = 0.3  # metres
WALKER_WEIGHT = 6.0  # people in motion capture mostly stay put, which would teach little of meeting


class WindowPool:
    """The clips all hold the same number of people."""

    def __init__(self, clips: Sequence[Floats], skeleton: Skeleton, frames: int, mix: Mix) -> None:
        pieces = [_at_speed(clip, speed) for clip in clips for speed in mix.speeds]
        # Repeating the first frame gives the lead-in something to read at a clip's start.
        pieces = [np.concatenate([p[[0] * LEAD_IN], p]) for p in pieces if len(p) >= frames]
        span = LEAD_IN + frames
        motion = np.concatenate(pieces)
        offsets = np.cumsum([0, *map(len, pieces)])[:-1]
        counted = list(zip(offsets, pieces, strict=True))
        starts = np.concatenate([at + np.arange(len(p) - span + 1) for at, p in counted])
        stops = np.concatenate([_stops(skeleton.pelvis @ p[:, 0], span, at) for at, p in counted])

        spine, pelvis = skeleton.spine @ motion, skeleton.pelvis @ motion[:, 0]
        upright = (spine[..., 2] > 0.6 * norm(spine))[starts + span // 2].all(1)
        walks = norm(pelvis[starts + span - 1] - pelvis[starts]) > WALKED
        self._motion, self._span = torch.tensor(motion), torch.arange(span)
        self._starts, self._stops = torch.tensor(starts), torch.tensor(np.maximum(stops, 0))
        self._any = torch.tensor(np.where(upright, 1.0, mix.stunts)).cumsum(0)
        meeting = (upright & (stops >= 0)) * np.where(walks, WALKER_WEIGHT, 1.0)
        self._meeting = torch.tensor(meeting).cumsum(0)
        self.has_stops = bool(meeting.any())

    def draw(self, count: int, rng: torch.Generator) -> Tensor:
        """(count, people, LEAD_IN + frames, J, 3)."""
        return self._windows(_pick(self._any, count, rng))

    def draw_with_stop(self, count: int, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        """Windows, and the pose (count, J, 3) in which that person stands soon after or before."""
        picks = _pick(self._meeting, count, rng)
        return self._windows(picks), self._motion[self._stops[picks], 0]

    def _windows(self, picks: Tensor) -> Tensor:
        return self._motion[self._starts[picks, None] + self._span].transpose(1, 2)


def _pick(cumulative: Tensor, count: int, rng: torch.Generator) -> Tensor:
    at = torch.rand(count, generator=rng, dtype=torch.float64) * cumulative[-1]
    return torch.searchsorted(cumulative, at, right=True)


def _stops(pelvis: Floats, span: int, offset: int) -> Ints:
    """For each window, the frame of the next stop after it, else of the last one, else -1."""
    speed = FPS * norm(uniform_filter1d(np.gradient(pelvis[:, :2], axis=0), 9, axis=0))
    standing = np.array([-(10**9), *np.flatnonzero(speed < STANDING_SPEED), 10**9])
    ends = np.arange(span - 1, len(pelvis))
    following = standing.searchsorted(ends)
    after, before = standing[following], standing[following - 1]
    left = np.where(ends - span - before < STOP_WITHIN, before + offset, -1)
    return np.where(after - ends < STOP_WITHIN, after + offset, left)


def _at_speed(clip: Floats, speed: float) -> Floats:
    frames = np.arange(len(clip))
    if speed != 1:
        clip = CubicSpline(frames, clip)(np.arange(0, frames[-1], speed))
    return clip.astype(np.float32)
