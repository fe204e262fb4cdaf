"""Tells a caller whose arrays may not have z up. People do lie down, so it only warns."""

import warnings

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm

PLAINLY_UPRIGHT = 0.3  # metres from hip to shoulder, along z
FLAT = 0.4  # cosine of the angle from vertical


class NotUprightWarning(UserWarning):
    """Everyone in some poses is lying down, or else z is not up."""


# Our own callers have far more to go on, and have already found which way is up.
warnings.filterwarnings("ignore", category=NotUprightWarning, module=r"pose_forecast_node\.")


class UprightCheck:
    """For poses (..., J, 3) in metres. It reads two numbers if the first person is upright."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._shoulder, self._hip = (
            3 * j + 2 for j in skeleton.indices("left_shoulder", "left_hip")
        )
        legs = skeleton.legs / skeleton.legs.sum() if skeleton.legs.any() else skeleton.pelvis
        self._length = skeleton.spine + skeleton.pelvis - legs

    def __call__(self, poses: Floats) -> None:
        if not poses.size or poses.item(self._shoulder) - poses.item(self._hip) > PLAINLY_UPRIGHT:
            return
        bodies = (self._length @ poses).reshape(-1, 3)
        if (mean := bodies.mean(0))[2] < FLAT * norm(bodies).mean():
            axis = np.abs(mean).argmax()
            warnings.warn(
                f"The people's heads point along {'-' * bool(mean[axis] < 0)}{'xyz'[axis]}. Unless "
                "they are lying down, turn the poses so that z is up. "
                "From y up, that is poses[..., [2, 0, 1]].",
                NotUprightWarning,
                stacklevel=3,
            )
