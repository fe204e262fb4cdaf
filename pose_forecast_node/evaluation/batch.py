"""Forecasts that are ready to be scored."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints

MODEL, COMPARED = "model", "compared"


class Prediction(NamedTuple):
    """One method's positions (25, N, J, 3) and, if it has any, radii (25, N, J). Metres."""

    positions: Floats
    radii: Floats | None = None


class ForecastBatch(NamedTuple):
    """N rows of one clip, each a person at a moment. The first four are (frames, N, J, ...).

    They are in metres with z up, in order of time and then of person.
    """

    window: Floats
    positions: Floats
    radii: Floats
    truth: Floats
    """NaN where it is not known."""
    people: Ints
    """(N,)"""
    times: Floats
    """(N,) seconds into the clip or the bag."""
    clip: str = ""
    stamps: Ints | None = None
    """(N,) nanoseconds, for a bag."""
    others: Mapping[str, Prediction] = MappingProxyType({})
    """What other methods made of the same rows."""

    @property
    def predictions(self) -> dict[str, Prediction]:
        return {MODEL: Prediction(self.positions, self.radii), **self.others}

    @property
    def first_rows(self) -> Ints:
        """Of each moment."""
        same = (self.times[1:] == self.times[:-1]) & (self.people[1:] > self.people[:-1])
        return np.flatnonzero(np.append(True, ~same))
