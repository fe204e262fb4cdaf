"""The second stage: from detections to whole, identified people."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import CONFIRMING_SIGHTINGS, NANOSECONDS, hold_time
from pose_forecast_node.perception.frames.gravity import GravityEstimator
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.sources.measurement import Measurement
from pose_forecast_node.perception.tracking.depth_watch import DepthWatch, Locator
from pose_forecast_node.perception.tracking.lost import Lost
from pose_forecast_node.perception.tracking.roster import NOBODY, Roster
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.perception.tracking.tracker import Tracker
from pose_forecast_node.perception.tracking.tracks import Tracks
from pose_forecast_node.perception.tracking.unlocalized import Unlocalized
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm

VOTE_INTERVAL = 0.19  # seconds between looks at which way is up
REPEAT = 0.001  # seconds of lag, below which a stamp is the same as the last
RECALL = 10.0  # seconds for which someone who is released still gets their id back


class Verdict(NamedTuple):
    """For each of the lost."""

    near_robot: Mask
    released: Mask
    """No longer counted as present, but still known if they come back."""


class People:
    """Tracks everyone, and keeps `frames` poses of each at `fps`: measurements in, scenes out."""

    def __init__(
        self,
        skeleton: Skeleton,
        frames: int,
        fps: float,
        settings: Settings,
        robot_up: Callable[[str, int], Floats | None],
        judge: Callable[[Lost, Measurement], Verdict],
        locate_robot: Locator,
    ) -> None:
        """`robot_up` gives up in a frame at a time, if a robot can. `judge` says who has gone."""
        self.gravity = GravityEstimator(skeleton, "")
        self._skeleton, self._settings, self._fps = skeleton, settings, fps
        self._robot_up, self._judge = robot_up, judge
        self._tracker = Tracker(Anatomy(skeleton), frames, fps, settings.max_hidden)
        self.depth = DepthWatch(skeleton, self._tracker.lost, self._tracker.new_id, locate_robot)
        self._unlocalized = Unlocalized(settings.hold_lost)
        self._hold_restored = hold_time(CONFIRMING_SIGHTINGS, settings.hold_lost)
        self._segment = 0
        self._voted_at = -np.inf
        self._inherited: Roster | None = None
        """People from before a restart, until they have their places."""
        self._transforms = TfBuffer()
        self._uptime, self._received_ns, self._refused = 0.0, 0, 0

    def update(self, measurement: Measurement) -> Scene:
        """Raises InputError, with the reason, for a frame that must not be answered."""
        if not measurement.frame_id and not len(measurement.poses):
            # Some trackers name no frame until they see someone, but the lost need theirs.
            frame = self._inherited.frame_id if self._inherited else self.gravity.frame
            measurement = replace(measurement, frame_id=frame) if frame else measurement
        tick, poses, tracker = measurement.tick, measurement.poses, self._tracker
        if measurement.frame_id != self.gravity.frame and tracker.lost.records["restored"].any():
            self._inherited = self.roster()  # the first frames' guess was wrong, so place them anew
            tracker.clear()
        if self._inherited:
            self._restore(self._inherited, measurement)
        self._uptime, self._received_ns, self._refused = tick.uptime, tick.received_ns, 0
        if tick.after_break:
            self._restart(measurement)
        if measurement.duplicates:
            tracker.drop(measurement.duplicates)
        rows: Ints = np.nonzero(np.isfinite(poses[..., 0]).any(1))[0]
        placed = len(rows) * measurement.in_metres
        unlocalized = self._unlocalized.update(tick.uptime, len(poses) - placed, placed)
        if tick.lag is not None:
            rows = self._news(measurement, rows, tick.lag)
        jump, detections = measurement.jump, poses.take(rows, 0)
        if jump is not None and tracker.fits_better(jump, tick.seconds, detections):
            tracker.move(jump)

        voting = tick.seconds - self._voted_at > VOTE_INTERVAL
        rotation = self._gravity_rotation(measurement, voting)
        labels = [measurement.labels[row] for row in rows.tolist()]
        tracks = tracker.update(
            tick.seconds,
            detections,
            labels,
            rotation,
            measurement.lags.take(rows),
            late=tick.lag is not None,
        )
        if voting:
            self._vote(tracks, measurement)
        self.depth.update(measurement, tracks, self.gravity)
        lost = self._lost(measurement)
        if unlocalized and not len(tracks.ids) + len(lost.ids):
            # An empty forecast would tell the robot that nobody is there.
            raise InputError(
                "The tracker reports people, but no usable 3D joint of any. Check its depth "
                "image, CameraInfo and TF, and the min_confidence parameter."
            )
        return Scene(
            tick.stamp_ns,
            measurement.stale_ns,
            measurement.frame_id,
            self._segment,
            tick.seconds,
            tracks,
            lost,
            rotation,
            unlocalized,
            measurement.cameras,
            measurement.blind,
        )

    def refuse(self, people: int) -> None:
        """A frame with so many people could not be used."""
        self._refused = max(self._refused, people)

    def roster(self) -> Roster:
        """Who is present, for `inherit`."""
        if self._inherited:
            return self._inherited
        people = self._tracker.entries()
        unknown = self._refused - sum(person.was_in_view for person in people)
        return Roster(
            frame_id=self.gravity.frame,
            people=people,
            unlocalized=max(self._unlocalized.count, unknown),
            uptime=self._uptime,
            received_at=self._received_ns / NANOSECONDS,
        )

    def inherit(self, roster: Roster, transforms: TfBuffer) -> None:
        """Call it before the first frame. None is answered until those people have their places."""
        self._inherited, self._transforms = roster, transforms

    def forget_lost(self) -> int:
        """Returns how many there were."""
        inherited, self._refused = 0, 0
        if self._inherited:
            inherited, self._inherited = len(self._inherited.people), NOBODY
        released = self._tracker.lost.records["released"]
        self._tracker.lost.keep(released)
        self._unlocalized.forget()
        self.depth.forget()
        return int((~released).sum()) + inherited

    def _restore(self, roster: Roster, measurement: Measurement) -> None:
        tick, frame, people = measurement.tick, measurement.frame_id, roster.people
        fault = roster.fault
        matrix: Floats = np.eye(4)
        if any(len(person.sure_pose) != len(self._skeleton) for person in people):
            fault = "They were tracked with another model's joints."
        elif people and frame != roster.frame_id:
            try:
                matrix = self._transforms.lookup(frame, roster.frame_id, tick.stamp_ns)
            except InputError:
                fault = f"They were in '{roster.frame_id}', which TF does not place in '{frame}'."
        if fault:
            raise InputError(
                f"People from before the restart may still be there. {fault} "
                "If nobody is hidden near the robot, call ~/forget_lost."
            )
        self._inherited = None
        self.gravity = GravityEstimator(self._skeleton, frame)
        self._tracker.restart(tick.uptime - tick.seconds)  # the first frames may have been refused
        down_for = max(tick.received_ns / NANOSECONDS - roster.received_at, 0)
        shift = tick.uptime - down_for - roster.uptime
        if people:
            self._tracker.lost.restore(people, matrix, shift, tick.uptime, down_for)
        self._unlocalized.forget()
        self._unlocalized.add(tick.uptime, roster.unlocalized, sum(p.was_in_view for p in people))
        self._lost(measurement)

    def _restart(self, measurement: Measurement) -> None:
        self._tracker.restart(measurement.tick.uptime)
        self._segment += 1
        self._voted_at = -np.inf
        if measurement.frame_id != self.gravity.frame:
            self._change_frame(measurement)
        self._lost(measurement)  # finds who is near the robot, before anyone can be taken for them

    def _change_frame(self, measurement: Measurement) -> None:
        tracker, uptime = self._tracker, measurement.tick.uptime
        self.gravity = GravityEstimator(self._skeleton, measurement.frame_id)
        if measurement.from_last_frame is not None:
            tracker.move(measurement.from_last_frame)
        else:  # they are somewhere, but not in a frame that we can still use
            self._unlocalized.add(uptime, int((~tracker.lost.records["released"]).sum()))
            tracker.clear()

    def _news(self, measurement: Measurement, rows: Ints, lag: float) -> Ints:
        """A late frame may be a second publisher's, which sees someone that the first does not."""
        new = self._tracker.news(measurement.tick.seconds - lag, measurement.poses[rows])
        if new.any() or len(rows) < len(measurement.poses):
            return rows[new]
        raise InputError(
            "A frame arrived after a newer one."
            if lag > REPEAT
            else "A frame repeats the last stamp. If all do, check the tracker's clock."
        )

    def _gravity_rotation(self, measurement: Measurement, voting: bool) -> Floats | None:
        gravity, poses = self.gravity, measurement.poses
        if self._settings.up == "auto":
            frame, stamp_ns = measurement.frame_id, measurement.tick.stamp_ns
            if voting and (up := self._robot_up(frame, stamp_ns)) is not None:
                gravity.state(up)
            if not gravity.stated and gravity.measured_tilt is None and not gravity.only_lying:
                gravity.observe(poses, np.full(len(poses), np.nan))
        return gravity.rotation

    def _vote(self, tracks: Tracks, measurement: Measurement) -> None:
        self._voted_at = measurement.tick.seconds
        if self._settings.up == "auto":
            travel = norm(self._skeleton.pelvis @ (tracks.window[-1] - tracks.window[0]))
            span = np.minimum(tracks.ages, (len(tracks.window) - 1) / self._fps)
            speeds = travel / np.where(span > 0.1, span, np.nan)
            self.gravity.observe(tracks.measured, speeds, tracks.ids.tolist())
            self.gravity.check(measurement.tick.uptime)

    def _lost(self, measurement: Measurement) -> Lost:
        memory = self._tracker.lost
        if not len(memory.records):
            return memory.nobody
        lost = memory.view(measurement.tick.uptime, self.gravity.up)
        verdict = self._judge(lost, measurement)
        released = memory.records["released"] | verdict.released
        if measurement.tick.uptime - memory.restored_at < self._hold_restored:
            # The time that we were down is no evidence, and the robot's TF may not have come yet.
            released &= ~memory.records["restored"] | lost.vacated
        memory.records["released"] = released
        memory.records["near_robot"] = lost.near_robot[:] = verdict.near_robot & ~released
        memory.keep(~released | (lost.confirmed & (lost.unseen_for < RECALL)))
        return lost[~released]
