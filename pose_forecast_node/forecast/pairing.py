"""The network reads two people at a time. This decides who is read with whom."""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.skeleton.geometry import norm


def pair_by_nearness(places: Floats) -> Ints:
    """Places (scenes, P, 3) to a pair index (scenes, P rounded up to even) of neighbouring pairs.

    The nearest two pair first. Someone left over is paired with a second copy of their nearest
    neighbour, or of themselves if alone. The first P entries hold everyone exactly once.
    """
    scenes, people = places.shape[:2]
    order = norm(places[:, :, None] - places[:, None]).reshape(scenes, -1).argsort(kind="stable")
    return np.array([_paired(nearest_first, people) for nearest_first in order.tolist()])


def _paired(nearest_first: list[int], people: int) -> list[int]:
    """`nearest_first` holds each pair as `first * people + second`."""
    waiting = set(range(people))
    pair_index: list[int] = []
    for pair in nearest_first:
        first, second = divmod(pair, people)
        if first != second and first in waiting and second in waiting:
            waiting -= {first, second}
            pair_index += first, second
            if len(waiting) < 2:
                break
    for last in waiting:
        others = (pair % people for pair in nearest_first if pair // people == last)
        pair_index += last, next((other for other in others if other != last), last)
    return pair_index
