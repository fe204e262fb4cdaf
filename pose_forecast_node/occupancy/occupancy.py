"""The fourth stage: what the robot may assume, and until when."""

from typing import NamedTuple

from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton

CLOCK_SLACK_NS = NANOSECONDS // 20  # by which a stamp may be ahead of our clock


class OccupiedSpace(NamedTuple):
    """All the space that people may take up within the horizon. The rest is free."""

    result: Result
    volume: Volume
    age: float
    """Seconds from the volume's start to now."""


class Occupancy:
    """The one place that decides whether the latest forecast is enough to act on."""

    def __init__(self, skeleton: Skeleton, settings: Settings) -> None:
        self._skeleton, self._horizon = skeleton, settings.horizon
        self._result: Result | None = None

    def update(self, result: Result | None) -> None:
        """None: the last forecast no longer holds, whatever its stamp says."""
        self._result = result

    def at(self, now_ns: int) -> OccupiedSpace:
        """Raises InputError, with the reason, if the robot may assume nothing."""
        if (result := self._result) is None:
            raise InputError("There is no recent forecast.")
        scene = result.scene
        if not scene.stamp_ns - CLOCK_SLACK_NS <= now_ns <= scene.stale_ns:
            raise InputError(
                "The skeletons' stamps are not recent. Check the clocks, and use_sim_time."
            )
        if scene.unlocalized:
            raise InputError("Someone is in view who cannot be placed.")
        # The horizon counts from now, and the forecast from its stamp.
        age = max(now_ns - scene.stamp_ns, 0) / NANOSECONDS
        volume = Volume.of(result, self._skeleton, min(self._horizon + age, 1))
        return OccupiedSpace(result, volume, age)
