"""The fourth stage: what the robot may assume, and until when."""

from dataclasses import dataclass
from functools import cached_property

from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import FPS, HORIZON
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton

CLOCK_SLACK_NS = NANOSECONDS // 20  # by which a stamp may be ahead of our clock


@dataclass(frozen=True)
class OccupiedSpace:
    """The space that people, seen or lost, may take up within the horizon."""

    result: Result
    skeleton: Skeleton
    horizon: float
    age: float
    """Seconds from the forecast's stamp to now."""
    unknown: str
    """Why there may be people elsewhere too. If empty, all other space is free."""

    @property
    def known_for(self) -> float:
        """Seconds from now until the forecast runs out, which counts as a breach."""
        return HORIZON / FPS - self.age

    @cached_property
    def volume(self) -> Volume:
        """From the stamp, to `horizon` seconds from now."""
        return Volume.of(self.result, self.skeleton, self.age + min(self.horizon, self.known_for))


class Occupancy:
    """The one place that decides whether the latest forecast is enough to act on."""

    def __init__(self, skeleton: Skeleton, settings: Settings) -> None:
        self._skeleton, self._settings = skeleton, settings
        self._result: Result | None = None
        self._unknown = ""

    def update(self, result: Result | None) -> None:
        """None: the last forecast no longer holds, whatever its stamp says."""
        self._result = result
        unlocalized = result is not None and result.scene.unlocalized
        self._unknown = "Someone is present who cannot be placed." if unlocalized else ""

    def refuse(self, people: int, reason: InputError) -> None:
        """A frame with so many people got no forecast. The last one holds if it has as many."""
        if self._result is not None and people > len(self._result.scene.tracks.ids):
            self._unknown = str(reason)

    def at(self, now_ns: int) -> OccupiedSpace:
        """Raises InputError, with the reason, unless all other space is free."""
        if (space := self.known_at(now_ns)).unknown:
            raise InputError(space.unknown)
        return space

    def known_at(self, now_ns: int) -> OccupiedSpace:
        """The same, also if it may leave someone out."""
        if (result := self._result) is None:
            raise InputError("There is no recent forecast.")
        scene, settings = result.scene, self._settings
        age = (now_ns - scene.stamp_ns) / NANOSECONDS
        space = OccupiedSpace(result, self._skeleton, settings.horizon, max(age, 0), self._unknown)
        fresh = scene.stamp_ns - CLOCK_SLACK_NS <= now_ns <= scene.stale_ns
        if not fresh or space.known_for < min(settings.stopping_time, settings.horizon):
            raise InputError(
                f"The skeletons' stamps are not recent: {abs(age):.2f} s "
                f"{'behind' if age > 0 else 'ahead of'} the node's clock. "
                "Check the clocks, and use_sim_time."
            )
        return space
