"""Puts reported joints in metres, in a frame that stands still."""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import Observation, refuse_crowd
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.frames.units import UNKNOWN_UNIT, UnitEstimator
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm, transformed

MAX_DISTANCE = 20_000.0  # metres from the origin; float32 output is good to a millimetre there
MAX_RANGE = 30.0  # metres at which a camera can see a joint
AT_CAMERA = 1e-4  # as reported; small, since a depth divided twice is only millimetres away


class FrameTransformer:
    """Takes poses (P, J, 3) from a tracker's frame and unit to metres in the fixed frame."""

    def __init__(self, skeleton: Skeleton, fixed_frame: str, transforms: TfBuffer) -> None:
        self.transforms = transforms
        self.units = UnitEstimator()
        self.camera_pose: Floats | None = None
        """(4, 4): where TF put the camera for the last poses, if it did."""
        self._anatomy = Anatomy(skeleton)
        self.fixed_frame = fixed_frame.lstrip("/")
        self._last_frame: str | None = None

    def place(self, observation: Observation, stamp_ns: int) -> tuple[str, Floats]:
        """The frame, and the poses in it, with NaN for every kind of unseen joint."""
        poses, self.camera_pose = self._checked(observation), None
        frame = self.fixed_frame or self.transforms.still_frame(observation.frame_id)
        if not len(poses):  # an empty message may name another frame than the rest, or none
            return frame if self._last_frame is None else self._last_frame, poses
        poses = self._in_metres(poses, observation, stamp_ns)
        if frame != observation.frame_id:
            matrix = self.transforms.lookup(frame, observation.frame_id, stamp_ns)
            poses = transformed(poses, matrix)
            self.camera_pose = matrix if self.camera_pose is None else matrix @ self.camera_pose
        if np.count_nonzero(np.abs(poses) > MAX_DISTANCE):
            poses = np.where(np.abs(poses).max(2, keepdims=True) > MAX_DISTANCE, np.nan, poses)
        self._last_frame = frame
        return frame, poses

    def _checked(self, observation: Observation) -> Floats:
        if observation.fault:
            raise InputError(observation.fault)
        poses, joints = np.asarray(observation.poses, float), len(self._anatomy.skeleton)
        if poses.shape[1:] != (joints, 3):
            raise InputError(f"poses must be (people, {joints}, 3), not {poses.shape}.")
        if observation.labels and len(observation.labels) != len(poses):
            raise InputError("Give one label per person, or none.")
        refuse_crowd(len(poses))
        # Trackers mark an unseen joint with NaN, infinity or exact zeros.
        extent = np.abs(poses).max(2, keepdims=True)
        return np.where((extent > 0.0) & (extent < 1e12), poses, np.nan)

    def _in_metres(self, poses: Floats, observation: Observation, stamp_ns: int) -> Floats:
        def scale_of(points: Floats) -> float:
            # One bone is poor evidence, but better than none.
            scale = self.units.scale(self._anatomy.sizes(points, 3 if self.units.unit else 1))
            if self.units.unit is None and (np.abs(points) > MAX_RANGE).any():
                raise InputError(UNKNOWN_UNIT)
            return scale

        if observation.camera_frame in ("", observation.frame_id):
            return poses * scale_of(poses)
        # The tracker has moved the joints out of the camera's frame, so a wrong unit and a hole
        # in the depth both centre on the camera, not on the origin.
        try:
            frames = observation.frame_id, observation.camera_frame
            self.camera_pose = self.transforms.lookup(*frames, stamp_ns)
            camera = self.camera_pose[:3, 3]
        except InputError as error:
            # We do not know where the camera is, but only holes put two joints in one place.
            poses[(norm(poses[:, :, None] - poses[:, None]) < AT_CAMERA).sum(2) > 1] = np.nan
            if scale_of(poses) == 1:
                return poses
            raise InputError(
                f"The joints seem to be in {self.units.unit}. Set the tracker's depth unit."
            ) from error
        offsets = poses - camera
        offsets[norm(offsets) < AT_CAMERA] = np.nan
        placed: Floats = camera + offsets * scale_of(offsets)
        return placed
