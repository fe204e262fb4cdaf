"""Describes what each person is doing, and where, as a point. Near points have like futures."""

import cmath
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.forecast.forecaster import Forecast
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm

WHERE = 6  # the first numbers are place and heading; the rest are the same anywhere in the room
FLOOR_PERIOD = 60.0  # metres after which places repeat, so that a map's origin can be anywhere
_TURN = cmath.tau / FLOOR_PERIOD
PARTNER_RANGE = 5.0  # metres
RECENT, AHEAD = 3, 14  # frames back for velocity, and the step of the forecast that is read
NEW_FOR = 0.36  # seconds
# What a metre of difference counts for. For heading it is a radian, and for age a root second.
PLACE, HEADING, DISTANCE, OFFSET, AGE = 0.22, 0.43, 0.37, 0.08, 0.32
POSE, VELOCITY, TRAVEL = (0.7, 0.4, 0.3), (2.8, 0.7, 0.4), (1.4, 0.5, 0.5)  # torso, hands, feet


class Motion(NamedTuple):
    """P people, in metres with z up."""

    window: Floats
    """(frames, P, J, 3)."""
    unseen: Floats
    """(frames, P, J) seconds since each joint was measured."""
    ages: Floats
    """(P,) seconds of unbroken history."""


class Situations:
    """Makes points (P, size) of people and their forecast."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._pelvis = skeleton.pelvis
        inner = {name for limb in skeleton.limbs for name in limb[:1]}
        ends = skeleton.indices(*(child for _, child in skeleton.limbs if child not in inner))
        reaches = np.eye(len(skeleton))[ends] - skeleton.pelvis
        kinds = np.r_[0, 1 + skeleton.legs[ends].astype(int)]
        chest = skeleton.pelvis + skeleton.spine / 2
        pose, velocity, travel = (
            np.take(weights, kinds)[:, None] * np.vstack([torso, reaches])
            for weights, torso in ((POSE, skeleton.spine), (VELOCITY, chest), (TRAVEL, chest))
        )
        # From the joints now, earlier and ahead, to the pelvis and then those vectors.
        self._parts = np.vstack(
            [
                np.kron([1, 0, 0], skeleton.pelvis),
                np.kron([1, 0, 0], pose),
                np.kron([1, -1, 0], velocity),
                np.kron([-1, 0, 1], travel),
            ]
        )
        self.size = WHERE + 4 + 9 * len(kinds)

    def partners(self, people: Motion) -> Ints:
        """(P,): each one's nearest neighbour, or themselves if they are alone."""
        if len(people.ages) <= 2:
            return np.arange(len(people.ages))[::-1]
        places = self._pelvis @ people.window[-1]
        apart = norm(places[:, None] - places)
        np.fill_diagonal(apart, np.inf)
        nearest: Ints = apart.argmin(1)
        return nearest

    def of(self, people: Motion, partners: Ints, base: Forecast) -> Floats:
        window = people.window
        poses = window[-1], window[max(-1 - RECENT, -len(window))], base.positions[AHEAD]
        parts = self._parts @ np.concatenate(poses, 1)
        places, forward = parts[:, 0, :2].tolist(), base.heading[:, :2, 0].tolist()
        each = zip(places, forward, partners.tolist(), people.ages.tolist(), strict=True)
        settings = [_setting(at, ahead, places[other], age) for at, ahead, other, age in each]
        motion = (parts[:, 1:] @ base.heading).reshape(len(parts), -1)
        return np.concatenate([settings, motion], 1, dtype=np.float32)


def _setting(
    place: list[float], forward: list[float], partner: list[float], age: float
) -> list[float]:
    """Place, heading, the partner's distance and offset, and age. The first three are (x, y)."""
    heading = complex(*forward)
    offset = (complex(*partner) - complex(*place)) * heading.conjugate()
    distance = min(abs(offset), PARTNER_RANGE) or PARTNER_RANGE  # 0 if alone
    offset *= OFFSET * min(PARTNER_RANGE - distance, 1)
    x, y = (cmath.rect(PLACE / _TURN, along * _TURN) for along in place)
    heading *= HEADING
    where = x.real, x.imag, y.real, y.imag, heading.real, heading.imag
    return [*where, distance * DISTANCE, offset.real, offset.imag, min(age, NEW_FOR) ** 0.5 * AGE]
