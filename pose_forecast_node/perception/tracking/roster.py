"""Who is present, in a form that outlasts the pipeline. It is what a presence file holds."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from pose_forecast_node.observation import Label
from pose_forecast_node.perception.tracking.identities import ID_LIMIT

_Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
_Count = Annotated[int, Meta(ge=0, lt=ID_LIMIT)]
_Vector = Annotated[list[_Number], Meta(min_length=3, max_length=3)]


class Entry(Struct, frozen=True):
    """One person's last sure sighting: a pose (J, 3) in metres, and times in seconds of uptime."""

    id: _Count
    label: Label
    sightings: _Count
    sure_pose: list[_Vector]
    sure_velocity: _Vector
    seen_at: _Number
    detected_at: _Number
    near_robot: bool
    shape: bool
    was_in_view: bool


class Roster(Struct, frozen=True, kw_only=True):
    """Everyone who counted as present at the last frame, whether seen or lost."""

    version: Literal[1] = 1
    frame_id: str
    people: list[Entry]
    unlocalized: _Count
    """How many more were reported, but could not be placed."""
    uptime: _Number = 0.0
    received_at: _Number = 0.0
    """Seconds on the node's clock at that `uptime`."""
    fault: str = ""
    """Why we do not know who was there. It may have been anyone."""

    @property
    def is_empty(self) -> bool:
        return not (self.people or self.unlocalized or self.fault)

    def same_people(self, other: "Roster") -> bool:
        names = ("frame_id", "people", "unlocalized", "fault")
        return all(getattr(self, name) == getattr(other, name) for name in names)


NOBODY = Roster(frame_id="", people=[], unlocalized=0)
