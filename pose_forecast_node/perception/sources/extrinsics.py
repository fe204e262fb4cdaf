"""One camera's pose and clock against another's, from people whom both have watched."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import median_seen, norm, resample, transformed

MAX_POSES = 1500  # of the second camera's; more would take time and add nothing
MIN_POSES = 100
MAX_SKEW, MAX_FRAME_GAP = 0.5, 0.25  # seconds: between the clocks, and between two frames
HYPOTHESES, VOTERS = 150, 120
SAME_POSE = 0.35  # metres, as the median over joints
JOINT_NOISE = 0.05  # metres, beyond which a joint counts for less
MIN_SPREAD = (0.25, 0.1)  # metres, as the standard deviation of the path along and across
MIN_PACE_CHANGE = 0.1  # m/s of motion that no shift or turn of the camera could stand in for
MAX_RESIDUAL, MIN_SHARE_MATCHED = 0.2, 0.4
WALK = "Walk about for half a minute where both cameras see you, all over the floor, with turns."


@dataclass(frozen=True)
class Recording:
    """What one camera saw, in metres in its own frame."""

    times: Floats
    """(T,) seconds on its own clock, in order."""
    poses: Floats
    """(T, P, J, 3), NaN where unseen. Each person keeps their row from frame to frame."""


class Extrinsics(NamedTuple):
    """The second camera against the first."""

    matrix: Floats
    """(4, 4) that takes a point from its frame to the first's."""
    clock_offset: float
    """Seconds by which its stamps are later."""
    residual: float
    """Metres between the two cameras' joints, as the median."""
    poses: int


