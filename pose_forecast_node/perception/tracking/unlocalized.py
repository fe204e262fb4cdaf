"""People who are reported, but whom we cannot place."""

import math

from pose_forecast_node.observation import CONFIRMING_SIGHTINGS, hold_time

HANDOVER_TIME = 0.5  # seconds after their last report, within which someone new is one of them


class Unlocalized:
    """Counts them as present until they are placed, or have long gone unreported."""

    def __init__(self, hold_lost: float) -> None:
        self._hold_lost = hold_lost
        self.forget()

    def forget(self) -> None:
        self.count = self._placed = self._sightings = 0
        self._reported_at = -math.inf

    def add(self, uptime: float, count: int, placed: int = 0) -> None:
        """People who were present, and cannot be placed now. `placed` others were in view."""
        if count:
            self.count, self._placed, self._reported_at = self.count + count, placed, uptime
            self._sightings = CONFIRMING_SIGHTINGS

    def update(self, uptime: float, unplaced: int, placed: int) -> int:
        """Takes one frame's numbers of people, and returns how many are present but unplaced."""
        silent_for = uptime - self._reported_at
        if silent_for > hold_time(self._sightings, self._hold_lost):
            self.count = 0
        elif silent_for < HANDOVER_TIME and placed > self._placed:
            self.count, self._placed = max(self.count - (placed - self._placed), 0), placed
        if not self.count:
            self._sightings = 0
        if unplaced and unplaced >= self.count:
            # A frame that misses a placed person must not make their return look like news.
            self._placed = (
                max(placed, self._placed + self.count - unplaced) if self.count else placed
            )
            self.count, self._reported_at = unplaced, uptime
            self._sightings += 1
        return self.count
