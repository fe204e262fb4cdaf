"""Who is who from one frame to the next."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.observation import Label
from pose_forecast_node.skeleton.anatomy import WALK_SPEED
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import median_seen, norm, pose_distances

SAME_LABEL = 0.12  # metres of distance that the tracker's own id is worth
GATE = 0.5  # metres within which a detection can be the same person, plus ...
GATE_SPEED = 2.5  # ... this many for each second unseen
MAX_GATE = 1.0
# Metres from where someone was lost, within which someone new is taken for them. Anyone else would
# have been seen coming. Trackers reuse their ids, so even an id is believed only nearby.
RETURN_GATE, LABELLED_RETURN_GATE = 1.0, 2.0
# Or they have walked on: metres off their path, for so many seconds, at these shares of their pace.
PATH_GATE, WALKING_ON, PACES = 0.6, 3.0, np.array([0.5, 0.75, 1, 1.2])
ID_LIMIT = 2**32


def associate(
    skeleton: Skeleton,
    people: NDArray[Any],
    free: Mask,
    expected: Floats,
    time: float,
    detections: Floats,
    labels: Sequence[Label],
    up: Floats,
) -> tuple[Ints, Ints]:
    """Those of the `free` tracks that detections continue, and which. They take their labels."""
    unseen_for = time - people["seen_at"].max(1)
    gates = np.minimum(GATE + GATE_SPEED * unseen_for, MAX_GATE)[:, None]
    cost = pose_distances(skeleton, expected, detections)
    cost -= SAME_LABEL * _agreeing(people["label"].tolist(), labels)
    # Someone seen a moment ago has a better claim than a guess at where someone hidden is.
    tracks, matched = assign(cost + 0.2 * unseen_for[:, None], (cost < gates) & free[:, None])
    if len(tracks) < min(int(free.sum()), len(detections)):
        # Someone who vanishes as another appears nearby has most likely leapt.
        left = np.setdiff1d(np.flatnonzero(free), tracks)
        new = np.delete(np.arange(len(detections)), matched)
        offered = [labels[index] for index in new.tolist()]
        same = reidentify(people[left], unseen_for[left], detections[new], offered, up)
        tracks, matched = np.append(tracks, left[same[0]]), np.append(matched, new[same[1]])
    people["label"][tracks] = [labels[detection] for detection in matched.tolist()]
    return tracks, matched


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

    def apart(offsets: Floats) -> Floats:
        # People crouch, and trackers sink a half-hidden body into the floor.
        return norm(offsets - 0.7 * (offsets @ up)[..., None] * up)

    distances, agree = apart(offsets), _agreeing(people["label"].tolist(), labels)
    reach = np.minimum(RETURN_GATE + WALK_SPEED * unseen_for, LABELLED_RETURN_GATE)[:, None]
    allowed = distances < np.where(agree, reach, RETURN_GATE) + np.reshape(slack, (-1, 1))
    travel = people["sure_velocity"] * (unseen_for * (unseen_for < WALKING_ON))[:, None]
    off_path = apart(offsets[:, :, None] - PACES[:, None] * travel[:, None, None]).min(2)
    cost = np.minimum(distances, off_path) - SAME_LABEL * agree
    return assign(cost, allowed | (off_path < PATH_GATE))


def newcomers(known: Collection[Label], offered: Sequence[Label]) -> Mask:
    """Whose tracker id says that they are none of the `known` people.

    A lower number says nothing: the tracker may have restarted, and be counting from 1 again.
    """
    highest = max((label for label in known if isinstance(label, int)), default=-1)
    return np.array(
        [x > highest if isinstance(x, int) else x not in (None, *known) for x in offered], bool
    )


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
