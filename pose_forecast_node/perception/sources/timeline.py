"""Puts several sources' frames on the node's clock, and picks those that start a forecast."""

import math
import statistics
from collections import deque

from pose_forecast_node.observation import NANOSECONDS

MAX_AHEAD, MAX_BEHIND = 0.2, 1.0  # seconds between a stamp and its arrival, on a clock like ours
OVERTAKE = 1.25  # frame periods by which another source must be ahead to set the pace
HANDOVER = 0.15  # seconds of silence, after which even a source that is behind sets it
CATCHING_UP = 1.0  # seconds behind, beyond which it is the clock that has jumped


class SourceTiming:
    """One source's rate, delay and last frame. Seconds, but for names that end in `_ns`."""

    def __init__(self) -> None:
        self._delays: deque[int] = deque(maxlen=64)
        self._steps: deque[float] = deque(maxlen=15)
        self.period, self.delay = math.inf, 0.0
        self.captured_ns = self.received_ns = -(10**18)

    @property
    def on_our_clock(self) -> bool:
        return -MAX_AHEAD < self.delay < MAX_BEHIND

    def add(self, stamp_ns: int, received_ns: int, *, after_break: bool) -> None:
        if after_break:
            self._delays.clear()
        self._delays.append(received_ns - stamp_ns)
        self.delay = (least_ns := min(self._delays)) / NANOSECONDS
        # Nothing arrives before it is captured. On another clock, arrival is all that we have.
        stamp_ns += min(least_ns, 0) if self.on_our_clock else least_ns
        if not after_break and stamp_ns > self.captured_ns:
            self._steps.append((stamp_ns - self.captured_ns) / NANOSECONDS)
            self.period = statistics.median(self._steps)
        self.captured_ns, self.received_ns = stamp_ns, received_ns

    def silent_for(self, now_ns: int) -> float:
        return abs(now_ns - self.received_ns) / NANOSECONDS


class Pacer:
    """The source whose frames are newest and most frequent leads, and the others only add to it."""

    def __init__(self) -> None:
        self.leader = -1
        self._stamp_ns = self._received_ns = -(10**18)

    def due(self, source: int, timing: SourceTiming, period: float) -> int | None:
        """The stamp for a forecast, if that source's last frame is to start one."""
        ahead = (timing.captured_ns - self._stamp_ns) / NANOSECONDS
        waited = abs(timing.received_ns - self._received_ns) / NANOSECONDS
        period = min(period, 0.2) if math.isfinite(period) else 1 / 30
        if source != self.leader and ahead < OVERTAKE * period and waited < period + HANDOVER:
            return None
        soonest = self._stamp_ns + round(period / 4 * NANOSECONDS)
        self._stamp_ns = max(timing.captured_ns, soonest * (ahead > -CATCHING_UP))
        self.leader, self._received_ns = source, timing.received_ns
        return self._stamp_ns
