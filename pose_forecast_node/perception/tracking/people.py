"""The second stage: from detections to whole, identified people."""

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.perception.frames.gravity import GravityEstimator
from pose_forecast_node.perception.sources.source import Measurement
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.perception.tracking.tracker import Tracker
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm

VOTE_INTERVAL = 0.19  # seconds between looks at which way is up


class People:
    """Tracks everyone, and keeps `frames` poses of each at `fps`: measurements in, scenes out."""

    def __init__(self, skeleton: Skeleton, frames: int, fps: float, settings: Settings) -> None:
        self.gravity = GravityEstimator(skeleton, "")
        self._skeleton, self._settings, self._fps = skeleton, settings, fps
        self._tracker = Tracker(Anatomy(skeleton), frames, fps, settings.max_hidden)
        self._segment = 0
        self._voted_at = -np.inf

    def update(self, measurement: Measurement) -> Scene:
        tick, frame, poses = measurement.tick, measurement.frame_id, measurement.poses
        if frame != self.gravity.frame:
            self.gravity = GravityEstimator(self._skeleton, frame)
        if tick.after_break:
            self._tracker.reset()
            self._segment += 1
            self._voted_at = -np.inf

        usable = np.flatnonzero(~np.isnan(poses[..., 0]).all(1))
        gravity, finding_up = self.gravity, self._settings.up == "auto"
        if finding_up and gravity.measured_tilt is None and not gravity.only_lying:
            gravity.observe(poses, np.zeros(len(poses)))
        rotation, labels = gravity.rotation, [measurement.labels[row] for row in usable]
        tracks = self._tracker.update(tick.seconds, poses[usable], labels, rotation)
        if finding_up and tick.seconds - self._voted_at > VOTE_INTERVAL:
            self._voted_at = tick.seconds
            travel = norm(self._skeleton.pelvis @ (tracks.window[-1] - tracks.window[0]))
            gravity.observe(tracks.measured, travel * self._fps / (len(tracks.window) - 1))
        if len(poses) and not len(tracks.ids):
            # An empty forecast would tell the robot that nobody is there.
            raise InputError(
                "The tracker reports people, but no usable 3D joint of any. Check its depth "
                "image and CameraInfo, and the min_confidence parameter."
            )
        when = tick.stamp_ns, measurement.stale_ns, frame, self._segment, tick.seconds
        return Scene(*when, tracks, rotation, len(poses) - len(usable))
