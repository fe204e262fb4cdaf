"""Follows people through noisy detections, and keeps a whole window of motion for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.observation import MAX_PEOPLE, Label
from pose_forecast_node.perception.tracking.buffer import PoseBuffer
from pose_forecast_node.perception.tracking.identities import IdAllocator, match
from pose_forecast_node.perception.tracking.outliers import (
    flipped_joints,
    shared_error,
    spiking_joints,
)
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.geometry import median_seen, norm

MAX_TRACKS = 2 * MAX_PEOPLE
NEVER = -1e9  # when a joint that has never been seen was last seen
RELAX_AFTER = 0.25  # seconds unseen, after which a joint eases into the rest pose
MAX_GUESSED = 0.2  # metres of uncertainty in every joint, beyond which a person is not in view
AS_EXPECTED = 0.1  # metres from where a joint was expected, within which nothing is amiss
MAX_FLIPPED = 0.5  # seconds; if a flip lasts longer, it was we who had it the wrong way round
SLOWEST_STEP = 0.21  # seconds between frames of the slowest tracker trained for
WALK_SPEED, REACH_SPEED = 1.6, 2.0  # m/s at which uncertainty in a hidden person or joint grows


@dataclass(frozen=True)
class Tracks:
    """Everyone being followed, in order of id."""

    ids: Ints
    window: Floats
    """(frames, P, J, 3) with every gap filled. Newcomers hold their first pose until they came."""
    measured: Floats
    """(P, J, 3): the newest poses as reported, NaN where unseen or rejected."""
    ages: Floats
    """(P,) seconds of unbroken history."""
    uncertainty: Floats
    """(P, J) metres by which filled-in joints may be wrong."""

    @property
    def in_view(self) -> Mask:
        """(P,): False for someone hidden so long that their pose is our guess and not theirs."""
        return np.asarray(self.uncertainty.min(1) <= MAX_GUESSED)


class Tracker:
    """Matches detections to tracks, rejects outliers and fills gaps. Metres and seconds."""

    def __init__(self, anatomy: Anatomy, frames: int, fps: float, max_hidden: float) -> None:
        self._anatomy, self._frames, self._fps = anatomy, frames, fps
        self._max_hidden = max_hidden
        self._id_source = IdAllocator()
        joints = len(anatomy.skeleton)
        self._record = np.dtype(
            [
                ("id", np.int64),
                ("label", object),
                ("arrived", float),
                ("unbroken_since", float),
                ("unflipped_at", float),
                ("seen_at", float, joints),
                ("uncertainty", float, joints),
                ("pose", float, (joints, 3)),
                ("velocity", float, (joints, 3)),
            ],
            align=True,
        )
        self.reset()

    def reset(self) -> None:
        self._people = np.empty(0, self._record)
        self._buffer = PoseBuffer(len(self._anatomy.skeleton), self._frames, self._fps)
        self._time = 0.0

    def update(
        self,
        time: float,
        detections: Floats,
        labels: Sequence[Label],
        gravity_rotation: Floats | None,
    ) -> Tracks:
        """Detections (D, J, 3) are NaN where unseen, and each has at least one joint."""
        step, self._time = time - self._time, time
        measured = np.full_like(self._people["pose"], np.nan)
        unmatched = np.ones(len(detections), bool)
        if len(self._people):
            expected = self._expected(step)
            tracks, matched = self._match(expected, detections, labels)
            measured[tracks], unmatched[matched] = detections[matched], False
            measured = self._reject_outliers(measured, expected, step, gravity_rotation)
            self._fill(measured, expected, step, gravity_rotation)
        newcomers = [label for label, new in zip(labels, unmatched, strict=True) if new]
        measured = self._manage_tracks(measured, detections[unmatched], newcomers, gravity_rotation)

        people = self._people
        self._buffer.append(time, people["pose"])
        window = self._buffer.window()
        ages = time - people["unbroken_since"]
        back = min(2, len(window) - 1)
        span = np.clip(ages, 1 / self._fps, back / self._fps)
        people["velocity"] = (window[-1] - window[-1 - back]) / span[:, None, None]
        self._update_uncertainty(step)
        order = people["id"].argsort()
        return Tracks(
            people["id"][order],
            window[:, order],
            measured[order],
            ages[order],
            people["uncertainty"][order],
        )

    def _expected(self, step: float) -> Floats:
        """The body keeps its velocity. A limb's swing dies away once it is out of sight."""
        people = self._people
        body = (self._anatomy.skeleton.pelvis @ people["velocity"])[:, None]
        swing = (
            0.1 * np.exp((people["seen_at"] - (self._time - step)) / 0.15) * -np.expm1(-step / 0.1)
        )
        expected: Floats = (
            people["pose"] + body * step + (people["velocity"] - body) * swing[..., None]
        )
        return expected

    def _match(
        self, expected: Floats, detections: Floats, labels: Sequence[Label]
    ) -> tuple[Ints, Ints]:
        people = self._people
        in_order = list(people["label"]) == list(labels)
        if in_order and not (norm(detections - expected) > AS_EXPECTED).any():  # the usual case
            return np.arange(len(people)), np.arange(len(people))
        either_way = np.minimum(
            norm(expected[:, None] - detections),
            norm(expected[:, None, self._anatomy.skeleton.mirrored] - detections),
        )
        unseen_for = self._time - people["seen_at"].max(1)
        tracks, matched = match(median_seen(either_way), unseen_for, list(people["label"]), labels)
        for track, detection in zip(tracks, matched, strict=True):
            people["label"][track] = labels[detection]
        return tracks, matched

    def _reject_outliers(
        self, measured: Floats, expected: Floats, step: float, gravity_rotation: Floats | None
    ) -> Floats:
        people, time, skeleton = self._people, self._time, self._anatomy.skeleton
        straight = norm(measured - expected)
        if not (straight > AS_EXPECTED).any():  # the usual case
            people["unflipped_at"] = time
            return measured
        exchanged = measured[:, skeleton.mirrored]
        flipped = flipped_joints(skeleton, straight, norm(exchanged - expected), step)
        people["unflipped_at"][~flipped.any(1)] = time
        really_flipped = time - people["unflipped_at"] > MAX_FLIPPED
        measured = np.where((flipped & ~really_flipped[:, None])[..., None], exchanged, measured)

        errors = measured - expected
        hidden_for = time - step - people["seen_at"].max(1)
        leapt = norm(shared_error(errors)[:, 0]) > 0.2 + 3 * step + 0.4 * hidden_for
        if (broken := leapt | really_flipped).any():
            # Read as motion, the leap would send the forecast across the room.
            expected[broken] = self._anatomy.completed(measured[broken], gravity_rotation)
            self._buffer.hold(broken, expected[broken])
            people["unbroken_since"][broken] = people["unflipped_at"][broken] = time
            people["seen_at"][broken] = NEVER
        spiking = spiking_joints(errors, time - people["seen_at"])
        return np.where(spiking[..., None], np.nan, measured)

    def _fill(
        self, measured: Floats, expected: Floats, step: float, gravity_rotation: Floats | None
    ) -> None:
        people, time = self._people, self._time
        seen = ~np.isnan(measured[..., 0])
        returned = seen & (people["seen_at"] < time - step - 1e-9)
        if seen.all() and not returned.any():
            people["pose"], people["seen_at"] = measured, time
            return
        errors = measured - expected
        shared = shared_error(errors)
        poses = np.where(seen[..., None], measured, expected + shared)
        relaxing = ~seen & (time - people["seen_at"] > RELAX_AFTER) & seen.any(1, keepdims=True)
        if (some := relaxing.any(1)).any():
            rest = self._anatomy.completed(
                np.where(relaxing[..., None], np.nan, poses)[some], gravity_rotation
            )
            pace = np.where(people["seen_at"][some] == NEVER, 1, -np.expm1(-step / 0.4))
            poses[some] += (rest - poses[some]) * pace[..., None]
        if returned.any():
            # Where the guess was far out, the joint has not raced there: it was there all along.
            since = np.where(norm(errors - shared) > 0.4, NEVER, people["seen_at"])
            came_back = (people["seen_at"].max(1) < time - step - 1e-9)[:, None]
            since = np.where(seen, since, people["seen_at"].max(1, keepdims=True))
            self._buffer.revise((poses - expected) * (returned | came_back)[..., None], since, time)
        people["pose"] = poses
        people["seen_at"][seen] = time

    def _manage_tracks(
        self,
        measured: Floats,
        entering: Floats,
        labels: Sequence[Label],
        gravity_rotation: Floats | None,
    ) -> Floats:
        """Drops people hidden too long and adds the new. Returns `measured` for who is left."""
        people, time = self._people, self._time
        last_seen = people["seen_at"].max(1)
        # Something glimpsed once is more likely a fault than a person, and lingers less.
        patience = np.minimum(self._max_hidden, 0.25 + 2 * (last_seen - people["arrived"]))
        staying: Mask = time - last_seen <= patience
        if staying.all() and not len(entering):
            return measured
        staying[np.argsort(-last_seen, kind="stable")[MAX_TRACKS - len(entering) :]] = False
        new = np.zeros(len(entering), self._record)
        new["id"] = self._id_source.issue(labels, people["id"][staying].tolist())
        new["label"] = labels
        new["arrived"] = new["unbroken_since"] = new["unflipped_at"] = time
        new["seen_at"] = np.where(np.isnan(entering[..., 0]), NEVER, time)
        new["pose"] = self._anatomy.completed(entering, gravity_rotation)
        self._people = np.concatenate([people[staying], new])
        self._buffer.regroup(staying, new["pose"])
        return np.concatenate([measured[staying], entering])

    def _update_uncertainty(self, step: float) -> None:
        people = self._people
        last_seen = people["seen_at"].max(1, keepdims=True)
        joint = np.minimum(REACH_SPEED * (last_seen - people["seen_at"]), self._anatomy.guess_error)
        # Across a long gap between frames, the window is mostly a straight line of our drawing.
        uncertainty = joint + WALK_SPEED * np.maximum(
            self._time - last_seen, max(step - SLOWEST_STEP, 0) / 2
        )
        # Guesses stay in the window for a while after the joint is back.
        people["uncertainty"] = np.maximum(
            uncertainty, people["uncertainty"] * np.exp(-step / 0.1) - 1e-3
        )
