"""A person as capsules, now and through the forecast."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial.distance import cdist

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.skeleton.body import TORSO, Skeleton
from pose_forecast_node.skeleton.geometry import interpolation_weights, norm

TRUNK, LIMB = 0.13, 0.07  # metres of flesh around the lines of the skeleton
EXTREMITY = 0.18  # a hand, a foot or the skull reaches this far past the last joint
DIP = 0.01  # metres on the balls between two joints, for the dips between them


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
        times = np.arange(len(positions)) / FPS
        return cls(times, positions, uncertainty + _thickness(skeleton), skeleton)

    @classmethod
    def of(cls, result: Result, skeleton: Skeleton, horizon: float) -> "Volume":
        steps = int(np.ceil(horizon * FPS - 1e-6))
        positions = np.concatenate([result.present[None], result.positions[:steps]])
        radii = np.concatenate([result.present_radii[None], result.radii[:steps]])
        return cls.around(skeleton, positions, radii)

    def clearance(self, centres: Floats, radii: Floats) -> Floats:
        """(S, N): from N spheres to the nearest body. Negative inside; infinite for nobody."""
        # Each capsule is a column, so that two matrix products do most of the work.
        steps, _, joints, _ = self.positions.shape
        origin = centres[0] if len(centres) else 0  # keeps the squares small
        ends = np.concatenate([self.positions - origin, self.radii[..., None]], -1)
        ends = ends.reshape(-1, joints, 4).transpose(2, 0, 1) @ _lines(self.skeleton)[:, None]
        start, line = ends.reshape(2, 4, -1)
        length = np.sqrt(np.einsum("ij,ij->j", line[:3], line[:3])) + 1e-9
        line /= length
        points = centres - origin
        along = points @ line[:3] - np.einsum("ij,ij->j", start[:3], line[:3])
        aside = np.maximum(cdist(points, start[:3].T, "sqeuclidean") - along * along, 0)
        # A capsule that tapers is nearest not straight across, but further toward its thick end.
        slope = np.minimum(np.maximum(line[3], -0.999999), 0.999999)
        at = along + np.sqrt(aside) * (slope / np.sqrt(1 - slope * slope))
        at = np.minimum(np.maximum(at, 0, out=at), length, out=at)
        along -= at
        gaps = np.sqrt(along * along + aside) - at * line[3] - start[3]
        gaps = gaps.reshape(len(centres), steps, len(length) // steps)
        nearest: Floats = gaps.min(2, initial=np.inf).T - radii
        return nearest

    def balls(self, times: Floats) -> Floats:
        """(times, B, 4): centres and radii of balls along the capsules, person by person."""
        ends = np.concatenate([self.positions, self.radii[..., None]], -1)
        then = interpolation_weights(times, self.times) @ ends.reshape(len(ends), -1)
        balls: Floats = _ball_weights(self.skeleton) @ then.reshape(len(times), *ends.shape[1:])
        balls[:, :, len(self.skeleton) :, 3] += DIP
        return balls.reshape(len(times), -1, 4)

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


@cache
def _thickness(skeleton: Skeleton) -> Floats:
    parents = {parent for parent, _ in skeleton.limbs}
    return np.array(
        [TRUNK if j in TORSO else LIMB if j in parents else EXTREMITY for j in skeleton.joints]
    )


@cache
def _lines(skeleton: Skeleton) -> Floats:
    """(2, J, edges) weights: where each edge starts, and its vector."""
    first, second = np.eye(len(skeleton))[skeleton.edges.T]
    return np.stack([first.T, (second - first).T])


@cache
def _ball_weights(skeleton: Skeleton) -> Floats:
    """(balls, J): one ball at each joint, and two on each edge."""
    start, line = _lines(skeleton)
    return np.vstack([np.eye(len(skeleton)), (start + line / 3).T, (start + 2 * line / 3).T])


def balls_on_hands(skeleton: Skeleton) -> Mask:
    """Which of one person's `Volume.balls` are on a hand, or on the forearm that carries it."""
    wrists = [joint.endswith("wrist") for joint in skeleton.joints]
    return np.asarray(_ball_weights(skeleton) @ wrists > 0)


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
