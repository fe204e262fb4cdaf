"""The highest speed from which an arm can still stop along its path."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.geometry import norm

SCALES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)  # are tried; between two, the answer is interpolated
PERIOD = 0.05  # seconds until the next scale, at the most
RECEDING = 0.2  # the share of a sphere's motion that must lead away, for it to be moving away
STILL = 1e-5  # metres between two points of a path; less is rounding
FAR = np.float32(1e3)  # metres added to a gap that does not count
_IS_CENTRE = np.array([1.0, 1, 1, 0])  # of a ball; slicing would take twice as long


class Stops(NamedTuple):
    """How the arm comes to rest from each of the K `SCALES`, if told to at the next chance."""

    times: list[float]
    """(K,) seconds from now."""
    progress: Floats
    """(K,) how far along its path, in seconds at full speed."""

    @classmethod
    def of(cls, settings: Settings, state_age: float) -> "Stops":
        """It carries on through every delay, and then brakes evenly."""
        stopping, late = settings.stopping_time, settings.reaction_time + state_age
        # Until it reacts it obeys earlier scales, which are higher if it is being slowed.
        higher = late / 2 / max(stopping, PERIOD)
        times = [PERIOD + settings.reaction_time + scale * stopping for scale in SCALES]
        progress = [
            scale and min(scale + higher, 1) * late + scale * (PERIOD + scale * stopping / 2)
            for scale in SCALES
        ]
        return cls(times, np.array(progress))


class Path(NamedTuple):
    """Where N spheres would come to rest from each of the K `SCALES`. Metres."""

    centres: Floats
    """(K, N, 3)"""
    radii: Floats
    """(K, N). They grow by as much as the path is unknown."""
    steps: Floats
    """(K - 1, N): how far each may move between two of them."""

    @classmethod
    def through(cls, centres: Floats, radii: Floats, unsure: float = 0.0) -> "Path":
        """A sphere may stray by `unsure` of the distance that it has come."""
        steps = norm(centres[1:] - centres[:-1])
        grown = radii[None].repeat(len(centres), 0)
        if unsure:
            grown[1:] += unsure * steps.cumsum(0)
        return cls(centres, grown, steps)

    def speed(self, stops: Stops) -> float:
        """Of the fastest sphere at full scale, in m/s."""
        return float((self.steps.max(1) / np.diff(stops.progress)).max())


def highest_scale(path: Path, people: Floats, distance: float, exempt: Mask | None = None) -> float:
    """`people` is B balls (K + 1, B, 4), as centre and radius: now, and at each of `Stops.times`.

    Until it is at rest, no sphere may come within `distance` of a ball. One that moves away may be
    nearer, but not inside the ball, where nobody can say which way is away. `exempt` is (N, B).
    """
    centres, radii, steps = path
    travel = steps.sum(0)
    within = np.where(travel > STILL, travel + radii[-1] + distance, -np.inf)
    # One ball for all times shows which pairs need no closer look.
    middle = people[len(people) // 2]
    bounds = (np.sqrt(np.square(people - middle) @ _IS_CENTRE) + people[..., 3]).max(0)
    near = cdist(centres[0], middle[:, :3]) - bounds < within[:, None]
    if exempt is not None:
        near &= ~exempt
    (spheres,), (balls,) = near.any(1).nonzero(), near.any(0).nonzero()
    if not len(spheres):
        return 1.0

    # From here on, arrays are (point of the path, sphere, time and ball).
    times, people = len(people), people.take(balls, 1).reshape(-1, 4)
    gaps = cdist(centres.take(spheres, 1).reshape(-1, 3), people[:, :3]).astype(np.float32)
    gaps = gaps.reshape(len(centres), len(spheres), -1)
    gaps -= people[:, 3].astype(np.float32)
    gaps -= radii.take(spheres, 1).astype(np.float32)[..., None]
    if exempt is not None:
        gaps += np.tile(exempt[spheres][:, balls], times) * FAR
    steps = steps.take(spheres, 1).astype(np.float32)[..., None]
    before, after = gaps[:-1], gaps[1:]
    needed = (after - before < RECEDING * steps) * np.float32(distance)
    if steps.min() <= STILL:
        needed -= FAR * (steps <= STILL)
    spare = np.empty((2, *before.shape), np.float32)
    np.subtract(before, needed, spare[0])
    np.subtract(after, needed, spare[1])
    least = spare.min(2).reshape(2, len(steps), times, -1).min(3)
    return _first_breach(*np.minimum.accumulate(least, 2).tolist())


def _first_breach(starts: list[list[float]], ends: list[list[float]]) -> float:
    """From the room to spare at the start and end of each piece of the path, up to each time.

    By the time at which the arm would rest on a piece, it has either stopped or passed it.
    """
    for piece, (start, end) in enumerate(zip(starts, ends, strict=True)):
        slower, faster = start[piece + 1], min(start[piece + 2], end[piece + 2])
        if faster < 0:
            share = slower / (slower - faster) if slower > 0 else 0.0
            return (piece + share) / len(starts)
    return 1.0
