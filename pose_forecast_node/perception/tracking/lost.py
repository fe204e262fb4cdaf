"""People who may be there with no skeleton: those whom the tracker has lost, and shapes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.observation import CONFIRMING_SIGHTINGS, MAX_PEOPLE, Label
from pose_forecast_node.perception.tracking.identities import newcomers, reidentify
from pose_forecast_node.perception.tracking.roster import Entry
from pose_forecast_node.skeleton.anatomy import WALK_SPEED
from pose_forecast_node.skeleton.geometry import median_seen, norm, transformed

Records = NDArray[Any]

MAX_LOST = 2 * MAX_PEOPLE
LOST_RADIUS, MAX_SLACK = 1.0, 3.0  # metres
BRAKING_TIME, MAX_BRAKING = 0.5, 0.6  # seconds and metres, within which a walker comes to rest
FOLLOWING = 0.3  # seconds for which someone who is not seen in every frame is still followed
SHAPE_DOUBT = 0.4  # metres nearer than a skeleton that a shape must be, to be taken for someone
RETURN_TIME = 1.0  # seconds after a break, within which the people from before it are expected
COURSE_TIME = 0.4  # seconds over which a velocity is averaged; the last frames are often poor


def sighting_fields(joints: int) -> list[tuple[Any, ...]]:
    """What is known of a person, tracked or lost. `sure` values are of the last sure sighting."""
    return [
        ("id", np.int64),
        ("label", object),
        ("first_label", object),
        ("sightings", np.int64),
        ("unconfirmed", np.int64),  # sightings to go until a leap is believed
        ("sure_pose", float, (joints, 3)),
        ("sure_velocity", float, 3),
    ]


@dataclass(frozen=True)
class Lost:
    """L people with no skeleton, in metres and seconds. Each is within LOST_RADIUS of `poses`."""

    ids: Ints
    poses: Floats
    """(L, J, 3): where they would have come to rest."""
    velocities: Floats
    """(L, 3) when last seen."""
    unseen_for: Floats
    """Since they had a skeleton. For someone who never had one it starts above `max_hidden`."""
    undetected_for: Floats
    """Since they had a skeleton or a shape."""
    confirmed: Mask
    """False for what may have been a phantom."""
    near_robot: Mask
    """Held until there is evidence that they have gone."""
    shape: Mask
    """Last seen as a shape in the depth, so their pose is only a standing body's."""
    vacated: Mask
    """Depth has seen through everywhere that they could be."""

    def __getitem__(self, rows: Mask) -> "Lost":
        return Lost(*(column[rows] for column in vars(self).values()))


