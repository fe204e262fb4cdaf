"""Small pieces of geometry on poses shaped (..., J, 3)."""

from functools import cache

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import Skeleton

# An optical frame's right, down and ahead, as columns, in a frame with x ahead and z up.
OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
Z_AXIS = np.array([0.0, 0.0, 1.0])
LIMB_SLACK = 0.04  # how far a forecast limb may differ from its observed length


def norm(vectors: Floats) -> Floats:
    """Length along the last axis, at a third of the cost of `np.linalg.norm`."""
    squares = np.square(vectors).reshape(-1, size := vectors.shape[-1])
    lengths: Floats = np.sqrt(squares.dot(_ones(size, vectors.dtype)).reshape(vectors.shape[:-1]))
    return lengths


_ones = cache(np.ones)


def nan_as_zero(values: Floats) -> Floats:
    """At a fifth of the cost of `np.nan_to_num`, which also looks for infinities."""
    return np.where(np.isnan(values), 0.0, values)


def transformed(points: Floats, matrix: Floats) -> Floats:
    """Points (..., 3) through a (4, 4) transform."""
    moved: Floats = points @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def median_seen(values: Floats) -> Floats:
    """The lower median of the last axis, leaving out NaN. NaN where there is nothing else."""
    ordered, count = np.sort(values), values.shape[-1]  # NaN sorts last
    if not np.count_nonzero(unseen := np.isnan(ordered)):
        return ordered[..., (count - 1) // 2]
    middle = (count - 1 - unseen.sum(-1).ravel()) // 2
    medians: Floats = ordered.reshape(-1, count)[np.arange(len(middle)), middle]
    return medians.reshape(values.shape[:-1])


def pose_distances(skeleton: Skeleton, poses: Floats, others: Floats) -> Floats:
    """(P, Q): the median over joints, whichever way round left and right are."""
    # As (2, 3, J, P, Q), since NumPy is slow along an axis of three.
    both = np.array([poses.T, poses.take(skeleton.mirrored, 1).T])
    offsets = both[..., None] - np.ascontiguousarray(others.T)[:, :, None]
    nearer = np.minimum(*np.square(offsets).sum(1))
    distances: Floats = np.sqrt(median_seen(nearer.transpose(1, 2, 0)))
    return distances


def moves_toward(matrix: Floats, poses: Floats, targets: Floats) -> bool:
    """Whether a transform (4, 4) brings some of the poses nearer to each of the targets."""
    if not len(poses) or not len(targets):
        return False
    moved, unmoved = (
        median_seen(norm(some[:, None] - targets)).min(0).sum()
        for some in (transformed(poses, matrix), poses)
    )
    return bool(moved < unmoved)


def keep_limbs(skeleton: Skeleton, poses: Floats, observed: Floats) -> Floats:
    """Poses (T, P, J, 3), with each limb brought to within LIMB_SLACK of `observed` (P, J, 3)."""
    # As (3, J, T + 1, P), since NumPy is slow along an axis of three.
    both = np.concatenate([observed[None], poses]).transpose(3, 2, 0, 1)
    limbs = skeleton.limb_vectors @ both.reshape(3, len(skeleton), -1)
    lengths = np.sqrt(np.square(limbs).sum(0)).reshape(-1, *both.shape[2:])
    ratio = (lengths[:, :1] / (lengths + 1e-9)).reshape(limbs.shape[1:])
    scale = np.maximum(ratio * (1 - LIMB_SLACK), np.minimum(ratio * (1 + LIMB_SLACK), 1.0))
    growth = (skeleton.limb_carries @ (limbs * (scale - 1.0))).reshape(both.shape)
    kept: Floats = poses + growth.transpose(2, 3, 1, 0)[1:]
    return kept


def rigid_fit(poses: Floats, targets: Floats) -> Floats:
    """Each pose turned and moved, without scaling, onto the joints that its target has.

    Written out because SciPy's alignment takes one pose at a time.
    """
    seen = ~np.isnan(targets[..., :1])
    weights = seen / np.maximum(seen.sum(-2, keepdims=True), 1)
    targets = np.where(seen, targets, 0.0)
    centre = (targets * weights).sum(-2, keepdims=True)
    centred = poses - (poses * weights).sum(-2, keepdims=True)
    u, _, vt = np.linalg.svd((centred * seen).swapaxes(-1, -2) @ (targets - centre))
    u[..., 2] *= np.sign(np.linalg.det(u @ vt))[..., None]  # a rotation, never a mirror
    fitted: Floats = centred @ (u @ vt) + centre
    return fitted


def gravity_rotation(up: Floats) -> Floats:
    """(3, 3) such that `points @ rotation` has the unit vector `up` along z."""
    helper = np.eye(3)[0 if abs(up[0]) < 0.9 else 1]
    forward = helper - up * (helper @ up)
    forward /= norm(forward)
    return np.column_stack([forward, np.cross(up, forward), up])


def interpolation_weights(at: Floats, known: Floats) -> Floats:
    """(at, known) weights of linear interpolation, holding the end values. `known` is sorted."""
    slots = np.arange(float(len(known)))
    weights: Floats = np.maximum(1.0 - np.abs(np.interp(at, known, slots)[:, None] - slots), 0.0)
    return weights


def resample(at: Floats, known: Floats, values: Floats) -> Floats:
    """`values` (known, ...) at the times `at`. A NaN reaches only the times next to it."""
    position = np.interp(at, known, np.arange(len(known)))
    below, above = np.floor(position + 1e-6).astype(int), np.ceil(position - 1e-6).astype(int)
    share = (position - below).reshape(-1, *[1] * (values.ndim - 1))
    before = values.take(below, 0)
    resampled: Floats = before + (values.take(above, 0) - before) * share
    return resampled
