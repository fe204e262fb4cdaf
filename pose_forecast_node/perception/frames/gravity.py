"""Finds which way is up from the people, and checks the frame's z axis against it."""

import math
from collections.abc import Sequence

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import Z_AXIS, gravity_rotation, nan_as_zero, norm

# Level by ROS convention, so it takes more to overrule them.
ROBOT_FRAMES = ("map", "odom", "base_link", "base_footprint")
LEVEL_FRAMES = (*ROBOT_FRAMES, "world", "_level")
WALKING, STANDING, TORSO_ONLY = range(3)  # kinds of vote, best first
WALKING_SPEED = 0.35  # m/s; nobody lying down travels this fast for long
RUNNING_SPEED = 1.7
VOTES = 200
WITNESSES, MIN_WITNESSES, DISPUTE_TIME = 10, 3, 30.0  # people, and seconds
LEVEL = math.cos(math.radians(2))
QUORUM = 4
STRAIGHT = math.cos(math.radians(25))
AGREEING = math.cos(math.radians(18))
RUNNERS_LEAN = math.cos(math.radians(40))
LYING = math.cos(math.radians(55))


class GravityEstimator:
    """Each body's long axis is a vote. The densest cluster of the best kind of vote wins."""

    def __init__(self, skeleton: Skeleton, frame: str) -> None:
        self.frame = frame
        self.level_by_name = frame.endswith(LEVEL_FRAMES)
        depth = skeleton.limb_carries.sum(1) * skeleton.legs
        feet = (depth == depth.max()) * skeleton.legs
        self._axes = np.stack([skeleton.spine, skeleton.pelvis - feet / max(feet.sum(), 1)])
        self._axes[1] *= feet.any()
        self._votes: list[Floats] = [np.empty((0, 3))] * 3
        self.up: Floats = Z_AXIS
        """The unit vector in use."""
        self.rotation: Floats | None = None
        """(3, 3): `points @ rotation` has z up. None while the frame is level already."""
        self.measured_tilt: float | None = None
        """Degrees between the people and the frame's z axis, once there is evidence."""
        self.stated = False
        """A robot has said which way is up, so the people only check it."""
        self._people: dict[int, Floats] = {}
        self._disputed_since: float | None = None
        self.error = ""
        self.only_lying = False
        """Everyone so far is horizontal in a frame that should be level."""

    def state(self, up: Floats) -> None:
        self.stated, self.up = True, up
        self.rotation = None if up[2] > LEVEL else gravity_rotation(up)

    def observe(self, poses: Floats, speeds: Floats, ids: Sequence[int] = ()) -> None:
        """Poses (P, J, 3) with NaN where unseen, speeds in m/s (NaN: unknown), and ids."""
        unknown = np.abs(self._axes) @ np.isnan(poses) > 0
        axes = np.where(unknown, np.nan, self._axes @ nan_as_zero(poses))
        people = zip(axes, norm(axes).tolist(), speeds.tolist(), strict=True)
        for row, ((spine, legs), (torso_length, leg_length), speed) in enumerate(people):
            if not torso_length > 0.05:
                continue
            straight = spine @ legs > STRAIGHT * torso_length * leg_length
            axis = spine + legs if straight else spine
            axis = axis / math.hypot(*axis)
            if self.level_by_name and not speed < RUNNING_SPEED and axis[2] > RUNNERS_LEAN:
                continue  # they may be running
            if ids and straight:
                self._people[ids[row]] = 0.98 * self._people.pop(ids[row], 0 * axis) + axis
            walking = speed > WALKING_SPEED
            if self.level_by_name and not walking and (not straight or abs(axis[2]) < LYING):
                self.only_lying = self.measured_tilt is None and abs(axis[2]) < LYING / 2
                continue
            kind = TORSO_ONLY if not straight else WALKING if walking else STANDING
            self._votes[kind] = np.concatenate([self._votes[kind][1 - VOTES :], axis[None]])
        self._decide()

    def check(self, uptime: float) -> None:
        """Sets `error` once nearly all of the last few people have long leant the same way."""
        while len(self._people) > WITNESSES:
            del self._people[next(iter(self._people))]
        witnesses, tilt = [axis for axis in self._people.values() if math.hypot(*axis) > 3], 0.0
        if self.stated and len(witnesses) >= MIN_WITNESSES:
            axes = np.array(witnesses)
            axes /= norm(axes)[:, None]
            agree = axes @ axes.T > AGREEING
            mean = axes[agree[agree.sum(1).argmax()]].mean(0)
            if agree.sum(1).max() >= 0.8 * len(axes):
                tilt = math.degrees(math.acos(min(mean @ self.up / norm(mean), 1)))
        self.error = ""
        if tilt < 15:
            self._disputed_since = None
        elif self._disputed_since is None:
            self._disputed_since = uptime
        elif uptime - self._disputed_since > DISPUTE_TIME:
            self.error = (
                f"People stand {tilt:.0f} degrees off the robot's vertical in '{self.frame}', "
                "so their forecasts are poor. Correct the camera's pose in TF."
            )

    def notes(self) -> list[str]:
        if self.error:
            return [self.error]
        if self.rotation is not None and not self.stated:
            return [
                f"Frame '{self.frame}' is {self.measured_tilt:.0f} degrees off level, "
                "judging by the people, so up is taken from them. "
                "Publish the camera's true pose in TF."
            ]
        lying = f"Everyone is lying down, or else z is not up in frame '{self.frame}'."
        return [lying] if self.only_lying and self.rotation is None else []

    def _decide(self) -> None:
        kinds = [kind for kind in range(3) if len(self._votes[kind]) >= QUORUM]
        if not self.level_by_name:  # with nothing else to go on, one vote beats none
            kinds += [kind for kind in range(3) if len(self._votes[kind])]
        if not kinds:
            return
        votes = self._votes[kinds[0]]
        candidates = votes[:: -1 - len(votes) // 16]
        centre = candidates[(candidates @ votes.T > AGREEING).sum(1).argmax()]
        if kinds[0] == WALKING:  # people standing lean less, so those who agree sharpen it
            votes = np.concatenate([votes, self._votes[STANDING]])
        total = (votes @ centre > AGREEING) @ votes
        up = total / norm(total)
        self.measured_tilt = math.degrees(math.acos(min(max(up[2], -1), 1)))
        self.only_lying = False
        if self.stated:
            return
        # People lean, so a small tilt says more about them than about the frame.
        leaning = (15, 50) if self.level_by_name else (6, 15)
        tilted = self.measured_tilt > leaning[kinds[0] == TORSO_ONLY]
        self.up, self.rotation = (up, gravity_rotation(up)) if tilted else (Z_AXIS, None)
