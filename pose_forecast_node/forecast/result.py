"""What the forecast stage gives."""

from dataclasses import dataclass

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.perception.tracking.scene import Scene


@dataclass(frozen=True)
class Result:
    """One second of everyone's motion, in order of id."""

    scene: Scene
    positions: Floats
    """(25, P, J, 3) metres in `scene.frame_id`, 40 ms apart, from 40 ms after `scene.stamp_ns`."""
    radii: Floats
    """(25, P, J) metres."""

    @property
    def person_ids(self) -> Ints:
        return self.scene.tracks.ids
