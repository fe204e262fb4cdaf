"""Spheres that hold a robot's links."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.settings import MAX_SPHERES, Capsule
from pose_forecast_node.skeleton.geometry import norm

MAX_SLICES = 8
TIGHT = 0.025  # metres of radius that fewer spheres may cost: each takes time in every frame


@dataclass(frozen=True, eq=False)
class Cover:
    """N spheres, in metres."""

    links: tuple[str, ...]
    """The link that carries each."""
    centres: Floats
    """(N, 3), each in the frame of its link."""
    radii: Floats

    @classmethod
    def of(cls, spheres: Iterable[tuple[str, Floats, float]]) -> "Cover":
        rows = list(spheres)
        if len(rows) > MAX_SPHERES:
            raise InputError(
                f"The robot needs {len(rows)} spheres, and the limit is {MAX_SPHERES}. "
                "Leave out the links that cannot come near anyone."
            )
        centres = np.array([centre for _, centre, _ in rows]).reshape(-1, 3)
        return cls(tuple(link for link, _, _ in rows), centres, np.array([r for *_, r in rows]))

    def plus(self, capsules: Iterable[Capsule]) -> "Cover":
        spheres = list(zip(self.links, self.centres, self.radii.tolist(), strict=True))
        for link, radius, length in capsules:
            count = min(math.ceil(length / max(1.5 * radius, 0.02)), MAX_SLICES)
            step = length / max(count, 1)
            # The larger radius fills the dip between two spheres.
            spheres += [
                (link, np.array([0, 0, step * index]), math.hypot(radius, step / 2))
                for index in range(count + 1)
            ]
        return Cover.of(spheres)


def spheres_around(edges: Floats) -> list[tuple[Floats, float]]:
    """Few spheres that hold a mesh, given as its edges (E, 2, 3): one for each slice along it."""
    points = edges.reshape(-1, 3)
    axes = np.linalg.eigh(np.cov(points.T))[1]
    heights = edges @ axes[:, np.ptp(points @ axes, axis=0).argmax()]
    choices = []
    for count in range(1, MAX_SLICES + 1):
        cuts = np.linspace(heights.min(), heights.max(), count + 1)
        slices = (_between(edges, heights, *cuts[index : index + 2]) for index in range(count))
        choices.append([_enclosing(corners) for corners in slices if len(corners)])
    widest = [max(radius for _, radius in spheres) for spheres in choices]
    return next(
        c for c, radius in zip(choices, widest, strict=True) if radius < min(widest) + TIGHT
    )


def _between(edges: Floats, heights: Floats, low: float, high: float) -> Floats:
    """The corners of a slice. A sphere is convex, so if it holds these it holds the slice."""
    inside = (heights.max(1) >= low) & (heights.min(1) <= high)
    edges, heights = edges[inside], heights[inside]
    rise = np.diff(heights)
    share = (np.clip(heights, low, high) - heights[:, :1]) / np.where(rise == 0, 1, rise)
    share[rise[:, 0] == 0] = 0, 1
    corners: Floats = edges[:, :1] + share[..., None] * np.diff(edges, axis=1)
    return corners.reshape(-1, 3)


def _enclosing(points: Floats) -> tuple[Floats, float]:
    """Nearly the smallest sphere, by ever shorter steps toward the furthest point."""
    centre = (points.min(0) + points.max(0)) / 2
    tried = []
    for step in range(10, 30):
        distances = norm(points - centre)
        tried.append((centre, float(distances.max())))
        centre = centre + (points[distances.argmax()] - centre) / step
    return min(tried, key=lambda sphere: sphere[1])
