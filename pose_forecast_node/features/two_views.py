"""What two cameras both see of one motion, with no guess at depth.

Two views of a point agree on one coordinate: the one across their epipolar lines. It holds the
lean, the turning and the travel that normalised poses leave out, and none of the lifter's errors.
"""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints

SHAPE_WEIGHT, TRAVEL_WEIGHT = 1.5, 0.5  # against the embeddings' 1
OWN_ERROR = 0.7  # how far a joint is weighted by its own error, and not by all joints' mean
PERSPECTIVE_PRIOR = 0.01
MAX_FITTED = 3000  # steps of the path
MIN_SHARED = 5  # joints; any four fit some pair of cameras


def shared_features(a: Floats, b: Floats, path: Ints) -> list[tuple[Floats, Floats]]:
    """Pairs of features, for keypoints (frames, 13, 2) that `path` roughly aligns.

    A joint is NaN throughout or never. Each feature is in units of its error along the path.
    """
    seen = np.isfinite(a[0, :, 0] + b[0, :, 0])
    if seen.sum() < MIN_SHARED:
        return []
    path = path[:: len(path) // MAX_FITTED + 1]
    first, second = _across_epipolar_lines(_unit_size(a[:, seen]), _unit_size(b[:, seen]), path)
    travel = first.mean(1, keepdims=True), second.mean(1, keepdims=True)
    return [
        weighted(first - travel[0], second - travel[1], path, SHAPE_WEIGHT, OWN_ERROR),
        weighted(*travel, path, TRAVEL_WEIGHT),
    ]


def weighted(
    a: Floats, b: Floats, path: Ints, weight: float = 1, own: float = 0
) -> tuple[Floats, Floats]:
    """Without their constant difference, and scaled to be `weight` apart along the path."""
    gaps = a[path[:, 0]] - b[path[:, 1]]
    errors = gaps.var(0)
    scale = weight / np.sqrt((1 - own) * errors.sum() + own * len(errors) * errors + 1e-6)
    return (scale * a).astype("f4"), (scale * (b + gaps.mean(0))).astype("f4")


def _unit_size(keypoints: Floats) -> Floats:
    size = np.sqrt(keypoints.var(1, float).sum(1).mean())
    scaled: Floats = (keypoints - keypoints.mean((0, 1), float)) / (size or 1)
    return scaled


def _across_epipolar_lines(a: Floats, b: Floats, path: Ints) -> tuple[Floats, Floats]:
    """(frames, joints) for each view."""
    both = np.concatenate([a[path[:, 0]], b[path[:, 1]]], 2).reshape(-1, 4)
    # For distant cameras, one weighted sum of a point's four coordinates is constant.
    normal = np.linalg.eigh(np.cov(both.T))[1][:, 0]
    # Near ones magnify that sum across the picture. The other terms take up what is left.
    across = both @ (normal * [0.5, 0.5, -0.5, -0.5])
    terms = np.column_stack([both * across[:, None], both, np.ones(len(both))])
    prior = len(both) * np.diag([*[PERSPECTIVE_PRIOR] * 4, *[1] * 4, 0])
    tilt = np.linalg.solve(terms.T @ terms + prior, terms.T @ (both @ normal))
    return a @ normal[:2] * (1 - a @ tilt[:2]), -b @ normal[2:] * (1 + b @ tilt[2:4])
