"""The last moments of everyone's motion, at the camera's rate, read out at the model's."""

import bisect

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.skeleton.geometry import interpolation_weights, transformed

MAX_UNSEEN = 1.0  # seconds; also stands for never
MIN_SPACING = 0.006  # seconds; faster input is thinned, which bounds the buffer


class PoseBuffer:
    """The latest poses (P, J, 3), with the seconds (P, J) since each joint was measured."""

    def __init__(self, joints: int, frames: int, fps: float) -> None:
        self._offsets = np.arange(1 - frames, 1) / fps
        self._times: list[float] = []
        self._poses: Floats = np.empty((0, 0, joints, 4))

    def append(self, time: float, poses: Floats, unseen: Floats) -> None:
        first = max(bisect.bisect(self._times, time + self._offsets[0]) - 1, 0)
        crowded = len(self._times) > 1 and self._times[-1] - self._times[-2] < MIN_SPACING
        kept = slice(first, -1 if crowded else None)
        self._times = [*self._times[kept], time]
        self._poses = np.concatenate([self._poses[kept], _joined(poses, unseen)[None]])

    def window(self) -> Floats:
        """(frames, P, J, 4): x, y, z and seconds unseen, ending on the newest poses."""
        weights = interpolation_weights(self._times[-1] + self._offsets, np.array(self._times))
        window: Floats = weights.dot(self._poses.reshape(len(self._times), -1))
        return window.reshape(len(weights), *self._poses.shape[1:])

    def regroup(self, staying: Mask, entering: Floats) -> None:
        """Keeps some people, and adds others (N, J, 3) who have held their pose all along."""
        held = np.broadcast_to(_joined(entering), (len(self._times), *entering.shape[:2], 4))
        self._poses = np.concatenate([self._poses[:, staying], held], 1)

    def hold(self, people: Mask, poses: Floats) -> None:
        """Forgets these people's past: they have held `poses` all along."""
        self._poses[:, people] = _joined(poses)

    def move(self, matrix: Floats) -> None:
        self._poses[..., :3] = transformed(self._poses[..., :3], matrix)

    def revise(self, errors: Floats, since: Floats, time: float) -> None:
        """Spreads each joint's error (P, J, 3) at `time` over the guesses made `since` (P, J).

        A joint that comes back into view then leaves a smooth path, not a jump.
        """
        ramp = 1 - (time - np.array(self._times)[:, None, None]) / (time - since)
        self._poses[..., :3] += np.maximum(ramp, 0)[..., None] * errors


def _joined(poses: Floats, unseen: Floats | float = MAX_UNSEEN) -> Floats:
    joined = np.empty((*poses.shape[:2], 4))
    joined[..., :3], joined[..., 3] = poses, np.minimum(unseen, MAX_UNSEEN)
    return joined
