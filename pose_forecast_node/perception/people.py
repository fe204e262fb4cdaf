"""From what a tracker reports to whole, identified people in a frame that stands still."""

from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.perception.frames.gravity import GravityEstimator
from pose_forecast_node.perception.frames.transformer import FrameTransformer
from pose_forecast_node.perception.sources.clock import StreamClock
from pose_forecast_node.perception.tracking.tracker import Tracker, Tracks
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm

VOTE_INTERVAL = 0.19  # seconds between looks at which way is up


@dataclass(frozen=True)
class Scene:
    stamp_ns: int
    frame_id: str
    segment: int
    """Counts the stream's breaks: gaps, jumps of the clock, and changes of frame."""
    seconds: float
    """Since the last break."""
    tracks: Tracks
    gravity_rotation: Floats | None
    """(3, 3): `points @ gravity_rotation` has z up. None if the frame is level already."""
    unlocalized: int
    """People whom the tracker reports without a single usable joint."""

    def to_gravity_frame(self, points: Floats) -> Floats:
        return points if self.gravity_rotation is None else points @ self.gravity_rotation


class Perception:
    def __init__(self, skeleton: Skeleton, frames: int, fps: float, settings: Settings) -> None:
        self.transformer = FrameTransformer(skeleton, settings.fixed_frame)
        self.up = GravityEstimator(skeleton, "")
        self._skeleton, self._settings, self._fps = skeleton, settings, fps
        self._anatomy = Anatomy(skeleton)
        self._tracker = Tracker(self._anatomy, frames, fps, settings.max_hidden)
        self._clock = StreamClock()
        self._segment = 0
        self._refused: tuple[int, str] | None = None
        self._frame: str | None = None
        self._voted_at = -np.inf

    def observe(self, observation: Observation, received_ns: int) -> Scene:
        """Raises InputError, with the reason, for a frame that must not be answered."""
        tick = self._clock.read(observation.stamp_ns, received_ns)
        frame, poses = self._place(observation, tick.stamp_ns)
        poses = self._anatomy.without_impossible(poses)
        if frame != self._frame:
            self._frame, self.up = frame, GravityEstimator(self._skeleton, frame)
            tick = tick._replace(seconds=0.0, after_break=True)
        self._clock.accept(tick)
        if tick.after_break:
            self._tracker.reset()
            self._segment += 1
            self._voted_at = -np.inf

        usable = np.flatnonzero(~np.isnan(poses[..., 0]).all(1))
        labels = observation.labels or (None,) * len(poses)
        finding_up = self._settings.up == "auto"
        if finding_up and self.up.measured_tilt is None and not self.up.only_lying:
            self.up.observe(poses, np.zeros(len(poses)))
        level = self.up.rotation
        tracks = self._tracker.update(
            tick.seconds,
            poses[usable],
            [labels[row] for row in usable],
            level,
        )
        if finding_up and tick.seconds - self._voted_at > VOTE_INTERVAL:
            self._voted_at = tick.seconds
            travel = norm(self._skeleton.pelvis @ (tracks.window[-1] - tracks.window[0]))
            self.up.observe(tracks.measured, travel * self._fps / (len(tracks.window) - 1))
        if len(poses) and not len(tracks.ids):
            # An empty forecast would tell the robot that nobody is there.
            raise InputError(
                "The tracker reports people, but no usable 3D joint of any. Check its depth "
                "image and CameraInfo, and the min_confidence parameter."
            )
        unlocalized = len(poses) - len(usable)
        return Scene(tick.stamp_ns, frame, self._segment, tick.seconds, tracks, level, unlocalized)

    def _place(self, observation: Observation, stamp_ns: int) -> tuple[str, Floats]:
        """People who could not be placed are not tracked, so an empty frame must not clear them."""
        if self._refused and not len(observation.poses):
            refused_ns, reason = self._refused
            if abs(stamp_ns - refused_ns) <= self._settings.max_hidden * NANOSECONDS:
                raise InputError(reason)
        try:
            placed = self.transformer.place(observation, stamp_ns)
        except InputError as error:
            self._refused = stamp_ns, str(error)
            raise
        self._refused = None
        return placed

    def notes(self) -> list[str]:
        """What is being corrected, or cannot be, that the user had better fix at the source."""
        notes = []
        if (unit := self.transformer.units.unit) not in (None, "metres"):
            notes.append(
                f"The joints are in {unit}. Forecasts are in metres; set the tracker's unit."
            )
        if self.up.rotation is not None:
            notes.append(
                f"Frame '{self._frame}' is {self.up.measured_tilt:.0f} degrees off level, "
                "judging by the people, so up is taken from them. "
                "Publish the camera's true pose in TF."
            )
        if self.up.only_lying:
            notes.append(f"Everyone is lying down, or else z is not up in frame '{self._frame}'.")
        if self._frame == "" and self.transformer.units.unit:
            notes.append("The skeletons name no frame, so RViz cannot show the forecasts.")
        return notes
