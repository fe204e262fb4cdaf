"""What a camera can see, and the floor that it may therefore clear."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message, frame_name
from pose_forecast_node.perception.frames.gravity import ROBOT_FRAMES
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.geometry import norm

OPTICAL_AXES = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])  # columns: ahead, left and up
SAME_PLACE, SAME_WAY = 0.3, 0.9  # metres, and a cosine, within which two frames are one camera's
BEARINGS = np.radians(np.arange(-180, 180, 0.5))  # rays 4 cm apart at 5 m, for cells of 5 cm
RANGE_STEPS = 10
WAIST = 1.0  # metres above the floor, which a camera must see to find someone
BODY_RADIUS = 0.25


class FieldOfView(NamedTuple):
    """Radians from a camera's axis to the edges of its image: left and up are positive."""

    right: float
    left: float
    bottom: float = -np.pi
    top: float = np.pi

    @classmethod
    def of(cls, info: Message) -> "FieldOfView":
        """From a sensor_msgs/CameraInfo."""
        fx, _, cx, _, fy, cy = (float(value) for value in info.k[:6])
        if not (
            0 < fx < np.inf and 0 < fy < np.inf and 0 < cx < info.width and 0 < cy < info.height
        ):
            raise InputError("This CameraInfo is not calibrated, so field_of_view is used.")
        edges = (cx - info.width) / fx, cx / fx, (cy - info.height) / fy, cy / fy
        return cls(*np.arctan(edges))


@dataclass(frozen=True)
class View:
    """One camera, in metres in the scene's frame."""

    frame_id: str
    pose: Floats
    """(4, 4) of the camera's own frame."""
    axes: Floats
    """(3, 3) with the columns ahead, left and up."""
    field: FieldOfView
    reach: float

    def sees(self, points: Floats) -> Mask:
        """For points (..., 3), if nothing is in the way."""
        offsets = points - self.pose[:3, 3]
        ahead, left, up = np.moveaxis(offsets @ self.axes, -1, 0)
        across, above, field = np.arctan2(left, ahead), np.arctan2(up, ahead), self.field
        inside = (field.right <= across) & (across <= field.left) & (field.bottom <= above)
        return np.asarray(inside & (above <= field.top) & (norm(offsets) <= self.reach))

    def cleared(self, base: Floats, people: Floats, height: float) -> Floats:
        """(N, 3) in the camera's own frame: where its rays end, at `height` over the floor.

        `base` (4, 4) gives the floor. A ray ends early at any of the `people` (P, 3).
        """
        rotation, origin = base[:3, :3], base[:3, 3]
        # Rounded, so that a camera that is fixed to the robot finds its answer in the cache.
        mount = np.vstack([self.axes.T, self.pose[:3, 3] - origin]) @ rotation
        ways, lengths = _rays((mount.round(9) + 0.0).tobytes(), self.field, self.reach)
        offsets = ((people - origin) @ rotation - mount[3])[:, :2]
        along = offsets @ ways.T
        hit = (along > 0.0) & (norm(offsets)[:, None] ** 2 - along**2 < BODY_RADIUS**2)
        lengths = np.minimum(lengths, np.where(hit, along, np.inf).min(0, initial=np.inf))
        to_own = rotation.T @ self.pose[:3, :3]
        ends: Floats = (lengths[:, None] * ways) @ to_own[:2] + (height - mount[3, 2]) * to_own[2]
        return ends


@lru_cache(maxsize=32)
def _rays(mount: bytes, field: FieldOfView, reach: float) -> tuple[Floats, Floats]:
    """The directions (N, 2) in which a camera sees floor, and how far, in the robot's frame.

    `mount` holds its three axes and its place, as rows.
    """
    pose = np.frombuffer(mount).reshape(4, 3).T
    ways = np.column_stack([np.cos(BEARINGS), np.sin(BEARINGS)])
    # The longest is a little short of the reach, which is measured on the slant.
    ranges = (np.arange(RANGE_STEPS)[:, None] + 0.5) * reach / RANGE_STEPS
    waists = np.insert(pose[:2, 3] + ranges[..., None] * ways, 2, WAIST, -1)
    lengths = (ranges * View("", pose, pose[:, :3], field, reach).sees(waists)).max(0)
    return ways[lengths > 0], lengths[lengths > 0]


class Cameras:
    """The views of the live sources: from CameraInfo if it has come, or else `field_of_view`."""

    def __init__(self, transforms: TfBuffer) -> None:
        self._transforms = transforms
        self._fields: dict[str, tuple[str, FieldOfView]] = {}

    def add_info(self, topic: str, info: Message) -> None:
        self._fields[topic] = frame_name(info.header.frame_id), FieldOfView.of(info)

    def views(self, scene: Scene, settings: Settings) -> list[View]:
        """A camera that TF cannot place is left out."""
        calibrated = [
            view
            for frame, field in self._fields.values()
            for view in self._view(scene, frame, field, settings.camera_range, optical=True)
        ]
        half, views = np.radians(settings.field_of_view) / 2, []
        for frame in scene.cameras:
            if frame in ("", scene.frame_id, settings.base_frame) or frame.endswith(ROBOT_FRAMES):
                # Nothing says which camera this is, so it must be the only one.
                views += calibrated if len(settings.input_topics) == len(calibrated) == 1 else []
                continue
            for view in self._view(scene, frame, FieldOfView(-half, half), settings.camera_range):
                views.append(_same_camera(view, calibrated))
        return views

    def _view(
        self, scene: Scene, frame: str, field: FieldOfView, reach: float, *, optical: bool = False
    ) -> list[View]:
        with suppress(InputError):
            pose = self._transforms.lookup(scene.frame_id, frame, scene.stamp_ns)
            axes = pose[:3, :3]
            # Not all optical frames say so, but an upright x-forward frame has z, not y, up.
            _, y_up, z_up = scene.to_gravity_frame(axes.T)[:, 2]
            if optical or "optical" in frame or z_up < abs(y_up):
                axes = axes @ OPTICAL_AXES
            return [View(frame, pose, axes, field, reach)]
        return []


def _same_camera(view: View, calibrated: Sequence[View]) -> View:
    for other in calibrated:
        near = norm(other.pose[:3, 3] - view.pose[:3, 3]) < SAME_PLACE
        if near and other.axes[:, 0] @ view.axes[:, 0] > SAME_WAY:
            return other
    return view
