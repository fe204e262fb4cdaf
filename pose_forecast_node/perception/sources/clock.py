"""Turns a tracker's stamps, whatever is wrong with them, into time that runs forward."""

from typing import NamedTuple

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import NANOSECONDS

MIN_STEP_NS = NANOSECONDS // 2000
LATE_STEP_NS = NANOSECONDS // 100_000  # by which a late frame moves time on
MAX_LATE_NS = NANOSECONDS // 2  # any older and it is the clock that has jumped
MAX_GAP_NS = NANOSECONDS * 3 // 4  # after a longer silence, earlier motion says nothing
MAX_STAMP_NS = (2**31 - 1) * NANOSECONDS


class Tick(NamedTuple):
    """One frame's place in time."""

    stamp_ns: int
    received_ns: int
    seconds: float
    """Since the last break."""
    uptime: float
    """Seconds since the first frame, through all breaks."""
    after_break: bool
    lag: float | None = None
    """For a frame no newer than the last: the seconds by which it is older than `stamp_ns`."""

    def restarted(self) -> "Tick":
        return self._replace(seconds=0.0, after_break=True, lag=None)


class StreamClock:
    """Orders one stream's stamps, and finds its breaks. `latency` is seconds to take off them."""

    def __init__(self, latency: float) -> None:
        self._latency_ns = round(latency * NANOSECONDS)
        self._last: Tick | None = None
        self._origin_ns = 0
        self._offset_ns: int | None = None
        """The tracker's clock less ours, once it has stamped anything."""

    def read(self, stamp_ns: int, received_ns: int) -> Tick:
        """Changes nothing until the tick is accepted."""
        last = self._last
        # Until its first stamp we could only guess the tracker's clock. Kinect stamps only bodies.
        guessed = stamp_ns != 0 and self._offset_ns is None
        stamp_ns = stamp_ns or received_ns + (self._offset_ns or 0)
        if not 0 <= stamp_ns <= MAX_STAMP_NS:
            raise InputError("A stamp is negative or out of range. Check the tracker's clock.")
        stamp_ns = max(stamp_ns - self._latency_ns, 0)
        if last is None:
            return Tick(stamp_ns, received_ns, 0.0, 0.0, after_break=True)
        step, lag = stamp_ns - last.stamp_ns, None
        if guessed or not -MAX_LATE_NS < step <= MAX_GAP_NS:
            waited = max(received_ns - last.received_ns, 0) / NANOSECONDS
            return Tick(stamp_ns, received_ns, 0.0, last.uptime + waited, after_break=True)
        if step < MIN_STEP_NS:
            step, lag = LATE_STEP_NS, (LATE_STEP_NS - min(step, 0)) / NANOSECONDS
        seconds = (last.stamp_ns + step - self._origin_ns) / NANOSECONDS
        uptime = last.uptime + step / NANOSECONDS
        return Tick(last.stamp_ns + step, received_ns, seconds, uptime, False, lag)

    def accept(self, tick: Tick, stamp_ns: int) -> None:
        """`stamp_ns` is as it was given to `read`."""
        self._last = tick
        if stamp_ns:
            self._offset_ns = stamp_ns - tick.received_ns
        if tick.after_break:
            self._origin_ns = tick.stamp_ns
