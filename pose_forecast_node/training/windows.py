"""Every training window of some clips, ready to be drawn at random."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.ndimage import binary_opening
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training.config import Mix
from pose_forecast_node.training.draws import CPU, LEAD_IN, pick, uniform

FAST_SPEED = 1.5  # m/s
BRIDGED = 5  # frames; a gap no longer than this is interpolated, and counts as measured
# Catmull-Rom: the powers of a fraction to the weights of the four frames around it.
CUBIC = [[0, 1, 0, 0], [-0.5, 0, 0.5, 0], [1, -2.5, 2, -0.5], [-0.5, 1.5, -1.5, 0.5]]


class WindowPool:
    """Clips (frames, people, J, 3), all of as many people, and NaN where a joint is missing.

    A window is (people, LEAD_IN + frames, J, 4). Its last channel is not 0 where the joint was
    missing, and the position is then a guess.
    """

    def __init__(
        self,
        clips: Sequence[Floats],
        skeleton: Skeleton,
        frames: int,
        mix: Mix,
        weights: Sequence[float] | None = None,
        device: torch.device = CPU,
    ) -> None:
        anatomy, lengths = Anatomy(skeleton), np.array([len(clip) for clip in clips])
        motion = np.concatenate([_filled(clip, anatomy) for clip in clips], dtype=np.float32)
        offsets, counts = np.cumsum(lengths) - lengths, np.maximum(lengths - frames + 1, 0)
        before = np.concatenate([np.arange(count) for count in counts])
        starts = np.repeat(offsets, counts) + before
        after = np.repeat(lengths, counts) - 1 - before

        spine, pelvis = skeleton.spine @ motion[..., :3], skeleton.pelvis @ motion[:, 0, :, :3]
        upright = (spine[..., 2] > 0.6 * norm(spine))[starts + frames // 2].all(1)
        early = max(frames // 4, 1)  # judged by what follows, it would bias the forecast
        fast = norm(pelvis[starts + early] - pelvis[starts]) * FPS / early > FAST_SPEED
        chance = np.repeat(np.ones(len(clips)) if weights is None else weights, counts)
        chance = chance * np.where(upright, np.where(fast, mix.fast, 1), mix.stunts)

        def held(values: object) -> Tensor:
            return torch.as_tensor(values, device=device)

        self._motion, self._cumulative = held(motion), held(chance.cumsum())
        self._places = held(np.column_stack([starts, before, after]))
        self._speeds, self._cubic = held(mix.speeds).float(), held(CUBIC)
        self._ticks, self._taps = held(range(-LEAD_IN, frames)), held(range(4))
        self._frames = frames

    def draw(self, count: int, rng: torch.Generator) -> Tensor:
        """Each at a speed of its own. Before a clip starts, its first frame is held."""
        at = uniform(rng, count, dtype=torch.float64) * self._cumulative[-1]
        picks = torch.searchsorted(self._cumulative, at, right=True)
        start, before, after = self._places[picks, :, None, None].unbind(1)
        speed = pick(self._speeds, len(picks), rng)[:, None, None]
        times = self._ticks[:, None] * torch.minimum(speed, after / max(self._frames - 1, 1))
        whole = times.floor()
        rows = start + (whole.long() + self._taps - 1).clamp(-before, after)
        weights = (times - whole) ** self._taps @ self._cubic
        poses = torch.nn.functional.embedding_bag(
            rows.flatten(0, 1),
            self._motion.flatten(1),
            mode="sum",
            per_sample_weights=weights.flatten(0, 1),
        )
        return poses.reshape(*rows.shape[:2], *self._motion.shape[1:]).transpose(1, 2)


def _filled(clip: Floats, anatomy: Anatomy) -> Floats:
    """(frames, people, J, 4): whole bodies, and 1 in the last channel where a joint is a guess."""
    missing = np.isnan(clip[..., 0])
    if missing.any():
        clip, frames = clip.copy(), np.arange(len(clip))
        brief = missing & ~binary_opening(missing, np.ones((BRIDGED + 1, 1, 1)))
        for person, joint in np.argwhere(brief.any(0) & ~missing.all(0)):
            path, seen, gap = (
                clip[:, person, joint],
                ~missing[:, person, joint],
                brief[:, person, joint],
            )
            path[gap] = np.transpose(
                [np.interp(frames[gap], frames[seen], x) for x in path[seen].T]
            )
        missing = np.isnan(clip[..., 0])
        clip = anatomy.completed(clip.reshape(-1, *clip.shape[2:]), None).reshape(clip.shape)
    return np.concatenate([clip, missing[..., None]], -1)