class Calibrator:
    """Finds who is who, which side is left, the transform and the clock's offset together."""

    def __init__(self, skeleton: Skeleton, first: Recording, second: Recording) -> None:
        self._skeleton, self._first = skeleton, _smoothed(first)
        frames, rows = np.nonzero((~np.isnan(second.poses[..., 0])).sum(2) >= 6)
        times, poses = second.times[frames], second.poses[frames, rows]
        shared = ~np.isnan(self._others(times)).all((1, 2, 3))
        every = int(shared.sum()) // MAX_POSES + 1
        self._times, self._poses = times[shared][::every], poses[shared][::every]
        if len(self._times) < MIN_POSES:
            raise InputError(
                f"The cameras saw someone at the same time in only {len(self._times)} frames. "
                f"{WALK} Their clocks must be within {MAX_SKEW} s of each other."
            )

    def solve(self) -> Extrinsics:
        matrix, offset = self._first_guess(), 0.0
        for reach, steps in ((MAX_SKEW, 21), (0.05, 11), (0.01, 11)):
            fits = [self._fit(matrix, offset + d) for d in np.linspace(-reach, reach, steps)]
            _, offset, matrix = min(fits, key=lambda fit: fit[0])
        for _ in range(3):
            matrix = self._fit(matrix, offset)[2]
        result = self.score(matrix, offset)
        if (
            result.poses < MIN_SHARE_MATCHED * len(self._poses)
            or not result.residual < MAX_RESIDUAL
        ):
            raise InputError(
                f"The two cameras do not seem to have seen the same motion. {WALK} "
                f"Do it alone, and check that their clocks are within {MAX_SKEW} s of each other."
            )
        self._check_motion(matrix, offset)
        return result

    def score(self, matrix: Floats, offset: float) -> Extrinsics:
        """How well any transform and offset fit."""
        moved = transformed(self._poses, matrix)
        gaps = norm(self._partners(moved, self._others(self._times - offset)) - moved)
        matched = int((median_seen(gaps) < SAME_POSE).sum())
        return Extrinsics(matrix, offset, float(median_seen(gaps.reshape(1, -1))[0]), matched)

    def _others(self, times: Floats) -> Floats:
        """(N, 2 P, J, 3): whom the first camera saw then, as reported and with sides exchanged."""
        known = self._first.times
        poses = resample(times, known, self._first.poses)
        gaps = np.diff(known, prepend=-np.inf, append=np.inf)[known.searchsorted(times)]
        poses[gaps > MAX_FRAME_GAP] = np.nan
        return np.concatenate([poses, poses[:, :, self._skeleton.mirrored]], 1)

    @staticmethod
    def _partners(poses: Floats, others: Floats) -> Floats:
        distances = np.nan_to_num(median_seen(norm(others - poses[:, None])), nan=np.inf)
        partners: Floats = others[np.arange(len(poses)), distances.argmin(1)]
        return partners

    def _first_guess(self) -> Floats:
        """One body seen by both gives a rough transform. The one that most others bear out wins."""
        rng, others = np.random.default_rng(0), self._others(self._times)
        voters = rng.choice(len(others), VOTERS)
        candidates = np.argwhere((~np.isnan(others - self._poses[:, None]))[..., 0].sum(2) >= 6)
        if not len(candidates):
            raise InputError(f"The two cameras have too few joints in common. {WALK}")

        def misfit(matrix: Floats) -> float:
            moved = transformed(self._poses[voters], matrix)
            return _cost(norm(self._partners(moved, others[voters]) - moved))

        picks = candidates[rng.choice(len(candidates), HYPOTHESES)]
        guesses = sorted((_rigid(self._poses[i], others[i, row]) for i, row in picks), key=misfit)
        refined = [self._fit(self._fit(guess, 0, 1.0)[2], 0) for guess in guesses[:8]]
        return min(refined, key=lambda fit: fit[0])[2]

    def _fit(
        self, matrix: Floats, offset: float, gate: float = 2 * SAME_POSE
    ) -> tuple[float, float, Floats]:
        """The cost, the offset, and a better transform."""
        moved = transformed(self._poses, matrix)
        partners = self._partners(moved, self._others(self._times - offset))
        gaps = norm(partners - moved)
        near = median_seen(gaps) < gate
        for _ in range(2 * bool(near.any())):
            weights = 1 / np.maximum(gaps[near], JOINT_NOISE)
            matrix = _rigid(self._poses[near], partners[near], weights)
            gaps = norm(partners - transformed(self._poses, matrix))
        return _cost(gaps), float(offset), matrix

    def _check_motion(self, matrix: Floats, offset: float) -> None:
        moved = transformed(self._poses, matrix)
        now, soon = (
            self._partners(moved, self._others(self._times - offset + d)) for d in (-0.1, 0.1)
        )
        known = (
            ~np.isnan(now - soon)[..., 0] & (median_seen(norm(now - moved)) < SAME_POSE)[:, None]
        )
        path = np.nanmean(now[known.any(1)], 1)
        spread = np.linalg.svd(path - path.mean(0), compute_uv=False) / len(path) ** 0.5
        if len(path) < 3 or (spread[:2] < MIN_SPREAD).any():
            raise InputError(
                f"The motion kept to one spot or one line, which fixes no angle. {WALK}"
            )
        points, velocities = now[known], (soon - now)[known] / 0.2
        turns = np.stack([np.cross(axis, points) for axis in np.eye(3)], -1)
        rigid = np.concatenate([turns, np.broadcast_to(np.eye(3), turns.shape)], -1).reshape(-1, 6)
        rest = (
            velocities.ravel() - rigid @ np.linalg.lstsq(rigid, velocities.ravel(), rcond=None)[0]
        )
        if np.mean(norm(rest.reshape(-1, 3))) < MIN_PACE_CHANGE:
            raise InputError(f"The motion was too even to tell the clocks apart. {WALK}")


def _smoothed(recording: Recording) -> Recording:
    """Interpolating averages jitter away, which would otherwise favour times between two frames."""
    times, poses = recording.times, recording.poses.copy()
    mean = (poses[:-2] + 2 * poses[1:-1] + poses[2:]) / 4
    steps = np.diff(times)
    even = np.abs(np.diff(steps)) < steps[1:] / 2
    np.copyto(
        poses[1:-1],
        mean,
        where=(norm(mean - poses[1:-1]) < 0.05)[..., None] & even[:, None, None, None],
    )
    return Recording(times, poses)


def _cost(gaps: Floats) -> float:
    known = gaps[~np.isnan(gaps)]
    return float(np.minimum(known, SAME_POSE).sum()) / max(len(known), 1)


def _rigid(points: Floats, targets: Floats, weights: Floats | None = None) -> Floats:
    """(4, 4) that best takes points (..., 3) to their targets, leaving out NaN."""
    known = ~np.isnan(points - targets)[..., 0]
    points, targets = points[known], targets[known]
    weights = None if weights is None else weights[known]
    start, end = (np.average(cloud, 0, weights) for cloud in (points, targets))
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.align_vectors(targets - end, points - start, weights)[0].as_matrix()
    matrix[:3, 3] = end - matrix[:3, :3] @ start
    return matrix
