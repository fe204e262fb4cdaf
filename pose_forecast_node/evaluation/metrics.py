"""Errors of forecasts at the four horizons that are reported."""

from collections.abc import Iterator
from typing import Generic, TypeVar

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import STEP_TIMES
from pose_forecast_node.skeleton.geometry import norm

Key = TypeVar("Key")

STEPS = [4, 9, 14, 24]
HORIZONS = [str(round(1000 * time)) for time in STEP_TIMES[STEPS]]
# A joint is at an onset if it stayed this near, in metres, and within a second goes this far.
AT_REST, SETS_OFF = 0.05, 0.2
SQUARINGS = 16  # the power 65,536 of a matrix leaves only its top eigenvector


def _quadratic_rotation() -> Floats:
    """(9, 16): a quaternion's rotation matrix is this times its outer product with itself."""
    cross, eye = np.cross(np.eye(3)[:, None], np.eye(3)), np.eye(3)
    form = np.zeros((3, 3, 4, 4))
    form[..., 0, 0], form[..., 0, 1:], form[..., 1:, 0] = eye, cross, cross
    pairs = np.einsum("ia,jb->ijab", eye, eye)
    form[..., 1:, 1:] = pairs + pairs.swapaxes(0, 1) - np.multiply.outer(eye, eye)
    return form.reshape(9, 16)


_ROTATION = _quadratic_rotation()


def onsets(window: Floats, truth: Floats) -> Mask:
    """(..., J): the joints that rest through the window (frames, ..., J, 3), and then set off."""
    resting = (norm(window - window[-1]) < AT_REST).all(0)
    return np.asarray(resting & (norm(truth - window[-1]) > SETS_OFF).any(0))


def aligned_errors(poses: Floats, truth: Floats) -> Floats:
    """Joint distances (..., J) after turning and moving each pose onto its truth.

    As `rigid_fit` does, whose SVD of each pose would be most of the cost of scoring.
    """
    # With the poses along the last axis, NumPy's inner loops are long.
    ours, theirs = (
        np.ascontiguousarray(points.reshape(-1, *points.shape[-2:]).T)
        for points in np.broadcast_arrays(poses, truth)
    )
    seen = ~np.isnan(theirs[0])
    count = seen.sum(0, ours.dtype)
    ours, theirs = (np.where(seen, points, 0) for points in (ours, theirs))
    ours, theirs = (
        (p - p.sum(1, keepdims=True) / np.maximum(count, 1)) * seen for p in (ours, theirs)
    )
    rotations = _best_rotations(np.einsum("ajn,bjn->abn", ours, theirs))
    misses = np.einsum("ajn,abn->bjn", ours, rotations) - theirs
    errors = np.sqrt(np.einsum("ajn,ajn->jn", misses, misses))
    aligned: Floats = np.where(seen & (count >= 3), errors, np.nan).T.reshape(poses.shape[:-1])
    return aligned


def _best_rotations(covariances: Floats) -> Floats:
    """Horn's quaternion method. Both are (3, 3, N)."""
    flat, form = covariances.reshape(9, -1), _ROTATION.astype(covariances.dtype)
    horn = (form.T @ (flat / (norm(flat.T) + 1e-30))).reshape(4, 4, -1)
    horn += np.sqrt(3) * np.eye(4)[..., None]  # so that no eigenvalue is negative
    for _ in range(SQUARINGS):
        horn = np.einsum("ikn,kjn->ijn", horn, horn)
        horn /= np.einsum("iin->n", horn)
    return np.reshape(form @ horn.reshape(16, -1), covariances.shape)


class Means(Generic[Key]):
    """Running means by key, leaving out NaN."""

    def __init__(self) -> None:
        self._sums: dict[Key, Floats] = {}

    def add(self, key: Key, values: Floats) -> None:
        """Keeps a mean for each index of the first axis."""
        flat = values.reshape(len(values), -1)
        known = ~np.isnan(flat)
        sums = np.array([np.where(known, flat, 0).sum(1, float), known.sum(1)])
        self._sums[key] = self._sums.get(key, 0) + sums

    def merge(self, other: "Means[Key]") -> None:
        for key, sums in other._sums.items():
            self._sums[key] = self._sums.get(key, 0) + sums

    def __iter__(self) -> Iterator[Key]:
        return iter(self._sums)

    def __len__(self) -> int:
        return len(self._sums)

    def __contains__(self, key: object) -> bool:
        return key in self._sums

    def __getitem__(self, key: Key) -> Floats:
        total, count = self._sums[key]
        return np.asarray(total / np.where(count, count, np.nan))
