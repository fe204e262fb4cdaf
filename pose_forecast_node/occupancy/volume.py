"""A person as capsules, now and through the forecast."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import interpolation_weights, norm

DIP = 0.01  # metres on the balls between two joints, for the dips between them
MERGE = 0.08  # metres by which a sphere may grow, to stand in for others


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
        times = np.arange(len(positions), dtype=float) / FPS
        return cls(times, positions, uncertainty + skeleton.thickness, skeleton)

    @classmethod
    def of(cls, result: Result, skeleton: Skeleton, horizon: float) -> "Volume":
        steps = math.ceil(horizon * FPS - 1e-6) + 1
        return cls.around(skeleton, result.all_positions[:steps], result.all_radii[:steps])

    def clearance(self, centres: Floats, radii: Floats) -> Floats:
        """(S, N): from N spheres to the nearest body. Negative inside; infinite for nobody."""
        # Each capsule is a column, so that two matrix products do most of the work.
        steps, _, joints, _ = self.positions.shape
        origin = centres[0] if len(centres) else 0  # keeps the squares small
        ends = np.concatenate([self.positions - origin, self.radii[..., None]], -1)
        edges = self.skeleton.edge_vectors.swapaxes(1, 2)[:, None]
        ends = ends.reshape(-1, joints, 4).transpose(2, 0, 1) @ edges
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
        ends = self._ends()
        then = interpolation_weights(times, self.times) @ ends.reshape(len(ends), -1)
        balls: Floats = self.skeleton.edge_points @ then.reshape(len(times), *ends.shape[1:])
        balls[:, :, len(self.skeleton) :, 3] += DIP
        return balls.reshape(len(times), -1, 4)

    def spheres(self, person: int) -> tuple[Floats, Floats]:
        """Centres (N, 3) and radii of a few dozen spheres that hold one person's capsules."""
        ends, points = self._ends()[:, person], self.skeleton.edge_points
        balls, (_, vectors) = points @ ends, self.skeleton.edge_vectors
        on_edge = points @ np.abs(vectors.T) > 0.99
        # Between two balls on an edge the surface dips; this much more radius fills the dip.
        longest = (norm(vectors @ ends[..., :3])[:, None] * on_edge).max(2)
        return _fewer(balls[..., :3].reshape(-1, 3), np.hypot(balls[..., 3], longest / 6).ravel())

    def _ends(self) -> Floats:
        """(S, P, J, 4): the centre and radius at each joint."""
        return np.concatenate([self.positions, self.radii[..., None]], -1)


def balls_on_hands(skeleton: Skeleton) -> Mask:
    """Which of one person's `Volume.balls` are on a hand, or on the forearm that carries it."""
    wrists = [joint.endswith("wrist") for joint in skeleton.joints]
    return np.asarray(skeleton.edge_points @ wrists > 0)


def _fewer(centres: Floats, radii: Floats) -> tuple[Floats, Floats]:
    """The largest ball grows to hold those around it, then the largest of the rest, and so on."""
    order = (-radii).argsort(kind="stable")
    centres, radii = centres[order], radii[order]
    # Ball j sticks out of grown ball i if distance^2 > (r_i + MERGE - r_j)^2. Multiplied out, that
    # is one product for each i.
    squares, grown = np.square(norm(centres)), radii + MERGE
    terms = np.vstack([-2 * centres.T, 2 * radii, squares - radii**2])
    factors, limits = np.column_stack([centres, grown, np.ones(len(radii))]), grown**2 - squares
    kept: list[int] = []
    left, holder = np.ones(len(radii), bool), np.zeros(len(radii), int)
    while left[largest := int(left.argmax())]:
        holder[left] = len(kept)
        kept.append(largest)
        left &= factors[largest].dot(terms) > limits[largest]
        left[largest] = False  # whatever the rounding
    needed = np.zeros(len(kept))
    np.maximum.at(needed, holder, norm(centres - centres[kept][holder]) + radii)
    return centres[kept], needed
