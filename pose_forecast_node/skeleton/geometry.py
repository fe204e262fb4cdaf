"""Small pieces of geometry on poses shaped (..., J, 3)."""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import Skeleton

# An optical frame's right, down and ahead, as columns, in a frame with x ahead and z up.
OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
LIMB_SLACK = 0.04  # how far a forecast limb may differ from its observed length


def norm(vectors: Floats) -> Floats:
    """Length along the last axis, at a third of the cost of `np.linalg.norm` on small arrays."""
    lengths: Floats = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return lengths


def transformed(points: Floats, matrix: Floats) -> Floats:
    """Points (..., 3) through a (4, 4) transform."""
    moved: Floats = points @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def median_seen(values: Floats) -> Floats:
    """The lower median of the last axis, leaving out NaN. NaN where there is nothing else."""
    ordered = np.sort(values.reshape(-1, values.shape[-1]))  # NaN sorts last
    middle = ((~np.isnan(ordered)).sum(1) - 1) // 2
    medians: Floats = ordered[np.arange(len(ordered)), middle].reshape(values.shape[:-1])
    return medians


def pose_distances(skeleton: Skeleton, poses: Floats, others: Floats) -> Floats:
    """(P, Q): the median over joints, whichever way round left and right are."""
    straight, mirrored = (norm(p[:, None] - others) for p in (poses, poses[:, skeleton.mirrored]))
    return median_seen(np.minimum(straight, mirrored))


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
    """`poses`, with each limb brought to within LIMB_SLACK of its length in `observed`."""
    limbs = skeleton.limb_vectors @ poses
    ratio = norm(skeleton.limb_vectors @ observed) / (norm(limbs) + 1e-9)
    scale = np.maximum(ratio * (1 - LIMB_SLACK), np.minimum(ratio * (1 + LIMB_SLACK), 1))
    kept: Floats = poses + skeleton.limb_carries @ (limbs * (scale - 1)[..., None])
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
    slots = np.arange(len(known))
    weights: Floats = np.maximum(1 - np.abs(np.interp(at, known, slots)[:, None] - slots), 0)
    return weights


def resample(at: Floats, known: Floats, values: Floats) -> Floats:
    """`values` (known, ...) at the times `at`. A NaN reaches only the times next to it."""
    position = np.interp(at, known, np.arange(len(known)))
    below, above = np.floor(position + 1e-6).astype(int), np.ceil(position - 1e-6).astype(int)
    share = (position - below).reshape(-1, *[1] * (values.ndim - 1))
    resampled: Floats = values[below] + (values[above] - values[below]) * share
    return resampled
