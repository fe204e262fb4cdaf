"""What the people stage knows at one moment."""

from dataclasses import dataclass

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.perception.sources.coverage import BlindFloor
from pose_forecast_node.perception.tracking.lost import Lost
from pose_forecast_node.perception.tracking.tracks import Tracks


@dataclass(frozen=True)
class Scene:
    """Everyone's recent motion at `stamp_ns`, in metres in `frame_id`, which stands still."""

    stamp_ns: int
    stale_ns: int
    frame_id: str
    segment: int
    """Counts the stream's breaks: gaps, jumps of the clock, and changes of frame."""
    seconds: float
    """Since the last break."""
    tracks: Tracks
    lost: Lost
    gravity_rotation: Floats | None
    """(3, 3): `points @ gravity_rotation` has z up. None if the frame is level already."""
    unlocalized: int
    """People who count as present, but whom the tracker has given no usable place."""
    cameras: tuple[str, ...]
    """The frames in which the live sources report. One may be a fixed frame, or empty."""
    blind: BlindFloor | None
    """None while every source works."""

    def to_gravity_frame(self, points: Floats) -> Floats:
        return points if self.gravity_rotation is None else points @ self.gravity_rotation

    def from_gravity_frame(self, points: Floats) -> Floats:
        return points if self.gravity_rotation is None else points @ self.gravity_rotation.T