class LostPeople:
    """Remembers the lost, and knows them again. Times are seconds that run on through breaks."""

    def __init__(self, joints: int, max_hidden: float) -> None:
        self._max_hidden = max_hidden
        self._shared = [name for name, *_ in sighting_fields(joints)]
        flags = ("near_robot", "released", "shape", "vacated", "restored", "was_in_view")
        own = [("seen_at", float), ("detected_at", float), *((flag, bool) for flag in flags)]
        self.records: Records = np.empty(0, np.dtype([*sighting_fields(joints), *own], align=True))
        self.nobody = self.view(0, None)
        self.restored_at, self._down_for = -np.inf, 0.0

    def add(self, tracks: Records, seen_at: Floats) -> None:
        self._append(self._records_of(tracks, seen_at))

    def _records_of(self, tracks: Records, seen_at: Floats) -> Records:
        new = np.zeros(len(tracks), self.records.dtype)
        new[self._shared], new["seen_at"] = tracks[self._shared], seen_at
        new["detected_at"] = seen_at
        return new

    def entries(self, tracks: Records, seen_at: Floats, now: float) -> list[Entry]:
        """Those present, and the `tracks` as if they were lost now."""
        records = np.concatenate([self.records, self._records_of(tracks, seen_at)])
        records = records[~records["released"]]
        in_view = records["was_in_view"] = now - records["detected_at"] < FOLLOWING
        # Their next frames would have told someone who has just come from a phantom.
        records["sightings"][in_view] = CONFIRMING_SIGHTINGS
        # A tracker that restarts too would give a hidden person's id to the first that it sees.
        records["label"][~in_view] = None
        columns = (records[name].tolist() for name in Entry.__struct_fields__)
        return [Entry(*row) for row in zip(*columns, strict=True)]

    def restore(
        self, entries: list[Entry], matrix: Floats, shift: float, now: float, down_for: float
    ) -> None:
        """The (4, 4) `matrix` takes them into our frame, and `shift` seconds onto our clock."""
        new = np.zeros(len(entries), self.records.dtype)
        for record, entry in zip(new, entries, strict=True):
            for name, value in structs.asdict(entry).items():
                record[name] = value
        new["first_label"], new["restored"] = None, True
        new["seen_at"] += shift
        new["detected_at"] += shift
        move_sightings(new, matrix)
        self._append(new)
        self.restored_at, self._down_for = now, down_for

    def follow(
        self,
        poses: Floats,
        distinct: Mask,
        alone: Mask,
        up: Floats,
        now: float,
        new_id: Callable[[], int],
    ) -> None:
        """Takes shapes (N, J, 3) for the people whom they continue, and the rest for new ones.

        One that is not `distinct` may be someone tracked, so can only be one that was followed. One
        that is not `alone` may be their load, so cannot be a skeleton that was lost long ago.
        """
        records, new = self.records, np.ones(len(poses), bool)
        undetected_for = now - records["detected_at"]
        followed = undetected_for < FOLLOWING
        likely = records["shape"] | (undetected_for < self._max_hidden + 2 * FOLLOWING)
        for known, allowed, slack in (
            (followed, new, 0.0),
            (likely & ~followed, distinct, -SHAPE_DOUBT),
            (~likely, distinct & alone, -SHAPE_DOUBT),
        ):
            rows, shapes = np.flatnonzero(known), np.flatnonzero(new & allowed)
            if len(rows) and len(shapes):
                offered = poses[shapes], [None] * len(shapes)
                same = reidentify(records[rows], undetected_for[rows], *offered, up, slack)
                for row, shape in zip(rows[same[0]], shapes[same[1]], strict=True):
                    _sight(records[row], poses[shape], now)
                    new[shape] = False
        for pose in poses[new & distinct]:
            record = np.zeros(1, records.dtype)
            record["id"], record["label"], record["first_label"] = new_id(), None, None
            record["sure_pose"], record["seen_at"] = pose, now - self._max_hidden - FOLLOWING
            _sight(record[0], pose, now)
            self._append(record)

    def claims(self, detections: Floats, expected: Floats, now: float) -> Mask:
        """Which detections (D, J, 3) are nearer to a shape than to any `expected` track."""
        records = self.records
        shapes = records["sure_pose"][records["shape"] & (now - records["detected_at"] < FOLLOWING)]
        if not (len(shapes) and len(expected)):
            return np.zeros(len(detections), bool)
        to_shape, to_track = (
            median_seen(norm(poses[:, None] - detections)).min(0) for poses in (shapes, expected)
        )
        return np.asarray(to_shape < to_track)

    def _append(self, new: Records) -> None:
        records = np.concatenate([self.records, new])
        # If there is no room, those who matter least to the robot go first.
        rank = np.lexsort((records["detected_at"], records["near_robot"], ~records["released"]))
        self.records = records[np.sort(rank[-MAX_LOST:])]

    def reclaim(
        self,
        arrivals: Records,
        poses: Floats,
        labels: Sequence[Label],
        up: Floats,
        now: float,
        blind_for: float,
    ) -> Mask:
        """Gives those of the `arrivals` who were lost their past back. Returns who they are.

        After `blind_for` seconds with no input they may be far off, and nobody was seen coming.
        """
        found = np.zeros(len(arrivals), bool)
        if not (len(self.records) and len(arrivals)):
            return found
        restarted = now - self.restored_at < RETURN_TIME
        slack = min(WALK_SPEED * max(blind_for, self._down_for * restarted), MAX_SLACK)
        records = self.records
        unseen_for = now - records["detected_at"]
        lost, rows = reidentify(
            records, unseen_for, poses, labels, up, slack * ~records["near_robot"]
        )
        if restarted:
            # Someone in plain view near the robot may have walked too, if it can be nobody else.
            left = np.setdiff1d(np.flatnonzero(records["was_in_view"]), lost)
            new = np.setdiff1d(np.flatnonzero(~newcomers(records["label"].tolist(), labels)), rows)
            offered = poses[new], [labels[row] for row in new.tolist()]
            same = reidentify(records[left], unseen_for[left], *offered, up, slack)
            lost, rows = np.append(lost, left[same[0]]), np.append(rows, new[same[1]])
        arrivals[self._shared][rows], found[rows] = records[self._shared][lost], True
        self.records = np.delete(records, lost)
        return found

    def view(self, now: float, up: Floats | None) -> Lost:
        """Those who are released too, in the order of `records`."""
        records = self.records
        velocities = records["sure_velocity"].copy()
        if up is not None:  # someone who crouches does not go on through the floor
            velocities -= np.outer(velocities @ up, up)
        braking = np.minimum(BRAKING_TIME, MAX_BRAKING / (norm(velocities) + 1e-9))
        undetected_for = now - records["detected_at"]
        # A shape that is still being followed must stay well inside its radius.
        braking *= np.where(records["shape"], np.minimum(0.5 + undetected_for, 1), 1)
        return Lost(
            records["id"].copy(),
            records["sure_pose"] + (velocities * braking[:, None])[:, None],
            velocities,
            now - records["seen_at"],
            undetected_for,
            records["sightings"] >= CONFIRMING_SIGHTINGS,
            *(records[flag].copy() for flag in ("near_robot", "shape", "vacated")),
        )

    def keep(self, rows: Mask) -> None:
        self.records = self.records[rows]


def _sight(record: np.void, pose: Floats, now: float) -> None:
    since, travel = now - record["detected_at"], (pose - record["sure_pose"]).mean(0)
    record["sure_velocity"] += (travel - since * record["sure_velocity"]) / max(since, COURSE_TIME)
    record["sure_pose"], record["detected_at"] = pose, now
    record["sightings"] += 1
    record["shape"], record["released"], record["vacated"] = True, False, False


def move_sightings(records: Records, matrix: Floats) -> None:
    records["sure_pose"] = transformed(records["sure_pose"], matrix)
    records["sure_velocity"] = records["sure_velocity"] @ matrix[:3, :3].T
