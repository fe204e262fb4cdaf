"""Notices cameras that no longer agree on where people are."""

import itertools
import math
import statistics
from collections import defaultdict, deque
from collections.abc import Sequence

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.geometry import norm

SAMPLES = 20  # of each pair of cameras, over which the median is taken
SAME_PERSON_AT_MOST = 1.5  # metres; any further apart, and they are seeing different people
NEVER_WRONG, ALWAYS_WRONG = 0.25, 0.35  # metres apart; in between, it is wrong if it is ...
WORSE_BY = 0.15  # ... this much more than the least that they have been
JOLT, JOLT_STEP = 0.12, 0.15  # metres that everyone in one view moves, within so many seconds
RECENT_JOLT = 15.0  # seconds


class Agreement:
    """Compares where each camera has the people's trunks (N, 3), in metres in the fixed frame."""

    def __init__(self, topics: Sequence[str]) -> None:
        self._topics = topics
        self._latest: dict[int, tuple[float, Floats]] = {}
        self._jolted_at = [-math.inf] * len(topics)
        self._gaps: dict[tuple[int, int], deque[float]] = defaultdict(lambda: deque(maxlen=SAMPLES))
        self._best: dict[tuple[int, int], float] = defaultdict(lambda: math.inf)
        self._suspects: dict[tuple[int, int], tuple[int, ...]] = {}

    def add(self, source: int, time: float, trunks: Floats) -> None:
        before, self._latest[source] = self._latest.get(source), (time, trunks)
        if before and 0 < (step := time - before[0]) < JOLT_STEP:
            jolted = JOLT + 2 * step < _least_gap(before[1], trunks) < math.inf
            self._jolted_at[source] = time if jolted else self._jolted_at[source]

    def compare(self, now: float) -> None:
        """Call a few times a second."""
        for pair in itertools.combinations(sorted(self._latest), 2):
            (first_at, first), (second_at, second) = (self._latest[source] for source in pair)
            apart = abs(first_at - second_at)
            if (
                max(now - first_at, apart) > 0.25
                or (gap := _least_gap(first, second)) > SAME_PERSON_AT_MOST
            ):
                continue
            self._gaps[pair].append(max(gap - apart, 0))  # they may have walked in between
            if len(self._gaps[pair]) == SAMPLES:
                gap = statistics.median(self._gaps[pair])
                self._best[pair] = min(self._best[pair], gap)
                if gap <= min(max(self._best[pair] + WORSE_BY, NEVER_WRONG), ALWAYS_WRONG):
                    self._suspects.pop(pair, None)
                elif pair not in self._suspects:
                    jolted = tuple(s for s in pair if now - self._jolted_at[s] < RECENT_JOLT)
                    self._suspects[pair] = jolted or pair

    def problem(self, source: int) -> str:
        """Empty unless this camera may be the one that has moved."""
        for pair, suspects in self._suspects.items():
            other = sum(pair) - source
            agreed = [p for p in self._best if p not in self._suspects]
            # One that agrees with a third camera, while the other does not, is in the clear.
            cleared = any(source in p for p in agreed) and not any(other in p for p in agreed)
            if source in suspects and not cleared:
                return (
                    f"{self._topics[source]} may have been knocked: it puts people "
                    f"{statistics.median(self._gaps[pair]):.1f} m from where {self._topics[other]} "
                    "does. Run pose-forecast calibrate."
                )
        return ""


def _least_gap(first: Floats, second: Floats) -> float:
    gaps = norm(first[:, None] - second)
    return float(gaps[gaps >= 0].min(initial=math.inf))  # NaN is not
