"""Who is who from one frame to the next."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.observation import Label
from pose_forecast_node.skeleton.geometry import median_seen, norm

SAME_LABEL = 0.12  # metres of distance that the tracker's own id is worth
GATE = 0.5  # metres within which a detection can be the same person, plus ...
GATE_SPEED = 2.5  # ... this many for each second unseen
MAX_GATE = 1.0
# Metres from a lost person's path within which someone new is taken for them. Anyone else would
# have been seen coming. Trackers reuse their ids, so even an id is believed only nearby.
RETURN_GATE, LABELLED_RETURN_GATE = 1.0, 2.0
PATH_TIMES = np.linspace(0, 3, 7)  # seconds for which they may have walked on
ID_LIMIT = 2**32


def match(
    distances: Floats, unseen_for: Floats, known: Collection[Label], offered: Collection[Label]
) -> tuple[Ints, Ints]:
    """Tracks and the detections that continue them, from distances (tracks, detections)."""
    gates = np.minimum(GATE + GATE_SPEED * unseen_for, MAX_GATE)[:, None]
    cost = distances - SAME_LABEL * _agreeing(known, offered)
    # Someone seen a moment ago has a better claim than a guess at where someone hidden is.
    return assign(cost + 0.2 * unseen_for[:, None], cost < gates)


def reidentify(
    people: NDArray[Any],
    unseen_for: Floats,
    detections: Floats,
    labels: Sequence[Label],
    up: Floats,
    slack: Floats | float = 0.0,
) -> tuple[Ints, Ints]:
    """Unseen people and the new detections (D, J, 3) that are they, by their last sure sighting."""
    offsets = median_seen((detections - people["sure_pose"][:, None]).swapaxes(2, 3))
    walked = (
        np.minimum(PATH_TIMES, unseen_for[:, None])[..., None] * people["sure_velocity"][:, None]
    )
    offsets = offsets[:, :, None] - walked[:, None]
    # People crouch, and trackers sink a half-hidden body into the floor.
    distances = norm(offsets - 0.7 * (offsets @ up)[..., None] * up).min(2)
    agree = _agreeing(people["label"], labels)
    reach = np.minimum(RETURN_GATE + 1.6 * unseen_for, LABELLED_RETURN_GATE)[:, None]
    gates = np.where(agree, reach, RETURN_GATE) + np.reshape(slack, (-1, 1))
    return assign(distances - SAME_LABEL * agree, distances < gates)


def _agreeing(known: Collection[Label], offered: Collection[Label]) -> Mask:
    agree = [[a is not None and a == b for b in offered] for a in known]
    return np.array(agree, bool).reshape(len(known), len(offered))


def assign(cost: Floats, allowed: Mask) -> tuple[Ints, Ints]:
    rows, columns = linear_sum_assignment(
        np.where(allowed, cost, cost[allowed].max(initial=1.5) + 1)
    )
    kept = allowed[rows, columns]
    return rows[kept], columns[kept]


class IdAllocator:
    """New people keep the tracker's id where that is a number not already in use."""

    def __init__(self) -> None:
        self._highest = 0

    def issue(self, labels: Sequence[Label], in_use: Collection[int]) -> list[int]:
        taken = set(in_use)
        ids: dict[int, int] = {}
        for index, label in enumerate(labels):
            if isinstance(label, int) and 0 <= label < ID_LIMIT and label not in taken:
                ids[index] = label
                taken.add(label)
        self._highest = max([self._highest, *taken])
        for index in range(len(labels)):
            while index not in ids:
                self._highest = (self._highest + 1) % ID_LIMIT
                if self._highest not in taken:
                    ids[index] = self._highest
        return [ids[index] for index in range(len(labels))]
