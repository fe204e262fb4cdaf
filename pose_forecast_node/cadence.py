"""When to rehearse, so that the CPU's caches are warm as the next frame comes."""

import math
import statistics
from collections import deque

MARGIN = 0.0008  # seconds between the end of a rehearsal and the frame
MAX_SHARE = 0.2  # of the time between frames; a busier node stays warm by itself
MIN_INTERVALS = 4


class Cadence:
    """Times are seconds on any steady clock."""

    def __init__(self) -> None:
        self.due = math.inf
        """When the next rehearsal should start."""
        self._intervals: deque[float] = deque(maxlen=16)
        self._cold_costs: deque[float] = deque(maxlen=5)
        self._arrived = -math.inf
        self._rehearsed = False

    def answered(self, arrived: float, now: float) -> None:
        if not self._rehearsed:
            self._cold_costs.append(now - arrived)
        self._intervals.append(arrived - self._arrived)
        self._arrived, self._rehearsed, self.due = arrived, False, math.inf
        if len(self._intervals) >= MIN_INTERVALS:
            # The lower quartile: a tracker whose timing wanders is met early rather than late.
            interval = sorted(self._intervals)[len(self._intervals) // 4]
            cost = statistics.median(self._cold_costs)
            if cost < MAX_SHARE * interval:
                self.due = arrived + interval - cost - MARGIN

    def rehearsed(self, started: float, now: float) -> None:
        self._cold_costs.append(now - started)
        self._rehearsed, self.due = True, math.inf
