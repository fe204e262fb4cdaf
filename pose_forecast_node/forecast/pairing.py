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
    distance = norm(places[:, :, None] - places[:, None])
    distance[:, range(people), range(people)] = np.inf
    rows = np.arange(scenes)
    free = distance.copy()
    waiting = np.ones((scenes, people), bool)
    pair_index = []
    for _ in range(people // 2):
        for person in np.divmod(free.reshape(scenes, -1).argmin(1), people):
            free[rows, person] = free[rows, :, person] = np.inf
            waiting[rows, person] = False
            pair_index.append(person)
    if people % 2:
        last = waiting.argmax(1)
        pair_index += [last, distance[rows, last].argmin(1)]
    return np.stack(pair_index, 1)
