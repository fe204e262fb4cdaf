"""What goes into the pipeline: the people in one camera frame."""

from dataclasses import dataclass
from typing import NamedTuple

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError

MAX_PEOPLE = 32
NANOSECONDS = 1_000_000_000

Label = int | str | None


@dataclass(frozen=True)
class Observation:
    """The people that one tracker reports for one camera frame."""

    stamp_ns: int
    """When the camera saw it. Zero if the tracker does not say."""
    frame_id: str
    poses: Floats
    """(P, J, 3), NaN where unseen."""
    labels: tuple[Label, ...] = ()
    """The tracker's id for each person, if it gives any. Only a hint: trackers swap ids."""
    camera_frame: str = ""
    """The camera's frame, if `frame_id` is another. A hole in the depth puts a joint there."""


class StampedTransform(NamedTuple):
    """Where `child` is in `parent`: x, y, z in metres, then a quaternion as x, y, z, w."""

    parent: str
    child: str
    stamp_ns: int
    pose: tuple[float, ...]


def refuse_crowd(people: int) -> None:
    if people > MAX_PEOPLE:
        raise InputError(f"A message holds more than {MAX_PEOPLE} people, which is the limit.")


class ReceivedMessage(NamedTuple):
    """One input message: what it says, or why it could not be read."""

    received_ns: int
    content: Observation | InputError
    origin: str

    def observation(self) -> Observation:
        if isinstance(self.content, InputError):
            raise self.content
        return self.content
