"""How the speed scale may change."""

from pose_forecast_node.observation import NANOSECONDS

RISE_TIME = 0.5  # seconds from 0 to 1
HOLD = 0.1  # seconds for which the way must be free, after a stop
MAX_ELAPSED = 0.1  # seconds that count between two scales, so that no jump follows a stall


class Ramp:
    """Falls at once, and rises slowly. The first scale has nothing to rise from."""

    def __init__(self) -> None:
        self._level, self._stamp_ns = 1.0, 0
        """The scale, or below 0 while a stop is held."""

    @property
    def scale(self) -> float:
        return max(self._level, 0.0)

    def toward(self, target: float, now_ns: int) -> float:
        elapsed = min(max(now_ns - self._stamp_ns, 0) / NANOSECONDS, MAX_ELAPSED)
        self._level = min(self._level + elapsed / RISE_TIME, target or -HOLD / RISE_TIME)
        self._stamp_ns = now_ns
        return self.scale
