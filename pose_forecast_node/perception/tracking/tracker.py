"""Follows people through noisy detections, and keeps a whole window of motion for each."""

from collections.abc import Sequence

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.observation import CONFIRMING_SIGHTINGS, MAX_PEOPLE, Label
from pose_forecast_node.perception.tracking.buffer import PoseBuffer
from pose_forecast_node.perception.tracking.identities import (
    AS_EXPECTED,
    IdAllocator,
    assign,
    associate,
)
from pose_forecast_node.perception.tracking.lost import (
    LostPeople,
    Records,
    move_sightings,
    sighting_fields,
)
from pose_forecast_node.perception.tracking.outliers import (
    flipped_joints,
    shared_error,
    spiking_joints,
)
from pose_forecast_node.perception.tracking.tracks import Tracks
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.geometry import median_seen, moves_toward, norm, transformed

MAX_TRACKS = 2 * MAX_PEOPLE
NEVER = -1e9  # when a joint that has never been seen was last seen
RELAX_AFTER = 0.25  # seconds unseen, after which a joint eases into the rest pose
SAME_BODY = 0.25  # metres by which two trackers may differ about one person
MAX_FLIPPED = 0.5  # seconds; if a flip lasts longer, it was we who had it the wrong way round
SLOWEST_STEP = 0.21  # seconds between frames of the slowest tracker trained for
RETURN_TIME = 1.0  # seconds after a break, within which the people from before it are expected
COURSE_TIME = 0.4  # seconds over which a velocity is averaged; the last frames are often poor
WALK_SPEED, REACH_SPEED = 1.6, 2.0  # m/s at which uncertainty in a hidden person or joint grows
_Z = np.array([0.0, 0.0, 1.0])


