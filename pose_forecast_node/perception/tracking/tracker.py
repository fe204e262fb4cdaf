"""Follows people through noisy detections, and keeps a whole window of motion for each."""

from collections.abc import Sequence

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.observation import CONFIRMING_SIGHTINGS, MAX_PEOPLE, Label
from pose_forecast_node.perception.tracking.buffer import PoseBuffer
from pose_forecast_node.perception.tracking.filtering import NEVER, PoseFilter, as_expected
from pose_forecast_node.perception.tracking.identities import IdAllocator, assign, associate
from pose_forecast_node.perception.tracking.lost import (
    RETURN_TIME,
    LostPeople,
    Records,
    move_sightings,
    sighting_fields,
)
from pose_forecast_node.perception.tracking.roster import Entry
from pose_forecast_node.perception.tracking.sightings import SAME_BODY, note_sightings
from pose_forecast_node.perception.tracking.step import Step
from pose_forecast_node.perception.tracking.tracks import Tracks
from pose_forecast_node.perception.tracking.uncertainty import min_radius, update_uncertainty
from pose_forecast_node.skeleton.anatomy import WALK_SPEED, Anatomy
from pose_forecast_node.skeleton.geometry import median_seen, moves_toward, norm, transformed

MAX_TRACKS = 2 * MAX_PEOPLE


class Tracker:
    """Starts, continues and ends a track for each person. Metres and seconds."""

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
        self.lost = LostPeople(joints, max_hidden)
        self._people = np.empty(0, self._record)
        self._time = self._epoch = 0.0
        self.restart(0)

    def restart(self, uptime: float) -> None:
        """After a break nobody's motion is known, so all are lost. Time starts again from 0."""
        self._lose(np.ones(len(self._people), bool))
        self._people = self._people[:0]
        self._buffer = PoseBuffer(len(self._anatomy.skeleton), self._frames, self._fps)
        self._filter = PoseFilter(self._anatomy, self._buffer)
        self._time, self._epoch, self._blind_for = 0.0, uptime, uptime - self._epoch - self._time

    def clear(self) -> None:
        """Forgets everyone."""
        self._buffer.regroup(np.zeros(len(self._people), bool), self._people["pose"][:0])
        self._people = self._people[:0]
        self.lost.keep(np.zeros(len(self.lost.records), bool))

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

    def entries(self) -> list[Entry]:
        """Everyone present, whether tracked or lost."""
        people, epoch = self._people, self._epoch
        return self.lost.entries(people, epoch + people["captured_at"], epoch + self._time)

    def new_id(self) -> int:
        in_use = np.concatenate([self._people["id"], self.lost.records["id"]])
        return self._id_source.issue([None], in_use.tolist())[0]

    def fits_better(self, matrix: Floats, time: float, detections: Floats) -> bool:
        """Whether the detections are nearer to where they were expected after that `move`."""
        expected = self._filter.expected(self._people, Step(time, time - self._time, None))
        return moves_toward(matrix, expected, detections)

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
        step, self._time = Step(time, time - self._time, gravity_rotation), time
        people, expected = self._people, self._filter.expected(self._people, step)
        # A late frame says nothing of anyone who has been captured since.
        free = people["captured_at"] < (time - lags.min(initial=np.inf) - 1e-6 if late else np.inf)
        in_order = people["label"].tolist() == list(labels) and all(free.tolist())
        if in_order and as_expected(detections, expected):  # the usual case
            people["lag"], people["unflipped_at"] = lags, time
            self._filter.fill(people, detections, expected, step)
            return self._tracks(detections, step)

        rows = np.flatnonzero(~self.lost.claims(detections, expected, self._epoch + time))
        offered = detections[rows], [labels[row] for row in rows.tolist()]
        tracks, matched = associate(
            self._anatomy.skeleton, people, free, expected, time, *offered, step.up
        )
        matched = rows[matched]
        measured = np.full(expected.shape, np.nan)
        measured[tracks], people["lag"][tracks] = detections[matched], lags[matched]
        measured = self._filter.reject_outliers(people, measured, expected, step)
        self._filter.fill(people, measured, expected, step)
        new = sorted(set(range(len(detections))).difference(matched.tolist()))
        staying = time - people["seen_at"].max(1) <= self._max_hidden
        if new or not staying.all():
            self._regroup(staying, detections[new], [labels[i] for i in new], lags[new], step)
            measured = np.concatenate([measured[staying], detections[new]])
        return self._tracks(measured, step)

    def _tracks(self, measured: Floats, step: Step) -> Tracks:
        """Ends the step: all that follows from the new poses."""
        people, anatomy, time = self._people, self._anatomy, step.time
        unseen, ages = time - people["seen_at"], time - people["unbroken_since"]
        self._buffer.append(time, people["pose"], unseen)
        window = self._buffer.window()
        back = min(2, len(window) - 1)
        span = np.minimum(np.maximum(ages, 1 / self._fps), back / self._fps)
        people["velocity"] = (window[-1] - window[-1 - back])[..., :3] / span[:, None, None]
        update_uncertainty(people, unseen, step, anatomy)
        note_sightings(people, unseen.min(1) == 0, time, ages, anatomy.skeleton.pelvis)
        late = time - people["captured_at"]
        order = people["id"].argsort()
        window = window.take(order, 1)
        return Tracks(
            people["id"].take(order),
            np.ascontiguousarray(window[..., :3]),
            measured.take(order, 0),
            ages.take(order),
            people["uncertainty"].take(order, 0),
            window[..., 3],
            late.take(order),
            min_radius(people, unseen, late, step, anatomy).take(order, 0),
        )

    def _lose(self, who: Mask) -> None:
        self.lost.add(self._people[who], self._epoch + self._people["captured_at"][who])

    def _regroup(
        self, staying: Mask, entering: Floats, labels: Sequence[Label], lags: Floats, step: Step
    ) -> None:
        """Adds the new, and loses those not `staying`. To make room, it takes more out of that."""
        people, time = self._people, step.time
        last_seen = people["seen_at"].max(1)
        staying[np.argsort(-last_seen, kind="stable")[MAX_TRACKS - len(entering) :]] = False
        self._lose(~staying)
        new = np.zeros(len(entering), self._record)
        new["pose"] = self._anatomy.completed(entering, step.gravity_rotation)
        blind_for = self._blind_for * (time < RETURN_TIME)
        back = self.lost.reclaim(new, entering, labels, step.up, self._epoch + time, blind_for)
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
