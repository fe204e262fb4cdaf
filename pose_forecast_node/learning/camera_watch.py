"""Notices when the site's usual motion turns up in other places, as when a camera is moved."""

import numpy as np

from pose_forecast_node._util.arrays import Floats

# Squared distances between situations. The second is about 0.45 m, or a turn of 35 degrees.
SAME_MOTION, SAME_PLACE = 0.06, 0.01
SPANS = np.array([900, 25])  # samples over which agreement is averaged: as a rule, and lately
ENOUGH, USUALLY, COLLAPSE = 180, 0.25, 0.25
WARY_FOR = 30.0  # seconds


class CameraWatch:
    """Follows how often the most like motion in memory happened at the same place."""

    def __init__(self) -> None:
        self.agreement = np.zeros(2)
        self.samples = 0
        self._wary_for = 0.0

    @property
    def moved(self) -> bool:
        return self._wary_for > 0

    def pass_time(self, seconds: float) -> None:
        self._wary_for -= seconds

    def observe(self, motion_gaps: Floats, place_gaps: Floats) -> bool:
        """True at the moment that a move is noticed."""
        for agrees in (place_gaps < SAME_PLACE)[motion_gaps < SAME_MOTION].tolist():
            self.samples += 1
            self.agreement += (agrees - self.agreement) / np.minimum(self.samples, SPANS)
        usual, lately = self.agreement
        if self.samples < ENOUGH or usual < USUALLY or lately > COLLAPSE * usual:
            return False
        self.samples, self._wary_for = 0, WARY_FOR
        return True
