"""A person as capsules, now and through the forecast."""

from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.skeleton.body import TORSO, Skeleton
from pose_forecast_node.skeleton.geometry import norm

TRUNK, LIMB = 0.13, 0.07  # metres of flesh around the lines of the skeleton
EXTREMITY = 0.18  # a hand, a foot or the skull reaches this far past the last joint


@dataclass(frozen=True)
class Volume:
    """P people as tapered capsules along their skeletons, at S moments. Metres."""

    times: Floats
    """(S,) seconds from the stamp, starting at 0."""
    positions: Floats
    """(S, P, J, 3)"""
    radii: Floats
    """(S, P, J): the forecast's radius plus the body's thickness there."""
    skeleton: Skeleton

    @classmethod
    def around(cls, skeleton: Skeleton, positions: Floats, uncertainty: Floats) -> "Volume":
        """Positions (S, P, J, 3) from the present on, and how far off each may be."""
        parents = {parent for parent, _ in skeleton.limbs}
        thickness = [
            TRUNK if j in TORSO else LIMB if j in parents else EXTREMITY for j in skeleton.joints
        ]
        return cls(
            np.arange(len(positions)) / FPS, positions, uncertainty + np.array(thickness), skeleton
        )

    @classmethod
    def of(cls, result: Result, skeleton: Skeleton, horizon: float) -> "Volume":
        steps = int(np.ceil(horizon * FPS - 1e-6))
        positions = np.concatenate([result.present[None], result.positions[:steps]])
        radii = np.concatenate([result.present_radii[None], result.radii[:steps]])
        return cls.around(skeleton, positions, radii)

    def clearance(self, centres: Floats, radii: Floats) -> Floats:
        """(S, N): from N spheres to the nearest body. Negative inside; infinite for nobody."""
        first, second = self.skeleton.edges.T
        start, line = (
            self.positions[:, :, first],
            self.positions[:, :, second] - self.positions[:, :, first],
        )
        growth = self.radii[:, :, second] - self.radii[:, :, first]
        offsets, length = centres[:, None, None, None] - start, norm(line) + 1e-9
        along = (offsets * line).sum(-1) / length
        aside = np.sqrt(np.maximum((offsets * offsets).sum(-1) - along**2, 0))
        # A capsule that tapers is nearest not straight across, but further toward its thick end.
        slope = np.clip(growth / length, -0.999999, 0.999999)
        at = np.clip(along + aside * slope / np.sqrt(1 - slope**2), 0, length)
        gaps = np.hypot(along - at, aside) - self.radii[:, :, first] - growth * at / length
        nearest: Floats = gaps.min((2, 3), initial=np.inf).T - radii
        return nearest

    def spheres(self, person: int) -> tuple[Floats, Floats]:
        """Centres (N, 3) and radii of a few dozen spheres that hold one person's capsules."""
        first, second = self.skeleton.edges.T
        share = np.linspace(0, 1, 4)[:, None, None]
        ends = np.dstack([self.positions[:, person], self.radii[:, person]])
        line = ends[:, second] - ends[:, first]
        balls = ends[:, None, first] + line[:, None] * share
        # Between two spheres on a line the surface dips; this much more radius fills the dip.
        balls[..., 3] = np.hypot(balls[..., 3], norm(line[:, None, :, :3]) / 6)
        return _fewer(balls.reshape(-1, 4))


MERGE = 0.08  # metres by which a sphere may grow, to stand in for others


def _fewer(balls: Floats) -> tuple[Floats, Floats]:
    kept = []
    while len(balls):
        largest = balls[balls[:, 3].argmax()]
        needed = norm(balls[:, :3] - largest[:3]) + balls[:, 3]
        held = needed <= largest[3] + MERGE
        kept.append([*largest[:3], needed[held].max()])
        balls = balls[~held]
    return np.array(kept)[:, :3], np.array(kept)[:, 3]
