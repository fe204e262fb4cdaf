"""The TF frames of a camera that we open ourselves."""

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.skeleton.geometry import OPTICAL_AXES, gravity_rotation, norm

MOVED = np.cos(np.radians(2))


class CameraMount:
    """Both frames are children of camera_link, which is left free to be attached to a robot."""

    def __init__(self, settings: CameraSettings) -> None:
        self._settings = settings
        self._level: Floats | None = None

    def update_gravity(self, up: Floats | None) -> bool:
        """Takes the accelerometer's reading. True if that has changed the level frame."""
        if up is None:
            return False
        up = OPTICAL_AXES @ up / norm(up)
        if changed := self._level is None or up @ self._level[:, 2] < MOVED:
            self._level = gravity_rotation(up)
        return bool(changed)

    @property
    def frame(self) -> str:
        """The frame to publish skeletons in: level, if we know which way that is."""
        settings = self._settings
        return settings.optical_frame if self._level is None else f"{settings.camera_name}_level"

    @property
    def from_optical(self) -> Floats:
        """(3, 3): `points @ from_optical` is in `frame`."""
        return np.eye(3) if self._level is None else OPTICAL_AXES.T @ self._level

    def links(self) -> list[StampedTransform]:
        axes: dict[str, Floats] = {self._settings.optical_frame: OPTICAL_AXES}
        if self._level is not None:
            axes[self.frame] = self._level
        parent = f"{self._settings.camera_name}_link"
        return [turned_link(parent, child, matrix) for child, matrix in axes.items()]


def turned_link(parent: str, child: str, axes: Floats) -> StampedTransform:
    """A frame at its parent's origin. The columns of `axes` (3, 3) are its own, in the parent."""
    turn = Rotation.from_matrix(axes).as_quat().tolist()
    return StampedTransform(parent, child, 0, (0.0, 0.0, 0.0, *turn))
