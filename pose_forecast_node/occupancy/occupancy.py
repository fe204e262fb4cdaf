"""The fourth stage: what the robot may assume, and until when."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import FPS, HORIZON
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.perception.tracking.depth_watch import Locator
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.anatomy import WALK_SPEED
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm

FLOOR_SPACING = 0.25  # metres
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

    def __init__(
        self, skeleton: Skeleton, settings: Settings, locate_robot: Locator = lambda *_: None
    ) -> None:
        self._skeleton, self.settings, self._locate_robot = skeleton, settings, locate_robot
        self._result: Result | None = None
        self._unknown = ""

    def update(self, result: Result | None) -> None:
        """None: the last forecast no longer holds, whatever its stamp says."""
        self._result = result
        self._unknown = "" if result is None else self._what_is_unknown(result.scene)

    def _what_is_unknown(self, scene: Scene) -> str:
        if scene.unlocalized:
            return "Someone is present who cannot be placed."
        if scene.blind is None:
            return ""
        with suppress(InputError):
            robot = self._locate_robot(scene.frame_id, scene.stamp_ns)
            if robot and scene.gravity_rotation is None:
                # Anyone on blind floor may walk at us, so it must be too far to matter.
                reach = self.settings.protective_distance + WALK_SPEED * self.settings.horizon
                if not scene.blind.contains(_floor_around(*robot, reach)).any():
                    return ""
        return f"Floor near the robot may be unwatched without {' and '.join(scene.blind.topics)}."

    def refuse(self, people: int, reason: Exception) -> None:
        """A frame with so many people got no forecast. The last one holds if it has as many."""
        if (
            self._result is not None
            and not self._unknown
            and people > len(self._result.scene.tracks.ids)
        ):
            self._unknown = str(reason) or type(reason).__name__

    def at(self, now_ns: int) -> OccupiedSpace:
        """Raises InputError, with the reason, unless all other space is free."""
        if (space := self.known_at(now_ns)).unknown:
            raise InputError(space.unknown)
        return space

    def known_at(self, now_ns: int) -> OccupiedSpace:
        """The same, also if it may leave someone out."""
        if (result := self._result) is None:
            raise InputError("There is no recent forecast.")
        scene, settings = result.scene, self.settings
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


def _floor_around(centres: Floats, radii: Floats, reach: float) -> Floats:
    """A grid (N, 2) of the places within `reach` of some spheres, seen from above."""
    low, high = (centres.T - radii - reach).min(1), (centres.T + radii + reach).max(1)
    axes = (np.arange(low[axis], high[axis], FLOOR_SPACING) for axis in range(2))
    grid: Floats = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    return grid[(norm(grid[:, None] - centres[:, :2]) < radii + reach).any(1)]
