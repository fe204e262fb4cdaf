"""From a file's own rate, unit and axes to 25 fps in metres with z up."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.perception.frames.units import METRES_PER_UNIT, unit_of
from pose_forecast_node.recordings.formats.take import (
    MAX_FPS,
    MIN_FPS,
    ReadOptions,
    Take,
    warn_once,
)
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm, resample
from pose_forecast_node.skeleton.pace import odd_pace

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
# Which of the file's axes become x, y and z, and their signs. Each is a turn, never a mirror.
AXES = {
    "z": ([0, 1, 2], [1, 1, 1]),
    "y": ([2, 0, 1], [1, 1, 1]),
    "x": ([1, 2, 0], [1, 1, 1]),
    "-z": ([0, 1, 2], [1, -1, -1]),
    "-y": ([2, 0, 1], [1, -1, -1]),
    "-x": ([1, 2, 0], [1, -1, -1]),
}
SAMPLE = 5000  # poses by which a file is judged
MAX_GAP = 0.3  # seconds without a frame, beyond which the motion is not made up
WALKED, NEAR_FLOOR = 0.8, 0.25  # metres


class PieceName(str):
    """The name of a clip that was cut from a take, and the seconds at which it starts there."""

    start = 0.0


def normalized(takes: list[Take], options: ReadOptions, path: Path) -> list[tuple[str, Floats]]:
    """Unit and up are judged over the whole file, since in any one take someone may lie down."""
    takes = [take for take in takes if take.poses.size]
    if not takes:
        raise RecordingError(f"{path} holds no motion.")
    stride = 1 + sum(take.poses[..., 0, 0].size for take in takes) // SAMPLE
    sample = [take.poses[::stride] for take in takes]
    scale = _metres_per_unit(sample, takes[0].unit, options, path)
    up = options.up or _up([scale * one for one in sample], takes[0].up, options.skeleton, path)
    order, signs = AXES[up]
    clips = [
        (name, clip if (up, scale) == ("z", 1) else clip[..., order] * (scale * np.array(signs)))
        for take in takes
        for name, clip in at_our_rate(take._replace(times=_times(take, options, path)), path)
    ]
    assumed = not options.fps and any(take.times is None for take in takes)
    if pace := odd_pace(options.skeleton, (clip for _, clip in clips), FPS):
        rate = options.fps or (FPS if assumed else 1 / _period(_times(takes[0], options, path)))
        message = (
            f"{path}: at {rate:.4g} fps {pace.evidence}, as if it were recorded at about "
            f"{rate * pace.slowness:.0f}. Give the true rate with --fps."
        )
        if assumed and pace.beyond_doubt:
            raise RecordingError(f"{message} An .npz can also state it, in an array 'fps'.")
        warn_once(message)
    elif assumed:
        warn_once(f"{path} states no rate, so it is taken as {FPS} fps. If not, give --fps.")
    return clips


def at_our_rate(take: Take, origin: object) -> Iterator[tuple[str, Floats]]:
    """A long gap, or a step back in time, starts another clip."""
    assert take.times is not None
    steps = np.diff(take.times)
    cuts = np.flatnonzero((steps < 0) | (steps > max(MAX_GAP, 1.5 * _period(take.times)))) + 1
    if len(cuts):
        starts = ", ".join(f"{time:.2f}" for time in take.times[cuts[:8]] - take.times[0])
        warn_once(f"{origin}: the time of {take.name} jumps, so new clips start at {starts} s.")
    pieces = zip(np.split(take.times, cuts), np.split(take.poses, cuts), strict=True)
    for index, (times, poses) in enumerate(pieces):
        name = PieceName(f"{take.name}.{index}" if len(cuts) else take.name)
        name.start = float(times[0] - take.times[0])
        times = _evened(times - times[0])
        wanted = np.arange(int(times[-1] * FPS + 0.01) + 1) / FPS
        as_it_is = len(wanted) == len(times) and np.abs(wanted - times).max() < 1e-4
        yield name, poses if as_it_is else _interpolated(wanted, times, poses)


def _interpolated(at: Floats, times: Floats, poses: Floats) -> Floats:
    """Cubic between four evenly spaced frames that have the joint, and linear elsewhere.

    Straight lines alone smooth the motion, which then scores some percent better than it should.
    """
    linear = resample(at, times, poses)
    if len(times) < 4:
        return linear
    first = np.clip(np.searchsorted(times, at) - 2, 0, len(times) - 4)
    steps = np.diff(times[first[:, None] + np.arange(4)])
    share = (at - times[first + 1]) / np.maximum(steps[:, 1], 1e-9)
    even = (np.ptp(steps, axis=1) < 0.1 * steps[:, 1]) & (share > 0) & (share < 1)
    for offset, weight in enumerate((2 - share, 1 + share)):
        bend = poses[first + offset] - 2 * poses[first + offset + 1] + poses[first + offset + 2]
        linear -= (
            np.nan_to_num(bend) * (even * weight * share * (1 - share) / 6)[:, None, None, None]
        )
    return linear


def _period(times: Floats) -> float:
    steps = np.diff(times)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1 / FPS


def _evened(times: Floats) -> Floats:
    """Times that were rounded, as to 0.03, 0.07, 0.10, would add jitter to the motion."""
    even = np.linspace(0, times[-1], len(times))
    return even if np.abs(even - times).max() < 0.45 * times[-1] / len(times) else times


def _times(take: Take, options: ReadOptions, path: Path) -> Floats:
    times = np.arange(len(take.poses)) / (options.fps or FPS) if take.times is None else take.times
    if not (np.abs(times) < 1e19).all():
        raise RecordingError(f"{path}: some of the times of {take.name} are not numbers.")
    steps, period = np.diff(times), _period(times)
    if options.fps:
        if abs(period * options.fps - 1) > 0.05:
            warn_once(
                f"{path} states {1 / period:.4g} fps; reading it at {options.fps:g}, as told."
            )
        # Frames that were dropped stay dropped.
        counts = np.where(steps < 0, -1, np.maximum(np.round(steps / period), 1))
        times, period = np.append(0, np.cumsum(counts)) / options.fps, 1 / options.fps
    elif (steps <= 0).sum() > max(0.2 * len(steps), 1):
        raise RecordingError(
            f"{path}: its times repeat or run backwards. Sort the rows by time, tell people apart "
            "in a column 'person', or give --fps."
        )
    if not MIN_FPS <= round(1 / period, 3) <= MAX_FPS:
        raise RecordingError(
            f"{path} would run at {1 / period:.4g} fps. Give --fps, from {MIN_FPS} to {MAX_FPS}."
        )
    return times


def _metres_per_unit(
    sample: Sequence[Floats], stated: str, options: ReadOptions, path: Path
) -> float:
    poses = np.concatenate([np.concatenate(list(one.swapaxes(0, 1))) for one in sample])
    sizes = Anatomy(options.skeleton).sizes(poses, 1)
    if np.isnan(sizes).all():
        raise RecordingError(f"{path} holds no motion: nobody's joints are ever seen.")
    size, unit = float(np.nanmedian(sizes)), options.unit or stated.strip(" \0").lower()
    if unit in UNITS and unit_of(size * UNITS[unit]) == "metres":
        return UNITS[unit]
    if options.unit or (by_body := unit_of(size)) is None:
        raise RecordingError(
            f"{path}: its people would be about {1.7 * size:.3g} {options.unit or 'units'} tall. "
            f"Give the right --unit ({', '.join(UNITS)}), and check --layout."
        )
    if unit in UNITS:
        warn_once(f"{path} states {unit}, but its people's size says {by_body}; reading it so.")
    return METRES_PER_UNIT[by_body]


def _up(sample: Sequence[Floats], convention: str, skeleton: Skeleton, path: Path) -> str:
    """Standing with y up looks just like lying with z up, so it takes more than the spine."""
    usual = convention or "z"
    people = [take[:, person] for take in sample for person in range(take.shape[1])]
    poses = np.concatenate(people)
    spine = np.nan_to_num(_weighted(skeleton.spine, poses)).mean(0)
    axis = int(np.abs(spine).argmax())
    along = "-" * bool(spine[axis] < 0) + "xyz"[axis]
    if along == usual or not spine.any():
        return usual
    paths = [p[np.isfinite(p[:, 0])] for p in (_weighted(skeleton.pelvis, one) for one in people)]
    # Nobody lying down travels far sideways, nor at all along the vertical.
    spans = [np.diff(np.quantile(p, [0.05, 0.95], axis=0), axis=0)[0] for p in paths if len(p)]
    span = np.max(spans, axis=0)
    walked = norm(np.delete(span, axis)) > WALKED and span[axis] < WALKED / 2
    heights = poses[..., axis] * np.sign(spine[axis])
    lowest = np.where(np.isnan(heights), np.inf, heights).min(1)
    on_floor = abs(np.median(lowest[np.isfinite(lowest)])) < NEAR_FLOOR
    chosen, other = (
        (along, usual) if walked or (on_floor and along in ("y", "z")) else (usual, along)
    )
    warn_once(
        f"{path}: its people stand with {along} up, or else lie with {usual} up. "
        f"Taking {chosen} as up. If that is wrong, give --up={other}."
    )
    return chosen


def _weighted(weights: Floats, poses: Floats) -> Floats:
    """`weights @ poses`, which a joint of no weight does not make NaN."""
    used = np.flatnonzero(weights)
    points: Floats = weights[used] @ poses[:, used]
    return points
