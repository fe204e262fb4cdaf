"""Carries each track's pose on to the next frame: outliers are rejected, and gaps are filled."""

import math

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.observation import CONFIRMING_SIGHTINGS
from pose_forecast_node.perception.tracking.buffer import PoseBuffer
from pose_forecast_node.perception.tracking.lost import Records
from pose_forecast_node.perception.tracking.outliers import (
    flipped_joints,
    shared_error,
    spiking_joints,
)
from pose_forecast_node.perception.tracking.sightings import SAME_BODY
from pose_forecast_node.perception.tracking.step import Step
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.geometry import norm

NEVER = -1e9  # when a joint that has never been seen was last seen
AS_EXPECTED = 0.1  # metres from where a joint was expected, within which nothing is amiss
RELAX_AFTER = 0.25  # seconds unseen, after which a joint eases into the rest pose
MAX_FLIPPED = 0.5  # seconds; if a flip lasts longer, it was we who had it the wrong way round


def as_expected(measured: Floats, expected: Floats) -> bool:
    return not np.count_nonzero(norm(measured - expected) > AS_EXPECTED)


class PoseFilter:
    """Updates the tracker's records, and their past in `buffer`. Poses are (P, J, 3) metres."""

    def __init__(self, anatomy: Anatomy, buffer: PoseBuffer) -> None:
        self._anatomy, self._skeleton, self._buffer = anatomy, anatomy.skeleton, buffer

    def expected(self, people: Records, step: Step) -> Floats:
        """The body keeps its velocity. A limb's swing dies away once it is out of sight."""
        velocity, before = people["velocity"], step.time - step.elapsed
        body = self._skeleton.pelvis.dot(velocity)[:, None]
        lasting = -0.1 * math.expm1(-step.elapsed / 0.1)
        swing = lasting * np.exp((people["seen_at"] - before) / 0.15)
        expected: Floats = (
            people["pose"] + body * step.elapsed + (velocity - body) * swing[..., None]
        )
        return expected

    def reject_outliers(
        self, people: Records, measured: Floats, expected: Floats, step: Step
    ) -> Floats:
        """`measured` without its flips and spikes. Whoever has leapt is `expected` there."""
        time, elapsed, skeleton = step.time, step.elapsed, self._skeleton
        if as_expected(measured, expected):
            people["unflipped_at"] = time
            return measured
        exchanged = measured.take(skeleton.mirrored, 1)
        distances = norm(measured - expected), norm(exchanged - expected)
        flipped = flipped_joints(skeleton, *distances, elapsed)
        people["unflipped_at"][~flipped.any(1)] = time
        really_flipped = time - people["unflipped_at"] > MAX_FLIPPED
        measured = np.where((flipped & ~really_flipped[:, None])[..., None], exchanged, measured)

        errors = measured - expected
        hidden_for = time - elapsed - people["seen_at"].max(1)
        surprise = norm(shared_error(errors)[:, 0])
        leapt = surprise > 0.2 + 3 * elapsed + 0.4 * hidden_for
        # What turns up beside a hidden person may be a phantom, and they may not have moved.
        doubted = leapt | ((hidden_for > 1e-6) & (surprise > SAME_BODY))
        people["unconfirmed"][doubted] = CONFIRMING_SIGHTINGS
        if np.count_nonzero(broken := leapt | really_flipped):
            # Read as motion, the leap would send the forecast across the room.
            expected[broken] = self._anatomy.completed(measured[broken], step.gravity_rotation)
            self._buffer.hold(broken, expected[broken])
            people["unbroken_since"][broken] = people["unflipped_at"][broken] = time
            people["seen_at"][broken] = NEVER
        spiking = spiking_joints(errors, time - people["seen_at"])
        return np.where(spiking[..., None], np.nan, measured)

    def fill(self, people: Records, measured: Floats, expected: Floats, step: Step) -> None:
        """Sets each pose to `measured`, with a guess for every joint that is NaN there."""
        time, seen_at = step.time, people["seen_at"]
        unseen, missed = np.isnan(measured[..., 0]), seen_at < time - step.elapsed - 1e-9
        if not np.count_nonzero(unseen | missed):
            people["pose"], people["seen_at"] = measured, time
            return
        seen, errors = ~unseen, measured - expected
        shared = shared_error(errors)
        poses = np.where(seen[..., None], measured, expected + shared)
        relaxing = unseen & (time - seen_at > RELAX_AFTER) & seen.any(1, keepdims=True)
        if np.count_nonzero(relaxing):
            some = relaxing.any(1)
            rest = self._anatomy.completed(
                np.where(relaxing[..., None], np.nan, poses)[some], step.gravity_rotation
            )
            pace = np.where(seen_at[some] == NEVER, 1, -math.expm1(-step.elapsed / 0.4))
            poses[some] += (rest - poses[some]) * pace[..., None]
        if np.count_nonzero(returned := seen & missed):
            # Where the guess was far out, the joint has not raced there: it was there all along.
            since = np.where(norm(errors - shared) > 0.4, NEVER, seen_at)
            since = np.where(seen, since, seen_at.max(1, keepdims=True))
            revised = returned | missed.all(1, keepdims=True)
            self._buffer.revise((poses - expected) * revised[..., None], since, time)
        people["pose"] = poses
        seen_at[seen] = time
