"""Turns a tracker's stamps, whatever is wrong with them, into time that runs forward."""

from typing import NamedTuple

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import NANOSECONDS

MIN_STEP_NS = NANOSECONDS // 2000
MAX_LATE_NS = NANOSECONDS // 2  # any older and it is the clock that has jumped
MAX_GAP_NS = NANOSECONDS * 3 // 4  # after a longer silence, earlier motion says nothing
MAX_STAMP_NS = (2**31 - 1) * NANOSECONDS


class Tick(NamedTuple):
    """One frame's place in time."""

    stamp_ns: int
    received_ns: int
    seconds: float
    """Since the last break."""
    after_break: bool


class StreamClock:
    """Orders one stream's stamps, and finds its breaks."""

    def __init__(self) -> None:
        self._last: Tick | None = None
        self._origin_ns = 0

    def read(self, stamp_ns: int, received_ns: int) -> Tick:
        """Raises for a frame to leave out. Changes nothing until the tick is accepted."""
        last = self._last
        if stamp_ns == 0:
            # Stay on the tracker's clock, which need not be ours: Kinect stamps only some messages.
            stamp_ns = received_ns + (last.stamp_ns - last.received_ns if last else 0)
        if not 0 <= stamp_ns <= MAX_STAMP_NS:
            raise InputError("A stamp is negative or out of range. Check the tracker's clock.")
        if last is None or not -MAX_LATE_NS < stamp_ns - last.stamp_ns <= MAX_GAP_NS:
            return Tick(stamp_ns, received_ns, 0.0, after_break=True)
        if stamp_ns < last.stamp_ns:
            raise InputError("A frame arrived after a newer one.")
        if stamp_ns < last.stamp_ns + MIN_STEP_NS:
            raise InputError(
                "A frame repeats the last stamp. If all do, check the tracker's clock."
            )
        seconds = (stamp_ns - self._origin_ns) / NANOSECONDS
        return Tick(stamp_ns, received_ns, seconds, after_break=False)

    def accept(self, tick: Tick) -> None:
        self._last = tick
        if tick.after_break:
            self._origin_ns = tick.stamp_ns
