"""What goes into the pipeline: the people in one camera frame."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError

MAX_PEOPLE = 32
NANOSECONDS = 1_000_000_000

CONFIRMING_SIGHTINGS = 3  # fewer may be a phantom, which is held for only ...
PHANTOM_HOLD = 1.5  # ... this many seconds

DEPTH_FOCAL = 60  # pixels, so that a body is still three wide at 5 m
MAX_DEPTH_SHAPE = 96, 128  # which is 77 by 94 degrees

Label = int | str | None


class DepthImage(NamedTuple):
    """Coarse depth, as an ideal camera sees it: of DEPTH_FOCAL, with its axis in the middle."""

    stamp_ns: int
    frame_id: str
    """An optical frame: x right, y down, z ahead."""
    millimetres: NDArray[np.uint16]
    """(H, W) along z. 0 where there is no reading."""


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
    fault: str = ""
    """Why its message could not be read. It may have held anyone, so `poses` has one blank row."""
    source: int = 0
    """Which of several input topics it came from."""
    depth: DepthImage | None = None


class StampedTransform(NamedTuple):
    """Where `child` is in `parent`: x, y, z in metres, then a quaternion as x, y, z, w."""

    parent: str
    child: str
    stamp_ns: int
    pose: tuple[float, ...]


def hold_time(sightings: int, hold_lost: float) -> float:
    """Seconds for which someone who was reported, but could not be placed, counts as present."""
    return max(hold_lost * (sightings >= CONFIRMING_SIGHTINGS), PHANTOM_HOLD)


def refuse_crowd(people: int) -> None:
    if people > MAX_PEOPLE:
        raise InputError(f"A message holds more than {MAX_PEOPLE} people, which is the limit.")


class ReceivedMessage(NamedTuple):
    """One input message: what it says, or why it could not be read."""

    received_ns: int
    content: Observation | InputError
    origin: str
    source: int = 0

    def observation(self) -> Observation:
        if isinstance(self.content, InputError):
            return Observation(
                0, "", np.empty((1, 0, 3)), fault=str(self.content), source=self.source
            )
        return replace(self.content, source=self.source) if self.source else self.content
