"""The people who are being followed."""

from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints, Mask

MAX_GUESSED = 0.2  # metres of uncertainty in every joint, beyond which a person is not in view


@dataclass(frozen=True)
class Tracks:
    """Everyone being followed, in order of id."""

    ids: Ints
    window: Floats
    """(frames, P, J, 3) with every gap filled. Newcomers hold their first pose until they came."""
    measured: Floats
    """(P, J, 3): the newest poses as reported, NaN where unseen or rejected."""
    ages: Floats
    """(P,) seconds of unbroken history."""
    uncertainty: Floats
    """(P, J) metres by which filled-in joints may be wrong."""
    unseen: Floats
    """(frames, P, J) seconds since each joint was measured, up to 1. It is 1 before they came."""
    unseen_for: Floats
    """(P,) seconds since any joint was measured."""
    min_radius: Floats
    """(P, J) metres, for what no model can know from the window."""

    @property
    def in_view(self) -> Mask:
        """(P,): False for someone hidden so long that their pose is our guess and not theirs."""
        return np.asarray(self.uncertainty.min(1) <= MAX_GUESSED)
