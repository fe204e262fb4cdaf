"""What the source stage gives."""

from dataclasses import dataclass

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.observation import Label
from pose_forecast_node.perception.sources.clock import Tick
from pose_forecast_node.perception.sources.coverage import BlindFloor
from pose_forecast_node.perception.sources.depth_view import DepthView


@dataclass(frozen=True)
class Measurement:
    """One frame of detections, with nothing left in it of any sensor's frame, unit or clock."""

    tick: Tick
    stale_ns: int
    """When it is too old to act on."""
    frame_id: str
    poses: Floats
    """(P, J, 3) metres in `frame_id`, NaN where unseen."""
    labels: tuple[Label, ...]
    lags: Floats
    """(P,) seconds from when each was captured to the tick."""
    cameras: tuple[str, ...]
    """The frames in which the live sources report."""
    in_metres: bool = True
    """False while too little of anyone has been seen to be sure."""
    jump: Floats | None = None
    """(4, 4) by which TF may have just moved the fixed frame."""
    from_last_frame: Floats | None = None
    """(4, 4), if `frame_id` has just changed and TF connects the two."""
    duplicates: tuple[Label, ...] = ()
    """Earlier labels that have turned out to be a second view of someone."""
    blind: BlindFloor | None = None
    """None while every source works."""
    depth_views: tuple[DepthView, ...] = ()
    """The latest of each source that has one."""
