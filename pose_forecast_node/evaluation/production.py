"""What a speed scale means for an arm's work, and the rules to compare ours with."""

import math
from dataclasses import dataclass

import numpy as np

from pose_forecast_node.forecast.model_info import FPS, HORIZON
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.skeleton.anatomy import WALK_SPEED


def walking_reach(space: OccupiedSpace, speed: float = WALK_SPEED) -> Volume:
    """Any joint of anyone who is tracked may move at that speed, in any direction."""
    result = space.result
    growth = np.outer(np.arange(HORIZON + 1) * speed / FPS, ~result.lost)[..., None]
    positions = np.broadcast_to(result.present, (HORIZON + 1, *result.present.shape))
    return Volume.around(space.skeleton, positions, result.present_radii + growth)


@dataclass
class Production:
    """Totals over a run, in seconds and metres."""

    seconds: float = 0.0
    worked: float = 0.0
    """The seconds that the same work takes at full speed."""
    stops: int = 0
    closest: float = math.inf
    """The least gap to a body, surface to surface, while the scale was above 0."""
    _moving: bool = False

    def add(self, seconds: float, scale: float, gap: float) -> None:
        self.seconds, self.worked = self.seconds + seconds, self.worked + scale * seconds
        self.stops += self._moving and not scale
        self._moving = scale > 0
        if self._moving:
            self.closest = min(self.closest, gap)

    def merge(self, other: "Production") -> None:
        self.seconds, self.worked = self.seconds + other.seconds, self.worked + other.worked
        self.stops, self.closest = self.stops + other.stops, min(self.closest, other.closest)

    @property
    def kept(self) -> float:
        """The share of full production."""
        return self.worked / self.seconds if self.seconds else 0.0

    def summary(self) -> dict[str, float | None]:
        closest = round(self.closest, 3) if self.closest < math.inf else None
        return {"production": round(self.kept, 4), "stops": self.stops, "closest_m": closest}
