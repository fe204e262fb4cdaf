"""People whom the tracker has lost, and who may still be there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.observation import CONFIRMING_SIGHTINGS, MAX_PEOPLE, Label
from pose_forecast_node.perception.tracking.identities import reidentify
from pose_forecast_node.skeleton.geometry import norm, transformed

Records = NDArray[Any]

MAX_LOST = 2 * MAX_PEOPLE
LOST_RADIUS, MAX_SLACK = 1.0, 3.0  # metres
BRAKING_TIME, MAX_BRAKING = 0.5, 0.6  # seconds and metres, within which a walker comes to rest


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
    """L people out of sight, in metres and seconds. Each joint is within LOST_RADIUS of `poses`."""

    ids: Ints
    poses: Floats
    """(L, J, 3): where they would have come to rest."""
    velocities: Floats
    """(L, 3) when last seen."""
    unseen_for: Floats
    confirmed: Mask
    """False for what may have been a phantom."""
    near_robot: Mask
    """Held until there is evidence that they have gone."""

    def __getitem__(self, rows: Mask) -> "Lost":
        return Lost(*(column[rows] for column in vars(self).values()))


class LostPeople:
    """Remembers the lost, and knows them again. Times are seconds that run on through breaks."""

    def __init__(self, joints: int) -> None:
        self._shared = [name for name, *_ in sighting_fields(joints)]
        own = [("seen_at", float), ("near_robot", bool), ("released", bool)]
        self.records: Records = np.empty(0, np.dtype([*sighting_fields(joints), *own], align=True))
        self.nobody = self.view(0, None)

    def add(self, tracks: Records, seen_at: Floats) -> None:
        new = np.zeros(len(tracks), self.records.dtype)
        new[self._shared], new["seen_at"] = tracks[self._shared], seen_at
        records = np.concatenate([self.records, new])
        # If there is no room, those who matter least to the robot go first.
        rank = np.lexsort((records["seen_at"], records["near_robot"], ~records["released"]))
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
        if len(self.records) and len(arrivals):
            slack = min(1.6 * blind_for, MAX_SLACK) * ~self.records["near_robot"]
            lost, rows = reidentify(
                self.records, now - self.records["seen_at"], poses, labels, up, slack
            )
            arrivals[self._shared][rows], found[rows] = self.records[self._shared][lost], True
            self.records = np.delete(self.records, lost)
        return found

    def view(self, now: float, up: Floats | None) -> Lost:
        """Those who are released too, in the order of `records`."""
        records = self.records
        velocities = records["sure_velocity"].copy()
        if up is not None:  # someone who crouches does not go on through the floor
            velocities -= np.outer(velocities @ up, up)
        braking = np.minimum(BRAKING_TIME, MAX_BRAKING / (norm(velocities) + 1e-9))
        return Lost(
            records["id"].copy(),
            records["sure_pose"] + (velocities * braking[:, None])[:, None],
            velocities,
            now - records["seen_at"],
            records["sightings"] >= CONFIRMING_SIGHTINGS,
            records["near_robot"].copy(),
        )

    def keep(self, rows: Mask) -> None:
        self.records = self.records[rows]


def move_sightings(records: Records, matrix: Floats) -> None:
    records["sure_pose"] = transformed(records["sure_pose"], matrix)
    records["sure_velocity"] = records["sure_velocity"] @ matrix[:3, :3].T
