"""Aligning from 2D, by what two cameras both see of one motion, with no guess at depth.

Two views of a point agree on one coordinate: the one across their epipolar lines. It holds the
lean, the turning and the travel that normalised poses leave out, and none of the lifter's errors.
"""

import math
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.features.lifting import filled
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.warping import mean_path, warp

SHAPE_WEIGHT, TRAVEL_WEIGHT = 1.5, 0.5  # against the embeddings' 1
OWN_ERROR = 0.7  # how far a joint is weighted by its own error, and not by all joints' mean
PERSPECTIVE_PRIOR = 0.01
FITS = 2
UNSEEN = 2.0  # the cost of a frame with no keypoints, against 1 for a usual match
LASTING_ERROR = 0.05  # seconds; the frames within it count as one piece of evidence
MAX_FITTED = 3000  # steps of the path
MIN_SHARED = 5  # joints; any four fit some pair of cameras
TINY = 1e-6

Pair = tuple[Floats, Floats]


class _Fit(NamedTuple):
    features: Pair
    path: Ints
    log_error: float


def refine(a: PoseSequence, b: PoseSequence, path: Ints) -> Ints:
    """A better path than the embeddings' own, for sequences of which one or both are from 2D."""
    embeddings, views, seen = (a.smoothed(), b.smoothed()), _views(a, b), (a.seen, b.seen)

    def evidence(path: Ints) -> Ints:
        both = seen[0][path[:, 0]] & seen[1][path[:, 1]]
        return path[both] if both.any() else path

    def fitted(path: Ints) -> _Fit:
        for _ in range(FITS):
            first, second = features = _features(embeddings, views, evidence(path))
            first[~seen[0]] = second[~seen[1]] = np.nan
            path = warp(*features, unseen)
        return _Fit(features, path, _log_error(embeddings, views, evidence(path)))

    unseen = UNSEEN * (math.hypot(1, SHAPE_WEIGHT, TRAVEL_WEIGHT) if views else 1)
    # The cameras' fit cannot find its way back from a path that is badly wrong.
    even = np.linspace(path[0], path[-1], len(path)).round().astype(int)
    best = min(map(fitted, (path, even) if views else (path,)), key=lambda fit: fit.log_error)
    return mean_path(*best.features, best.path, 2 * LASTING_ERROR / (a.period + b.period), unseen)


def _views(a: PoseSequence, b: PoseSequence) -> Pair | None:
    """Keypoints (frames, joints, 2) with no gaps, of the joints that both ever show."""
    if a.keypoints is None or b.keypoints is None:
        return None
    first, second = a.smooth(filled(a.times, a.keypoints)), b.smooth(filled(b.times, b.keypoints))
    if (shared := np.isfinite(first[0, :, 0] + second[0, :, 0])).sum() < MIN_SHARED:
        return None
    return _unit_size(first[:, shared]), _unit_size(second[:, shared])


def _features(embeddings: Pair, views: Pair | None, path: Ints) -> Pair:
    pairs = [_weighted(embeddings, path)]
    if views:
        a, b = _across_epipolar_lines(*views, path)
        travel = a.mean(1, keepdims=True), b.mean(1, keepdims=True)
        pairs.append(_weighted((a - travel[0], b - travel[1]), path, SHAPE_WEIGHT, OWN_ERROR))
        pairs.append(_weighted(travel, path, TRAVEL_WEIGHT))
    return np.hstack([pair[0] for pair in pairs]), np.hstack([pair[1] for pair in pairs])


def _log_error(embeddings: Pair, views: Pair | None, path: Ints) -> float:
    error = np.log(_gaps(embeddings, path).var(0).sum() + TINY)
    if views:
        error += np.log(_gaps(_across_epipolar_lines(*views, path), path).var(0) + TINY).mean()
    return float(error)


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