class Tracker:
    """Matches detections to tracks, rejects outliers and fills gaps. Metres and seconds."""

    def __init__(self, anatomy: Anatomy, frames: int, fps: float, max_hidden: float) -> None:
        self._anatomy, self._frames, self._fps = anatomy, frames, fps
        self._max_hidden = max_hidden
        self._id_source = IdAllocator()
        joints = len(anatomy.skeleton)
        self._record = np.dtype(
            [
                *sighting_fields(joints),
                ("captured_at", float),
                ("lag", float),
                ("unbroken_since", float),
                ("unflipped_at", float),
                ("seen_at", float, joints),
                ("uncertainty", float, joints),
                ("pose", float, (joints, 3)),
                ("velocity", float, (joints, 3)),
            ],
            align=True,
        )
        self.lost = LostPeople(joints)
        self._people = np.empty(0, self._record)
        self._time = self._epoch = 0.0
        self.restart(0)

    def restart(self, uptime: float) -> None:
        """After a break nobody's motion is known, so all are lost. Time starts again from 0."""
        self._lose(np.ones(len(self._people), bool))
        self._people = self._people[:0]
        self._buffer = PoseBuffer(len(self._anatomy.skeleton), self._frames, self._fps)
        self._time, self._epoch, self._blind_for = 0.0, uptime, uptime - self._epoch - self._time

    def move(self, matrix: Floats) -> None:
        """Takes everyone, and their past, into another frame by a (4, 4) transform."""
        people = self._people
        people["pose"] = transformed(people["pose"], matrix)
        people["velocity"] = people["velocity"] @ matrix[:3, :3].T
        self._buffer.move(matrix)
        move_sightings(people, matrix)
        move_sightings(self.lost.records, matrix)

    def drop(self, labels: Sequence[Label]) -> None:
        """Forgets tracks that were never people of their own."""

        def real(people: Records) -> Mask:
            pairs = zip(people["label"], people["first_label"], strict=True)
            return np.array([now != first or now not in labels for now, first in pairs], bool)

        self._buffer.regroup(staying := real(self._people), self._people["pose"][:0])
        self._people = self._people[staying]
        self.lost.keep(real(self.lost.records))

    def fits_better(self, matrix: Floats, time: float, detections: Floats) -> bool:
        """Whether the detections are nearer to where they were expected after that `move`."""
        return moves_toward(matrix, self._expected(time - self._time, time), detections)

    def news(self, captured_at: float, detections: Floats) -> Mask:
        """Which detections of a late frame show someone of whom we have nothing newer."""
        known = self._people["pose"][self._people["captured_at"] > captured_at - 1e-6]
        distances = median_seen(norm(known[:, None] - detections))
        _, stale = assign(
            distances, distances < SAME_BODY + WALK_SPEED * (self._time - captured_at)
        )
        return ~np.isin(np.arange(len(detections)), stale)

    def update(
        self,
        time: float,
        detections: Floats,
        labels: Sequence[Label],
        gravity_rotation: Floats | None,
        lags: Floats,
        *,
        late: bool,
    ) -> Tracks:
        """Detections (D, J, 3) are NaN where unseen, have a joint each, and are `lags` s old."""
        step, self._time = time - self._time, time
        measured = np.full_like(self._people["pose"], np.nan)
        up = _up(gravity_rotation)
        unmatched = np.ones(len(detections), bool)
        if len(self._people):
            expected = self._expected(step, time)
            # A late frame says nothing of anyone who has been captured since.
            newest = time - lags.min(initial=np.inf) - 1e-6 if late else np.inf
            free = self._people["captured_at"] < newest
            tracks, matched = associate(
                self._anatomy.skeleton, self._people, free, expected, time, detections, labels, up
            )
            measured[tracks], unmatched[matched] = detections[matched], False
            self._people["lag"][tracks] = lags[matched]
            measured = self._reject_outliers(measured, expected, step, gravity_rotation)
            self._fill(measured, expected, step, gravity_rotation)
        newcomers = [label for label, new in zip(labels, unmatched, strict=True) if new]
        measured = self._manage_tracks(
            measured, detections[unmatched], newcomers, lags[unmatched], gravity_rotation
        )

        people = self._people
        unseen = time - people["seen_at"]
        self._buffer.append(time, people["pose"], unseen)
        window = self._buffer.window()
        ages = time - people["unbroken_since"]
        back = min(2, len(window) - 1)
        span = np.clip(ages, 1 / self._fps, back / self._fps)
        people["velocity"] = (window[-1] - window[-1 - back])[..., :3] / span[:, None, None]
        self._update_uncertainty(step)
        self._note_sightings(unseen.min(1) == 0, ages, time - people["lag"])
        order = people["id"].argsort()
        window = window[:, order]
        return Tracks(
            people["id"][order],
            window[..., :3],
            measured[order],
            ages[order],
            people["uncertainty"][order],
            window[..., 3],
            time - people["captured_at"][order],
            self._min_radius(unseen, gravity_rotation)[order],
        )

    def _note_sightings(self, seen: Mask, ages: Floats, captured_at: Floats) -> None:
        people = self._people
        since = np.maximum(captured_at - people["captured_at"], 0)
        np.copyto(people["captured_at"], captured_at, where=seen)
        seen = seen & (since > 1e-7)  # fusion repeats a slow camera's view
        people["sightings"] += seen
        if (doubted := seen & (people["unconfirmed"] > 0)).any():
            elsewhere = median_seen(norm(people["pose"] - people["sure_pose"])) > SAME_BODY
            people["unconfirmed"][doubted] = ((people["unconfirmed"] - 1) * elsewhere)[doubted]
        sure = seen & (people["unconfirmed"] == 0)
        np.copyto(people["sure_pose"], people["pose"], where=sure[:, None, None])
        change = self._anatomy.skeleton.pelvis @ people["velocity"] - people["sure_velocity"]
        share = np.minimum(sure * since / np.clip(ages, 0.1, COURSE_TIME), 1)
        people["sure_velocity"] += change * share[:, None]

    def _min_radius(self, unseen: Floats, gravity_rotation: Floats | None) -> Floats:
        people = self._people
        late = self._time - people["captured_at"]
        if not (unseen.any() or late.any() or people["unconfirmed"].any()):  # the usual case
            return unseen
        # They may have stopped where they were last seen, and a leap may be a phantom's.
        radius: Floats = np.maximum(
            norm(people["pose"] - people["sure_pose"]), WALK_SPEED * late[:, None]
        )
        hidden_for = unseen - unseen.min(1, keepdims=True)
        if (guessed := hidden_for > RELAX_AFTER).any():
            poses = np.where(guessed[..., None], np.nan, people["pose"])
            level = poses if gravity_rotation is None else poses @ gravity_rotation
            error = np.minimum(self._anatomy.posture_error(level), REACH_SPEED * hidden_for)
            radius = radius + error
        return radius

    def _lose(self, who: Mask) -> None:
        self.lost.add(self._people[who], self._epoch + self._people["captured_at"][who])

    def _expected(self, step: float, time: float) -> Floats:
        """The body keeps its velocity. A limb's swing dies away once it is out of sight."""
        people = self._people
        body = (self._anatomy.skeleton.pelvis @ people["velocity"])[:, None]
        swing = 0.1 * np.exp((people["seen_at"] - (time - step)) / 0.15) * -np.expm1(-step / 0.1)
        expected: Floats = (
            people["pose"] + body * step + (people["velocity"] - body) * swing[..., None]
        )
        return expected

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
        surprise = norm(shared_error(errors)[:, 0])
        leapt = surprise > 0.2 + 3 * step + 0.4 * hidden_for
        # What turns up beside a hidden person may be a phantom, and they may not have moved.
        doubted = leapt | ((hidden_for > 1e-6) & (surprise > SAME_BODY))
        people["unconfirmed"][doubted] = CONFIRMING_SIGHTINGS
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
        lags: Floats,
        gravity_rotation: Floats | None,
    ) -> Floats:
        """Loses people hidden too long and adds the new. Returns `measured` for who is left."""
        people, time = self._people, self._time
        last_seen = people["seen_at"].max(1)
        staying: Mask = time - last_seen <= self._max_hidden
        if staying.all() and not len(entering):
            return measured
        staying[np.argsort(-last_seen, kind="stable")[MAX_TRACKS - len(entering) :]] = False
        self._lose(~staying)
        new = np.zeros(len(entering), self._record)
        new["pose"] = self._anatomy.completed(entering, gravity_rotation)
        blind_for = self._blind_for * (time < RETURN_TIME)
        back = self.lost.reclaim(
            new, entering, labels, _up(gravity_rotation), self._epoch + time, blind_for
        )
        new["unconfirmed"][back] = CONFIRMING_SIGHTINGS
        in_use = np.concatenate([people["id"][staying], self.lost.records["id"], new["id"][back]])
        unknown = [label for label, known in zip(labels, back, strict=True) if not known]
        new["id"][~back] = self._id_source.issue(unknown, in_use.tolist())
        new["first_label"][~back] = unknown
        new["label"], new["lag"] = labels, lags
        new["captured_at"] = time - lags - 1e-3
        new["unbroken_since"] = new["unflipped_at"] = time
        new["seen_at"] = np.where(np.isnan(entering[..., 0]), NEVER, time)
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


def _up(gravity_rotation: Floats | None) -> Floats:
    return _Z if gravity_rotation is None else gravity_rotation[:, 2]
