"""What two cameras both see of one motion, with no guess at depth.

Two views of a point agree on one coordinate: the one across their epipolar lines. It holds the
lean, the turning and the travel that normalised poses leave out, and none of the lifter's errors.
"""

from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.features.warping import warp

SHAPE_WEIGHT, TRAVEL_WEIGHT = 1.5, 0.5  # against the embeddings' 1
OWN_ERROR = 0.7  # how far a joint is weighted by its own error, and not by all joints' mean
PERSPECTIVE_PRIOR = 0.01
FITS = 2
MAX_FITTED = 3000  # steps of the path
MIN_SHARED = 5  # joints; any four fit some pair of cameras
TINY = 1e-6

Pair = tuple[Floats, Floats]


class Fit(NamedTuple):
    """Features (frames, n) of two recordings in units of their error, and their cheapest path."""

    features: Pair
    path: Ints
    log_error: float


def fit_views(embeddings: Pair, keypoints: Pair | None, path: Ints) -> Fit:
    """Improves on `path`, by the keypoints (frames, 13, 2) too if both recordings have them.

    A joint is NaN throughout or never.
    """
    if keypoints is not None:
        a, b = keypoints
        if (seen := np.isfinite(a[0, :, 0] + b[0, :, 0])).sum() >= MIN_SHARED:
            views = _unit_size(a[:, seen]), _unit_size(b[:, seen])
            # The cameras' fit cannot find its way back from a path that is badly wrong.
            even = np.linspace(path[0], path[-1], len(path)).round().astype(int)
            fits = (_fitted(embeddings, views, start) for start in (path, even))
            return min(fits, key=lambda fit: fit.log_error)
    return Fit(_weighted(embeddings, path), path, 0)


def _fitted(embeddings: Pair, views: Pair, path: Ints) -> Fit:
    for _ in range(FITS):
        a, b = _across_epipolar_lines(*views, path)
        travel = a.mean(1, keepdims=True), b.mean(1, keepdims=True)
        first, second = zip(
            _weighted(embeddings, path),
            _weighted((a - travel[0], b - travel[1]), path, SHAPE_WEIGHT, OWN_ERROR),
            _weighted(travel, path, TRAVEL_WEIGHT),
            strict=True,
        )
        path = warp(*(features := (np.hstack(first), np.hstack(second))))
    seen = _gaps(_across_epipolar_lines(*views, path), path).var(0)
    lifted = _gaps(embeddings, path).var(0).sum()
    return Fit(features, path, float(np.log(seen + TINY).mean() + np.log(lifted + TINY)))


def _gaps(pair: Pair, path: Ints) -> Floats:
    gaps: Floats = pair[0][path[:, 0]] - pair[1][path[:, 1]]
    return gaps


def _weighted(pair: Pair, path: Ints, weight: float = 1, own: float = 0) -> Pair:
    """Without their constant difference, and scaled to be `weight` apart along the path."""
    errors = (gaps := _gaps(pair, path)).var(0)
    scale = weight / np.sqrt((1 - own) * errors.sum() + own * len(errors) * errors + TINY)
    return (scale * pair[0]).astype("f4"), (scale * (pair[1] + gaps.mean(0))).astype("f4")


def _unit_size(keypoints: Floats) -> Floats:
    size = np.sqrt(keypoints.var(1, float).sum(1).mean())
    scaled: Floats = (keypoints - keypoints.mean((0, 1), float)) / (size or 1)
    return scaled


def _across_epipolar_lines(a: Floats, b: Floats, path: Ints) -> Pair:
    """(frames, joints) for each view."""
    path = path[:: len(path) // MAX_FITTED + 1]
    both = np.concatenate([a[path[:, 0]], b[path[:, 1]]], 2).reshape(-1, 4)
    # For distant cameras, one weighted sum of a point's four coordinates is constant.
    normal = np.linalg.eigh(np.cov(both.T))[1][:, 0]
    # Near ones magnify that sum across the picture. The other terms take up what is left.
    across = both @ (normal * [0.5, 0.5, -0.5, -0.5])
    terms = np.column_stack([both * across[:, None], both, np.ones(len(both))])
    prior = len(both) * np.diag([*[PERSPECTIVE_PRIOR] * 4, *[1] * 4, 0])
    tilt = np.linalg.solve(terms.T @ terms + prior, terms.T @ (both @ normal))
    return a @ normal[:2] * (1 - a @ tilt[:2]), -b @ normal[2:] * (1 + b @ tilt[2:4])
