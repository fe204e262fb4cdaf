"""The highest speed from which an arm can still stop along its path."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.geometry import norm

SCALES = np.linspace(0, 1, 6)  # those that are tried; between two, the answer is interpolated
PERIOD = 0.05  # seconds until the next scale, at the most
RECEDING = 0.2  # the share of a sphere's motion that must lead away, for it to be moving away
STILL = 1e-5  # metres between two points of a path; less is rounding


class Stops(NamedTuple):
    """How the arm comes to rest from each of the K `SCALES`, if told to at the next chance."""

    times: Floats
    """(K,) seconds from now."""
    progress: Floats
    """(K,) how far along its path, in seconds at full speed."""

    @classmethod
    def of(cls, settings: Settings, state_age: float) -> "Stops":
        """It carries on through every delay, and then brakes evenly."""
        delay, braking = PERIOD + settings.reaction_time, SCALES * settings.stopping_time
        return cls(delay + braking, SCALES * (delay + state_age + braking / 2))


class Path(NamedTuple):
    """Where N spheres would come to rest from each of the K `SCALES`. Metres."""

    centres: Floats
    """(K, N, 3)"""
    radii: Floats
    """(K, N). They grow by as much as the path is unknown."""
    speed: float
    """Of the fastest sphere at full scale, in m/s."""

    @classmethod
    def through(cls, centres: Floats, radii: Floats, stops: Stops, unsure: float = 0.0) -> "Path":
        """A sphere may stray by `unsure` of the distance that it has come."""
        steps = norm(centres[1:] - centres[:-1])
        grown = np.zeros(centres.shape[:2]) + radii
        if unsure:
            grown[1:] += unsure * steps.cumsum(0)
        speeds = steps.max(1) / (stops.progress[1:] - stops.progress[:-1])
        return cls(centres, grown, float(speeds.max()))


def highest_scale(path: Path, people: Floats, distance: float, exempt: Mask | None = None) -> float:
    """`people` is B balls (K + 1, B, 4), as centre and radius: now, and at each of `Stops.times`.

    Until it is at rest, no sphere may come within `distance` of a ball. One that moves away may be
    nearer, but not inside the ball, where nobody can say which way is away. `exempt` is (N, B).
    """
    centres, radii, _ = path
    steps = norm(centres[1:] - centres[:-1]) + radii[1:] - radii[:-1]
    travel = steps.sum(0)
    within = (travel + radii[0] + distance)[:, None]
    near = (_gaps(centres[0], people).min(1) < within) & (travel > STILL)[:, None]
    if exempt is not None:
        near &= ~exempt
    spheres, balls = near.any(1), near.any(0)
    if not spheres.any():
        return 1.0

    # Few pairs are left. For those: (point of the path, sphere, time, ball).
    steps, radii = steps[:, spheres, None, None], radii[:, spheres, None, None]
    gaps = _gaps(centres[:, spheres], people[:, balls]) - radii
    if exempt is not None:
        gaps += 1e3 * exempt[spheres][:, None, balls]
    before, after = gaps[:-1], gaps[1:]
    needed = (after - before < RECEDING * steps) * distance - 1e3 * (steps <= STILL)
    starts, ends = (np.minimum.accumulate((g - needed).min(1).min(2), 1) for g in (before, after))
    return _first_breach(starts.tolist(), ends.tolist())


def _gaps(points: Floats, people: Floats) -> Floats:
    """(..., times, B) from points (..., 3) to the surface of each ball."""
    balls = people.reshape(-1, 4)
    gaps: Floats = cdist(points.reshape(-1, 3), balls[:, :3]) - balls[:, 3]
    return gaps.reshape(*points.shape[:-1], *people.shape[:2])


def _first_breach(starts: list[list[float]], ends: list[list[float]]) -> float:
    """From the room to spare at the start and end of each piece of the path, up to each time.

    The arm may be early or late, so all of the path up to a stop must be free until that stop.
    """
    for piece in range(len(starts)):
        passed = starts[: piece + 1] + ends[:piece]
        slower = min(row[piece + 1] for row in passed)
        faster = min(row[piece + 2] for row in (*passed, ends[piece]))
        if faster < 0:
            share = slower / (slower - faster) if slower > 0 else 0.0
            return (piece + share) / len(starts)
    return 1.0
