"""One step of the tracker."""

from typing import NamedTuple

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.geometry import Z_AXIS


class Step(NamedTuple):
    """From the last frame to this one, in seconds."""

    time: float
    """Since the last break."""
    elapsed: float
    gravity_rotation: Floats | None

    @property
    def up(self) -> Floats:
        return Z_AXIS if self.gravity_rotation is None else self.gravity_rotation[:, 2]
