"""Recorded tracks, turned and timed so that they meet the simulated base."""

from collections.abc import Sequence

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.robot.footprint import ANKLE
from pose_forecast_node.simulation.mobile import SPEED, TIME_LIMIT, Encounter
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

KINDS = ("crossing", "head-on", "overtaking", "standing", "vanishing")
CLEAR_START, MAX_DRAWS = 1.5, 100  # metres from the base, and tries at that
MEETING = 2.0  # metres down the course
FRAMES = round((TIME_LIMIT + 2) * FPS)  # with enough to look ahead from the last
STRIDES = range(20, 36)  # frames that two steps may take
SPAN = 8  # frames over which a velocity is taken
BRISK, RUNNING = 0.7, 2.0  # m/s, between which someone can be made to meet the base


def is_walk(clip: Floats) -> bool:
    """For a clip (frames, 13, 3): whole, upright, with no leap, 2 m long, and never a run."""
    path = _path(clip)
    if not _usable(clip) or abs(path[-1] - path[0]) < 2:
        return False
    return bool(BRISK < _speeds(clip).max() < RUNNING)


def is_standing(clip: Floats) -> bool:
    """Upright for 4 s or more, within 0.3 m of one place."""
    if len(clip) < 4 * FPS or not _usable(clip):
        return False
    return bool(np.abs(_path(clip) - _path(clip).mean()).max() < 0.3)


def make_encounter(
    kind: str, walks: Sequence[Floats], stands: Sequence[Floats], rng: np.random.Generator
) -> Encounter:
    """A random one of that kind, in which the person starts well clear of the base."""
    for _ in range(MAX_DRAWS):
        encounter = _draw(kind, walks, stands, rng)
        if abs(_path(encounter.poses)[0]) > CLEAR_START:
            return encounter
    raise InputError(f"These tracks make no {kind} encounter. Give longer walks.")


def _draw(
    kind: str, walks: Sequence[Floats], stands: Sequence[Floats], rng: np.random.Generator
) -> Encounter:
    """Distances are to the pelvis. Headings are degrees from the base's own."""
    side, tracked = rng.choice([-1, 1]), np.ones(FRAMES, bool)
    when = round(MEETING / SPEED * FPS)
    walk, stand = (clips[int(rng.integers(len(clips)))] for clips in (walks, stands))
    if kind == "standing":
        poses = standing(stand, complex(MEETING + 1, side * rng.uniform(0.9, 1.3)), rng)
    elif kind == "vanishing" and rng.random() < 0.5:  # in the way, and never found again
        poses = standing(stand, complex(MEETING + 1, rng.uniform(-0.3, 0.3)), rng)
        tracked[round((MEETING + 1 - rng.uniform(0.8, 2)) / SPEED * FPS) :] = False
    elif kind == "head-on":
        place = complex(MEETING, side * rng.uniform(0.6, 1.2))
        poses = _walking(walk, when, place, rng.uniform(170, 190), rng)
    elif kind == "overtaking":  # and cutting in
        place = complex(MEETING, side * rng.uniform(1, 1.3))
        poses = _walking(walk, when, place, -side * rng.uniform(0, 20), rng)
    else:  # they cross the line up to 1.2 m ahead of where the base would be
        place = complex(MEETING + rng.uniform(0, 1.2))
        poses = _walking(walk, when, place, side * rng.uniform(70, 150), rng)
        if kind == "vanishing":  # as behind a pillar
            start = when - round(rng.uniform(0.2, 1) * FPS)
            tracked[start : start + round(rng.uniform(0.4, 1.5) * FPS)] = False
    return Encounter(kind, poses, tracked)


def standing(clip: Floats, place: complex, rng: np.random.Generator) -> Floats:
    """(FRAMES, 13, 3): the clip back and forth, at x + iy, facing any way."""
    poses = _back_and_forth(clip, FRAMES)
    return _moved(poses, complex(_path(poses).mean()), place, rng.uniform(0, 2 * np.pi))


def _walking(
    clip: Floats, when: int, place: complex, heading: float, rng: np.random.Generator
) -> Floats:
    """One of the clip's own frames falls at `when`, at `place`."""
    middle, path = SPAN + int(rng.choice(np.flatnonzero(_speeds(clip) > BRISK))), _path(clip)
    course = np.angle(path[middle + SPAN] - path[middle - SPAN])
    whole = np.concatenate([_sequel(clip[::-1])[::-1], clip, _sequel(clip)])
    poses = whole[FRAMES + middle - when :][:FRAMES]
    return _moved(poses, complex(path[middle]), place, np.radians(heading) - course)


def _sequel(clip: Floats) -> Floats:
    """(FRAMES, 13, 3) after a clip: its last stride over and over, or standing if it ends so."""
    path = _path(clip)
    if abs(path[-1] - path[-1 - SPAN]) * FPS / SPAN < BRISK / 2:
        return _back_and_forth(clip[::-1][:SPAN], FRAMES + 1)[1:]
    shapes = clip - (BODY_13.pelvis @ clip)[:, None]
    stride = min(STRIDES, key=lambda frames: norm(shapes[-1] - shapes[-1 - frames]).sum())
    steps, travel = np.diff(clip[-1 - stride :], axis=0), path[-1] - path[-1 - stride]
    # So that every joint ends each stride where it began, but for the way that the body has gone.
    steps += np.array([travel.real, travel.imag, 0]) / stride - steps.mean(0)
    return np.asarray(clip[-1] + np.cumsum(steps[np.arange(FRAMES) % stride], 0))


def _back_and_forth(clip: Floats, frames: int) -> Floats:
    loop = np.concatenate([clip, clip[-2:0:-1]])
    return loop[np.arange(frames) % len(loop)]


def _moved(poses: Floats, origin: complex, place: complex, turn: float) -> Floats:
    ground = (poses[..., 0] + 1j * poses[..., 1] - origin) * np.exp(1j * turn) + place
    floor = np.median(poses[..., 2].min(1)) - ANKLE
    return np.stack([ground.real, ground.imag, poses[..., 2] - floor], -1)


def _path(clip: Floats) -> Floats:
    """The pelvis on the floor, as complex numbers."""
    return np.asarray(BODY_13.pelvis @ clip @ np.array([1, 1j, 0]))


def _usable(clip: Floats) -> bool:
    if len(clip) <= STRIDES.stop or np.isnan(clip).any():
        return False
    upright = (BODY_13.spine @ clip)[:, 2].min() > 0.2
    return bool(upright and np.abs(np.diff(_path(clip))).max() < 0.25)


def _speeds(clip: Floats) -> Floats:
    """Of all but the first and last SPAN frames."""
    path = _path(clip)
    return np.asarray(np.abs(path[2 * SPAN :] - path[: -2 * SPAN]) * FPS / (2 * SPAN))
