"""Moments of the site's motion: to tell the familiar from the new, and to refit another model."""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.learning.correction import by_rows
from pose_forecast_node.learning.radii import KNOTS
from pose_forecast_node.learning.situation import WHERE, Motion

CAPACITY = 3000  # moments, of 2.6 kB each with 13 joints
# Distances are squared, between situations.
FAR = 2.0
DISTINCT = 0.01  # a moment nearer than this to a kept one is not kept, so idling pushes nothing out
# Seconds before a moment can earn another a small radius. Else a new task would vouch for itself.
PROBATION = 10.0
# A worker who stands at a bench turns a little at will. A camera that turns also moves them.
MOSTLY_PLACE = np.array([1, 1, 1, 1, 0.15, 0.15])


def moment_type(frames: int, joints: int) -> "np.dtype[np.void]":
    """A person and their partner, each from an origin of their own, and what the first did next."""
    return np.dtype(
        [
            ("origin", "<f8", (2, 3)),
            ("ages", "<f4", (2,)),
            ("window", "<f2", (frames, 2, joints, 3)),
            ("unseen", "<f2", (frames, 2, joints)),
            ("truth", "<f2", (len(KNOTS), joints, 3)),
        ]
    )


class MotionMemory:
    """The newest CAPACITY distinct moments, each with its situation."""

    def __init__(self, frames: int, joints: int, size: int) -> None:
        self.moment_type = moment_type(frames, joints)
        self.moments: list[bytes] = []
        """Immutable, so that a copy of the list can be saved while learning goes on."""
        self.situations = np.zeros((size, CAPACITY), np.float32)
        self._halves = np.zeros(
            (2, CAPACITY), np.float32
        )  # of squared lengths: all, and the motion
        self._kept_at = np.zeros(CAPACITY)
        self._on_probation = np.zeros((2, CAPACITY), np.float32)
        """What is added to a distance: nothing, and FAR for a moment on probation."""
        self._next, self._now = 0, 0.0

    def order(self) -> Ints:
        """The slots, oldest first."""
        return np.roll(np.arange(len(self.moments)), -self._next)

    def pass_time(self, seconds: float) -> None:
        self._now += seconds
        self._on_probation[1] = (self._kept_at > self._now - PROBATION) * np.float32(FAR)

    def distances(self, situations: Floats) -> Floats:
        """(2, P), at most FAR: to the nearest moment, and to the nearest that is off probation."""
        count = len(self.moments)
        halves = self._halves[0, :count] - by_rows(situations, self.situations[:, :count])
        nearest = (halves + self._on_probation[:, None, :count]).min(2, initial=np.inf)
        distances: Floats = np.square(situations).sum(1) + 2 * nearest
        return np.minimum(np.maximum(distances, 0), FAR)

    def like_motion(self, situations: Floats) -> tuple[Floats, Floats]:
        """Of the most like motion anywhere: how unlike it is (P,), and how far its place (P,)."""
        if not (count := len(self.moments)):
            return np.full(len(situations), FAR), np.full(len(situations), FAR)
        halves = self._halves[1, :count] + self._on_probation[1, :count]
        slots = (halves - situations[:, WHERE:] @ self.situations[WHERE:, :count]).argmin(1)
        gaps = np.square(situations - self.situations[:, slots].T)
        return gaps[:, WHERE:].sum(1) + self._on_probation[1, slots], gaps[:, :WHERE] @ MOSTLY_PLACE

    def add(self, moment: bytes, situation: Floats, *, proven: bool = False) -> None:
        slot, self._next = self._next, (self._next + 1) % CAPACITY
        self.moments[slot : slot + 1] = [moment]
        self.situations[:, slot] = situation
        self._halves[:, slot] = situation @ situation / 2, situation[WHERE:] @ situation[WHERE:] / 2
        self._kept_at[slot] = -np.inf if proven else self._now
        self._on_probation[1, slot] = 0 if proven else FAR

    def packed(self, people: Motion, pair: list[int], truth: Floats) -> bytes:
        """`truth` is (KNOTS, J, 3), of the first of the pair."""
        window = people.window[:, pair]
        origin = window[-1, :, :1]
        fields = origin[:, 0], people.ages[pair], window - origin, people.unseen[:, pair]
        return np.array((*fields, truth - origin[0]), self.moment_type).tobytes()
