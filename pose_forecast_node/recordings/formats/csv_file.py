"""CSV and TRC: a row for each frame, or for each person in each frame."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.recordings.formats.joints import JointMap, in_columns
from pose_forecast_node.recordings.formats.table import Table
from pose_forecast_node.recordings.formats.take import ReadOptions, Take, warn_once
from pose_forecast_node.skeleton.names import plain

# What the columns beside the coordinates are called.
ROLES = {
    "time": "t|times?|timestamps?|stamp|sec|secs|seconds?|ms|milliseconds|elapsed|datetime",
    "frame": "frames?(no|nr|num|number|id|idx|index)?",
    "person": "(person|body|track|user|subject|skeleton)(id|idx|index)?|id",
    "clip": "clip|take|trial|sequence",
}
SECONDS_PER = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
USUAL_PERIODS = (0.0039, 0.51)  # seconds; only one unit of time puts a period between them


def read_table(path: Path, options: ReadOptions) -> Iterator[Take]:
    table = Table(path)
    joints = JointMap(table.names, options, path)
    coordinates = [column for point in joints.used for column in table.coordinates[point]]
    roles = {
        role: index
        for role, pattern in ROLES.items()
        for index, column in reversed(list(enumerate(table.columns)))
        if re.fullmatch(pattern, plain(column.name))
    }
    clocks = [role for role in ("time", "frame") if role in roles]
    codes: dict[str, dict[str, int]] = {role: {} for role in ("person", "clip") if role in roles}
    numbers = coordinates + [roles[role] for role in clocks]
    chunks, rest = [], []
    for values in table.read(numbers, {roles[role]: codes[role] for role in codes}):
        chunks.append(joints.pick(values[:, : len(coordinates)].reshape(-1, len(joints.used), 3)))
        rest.append(values[:, len(coordinates) :].copy())
    if not sum(map(len, chunks)):
        raise RecordingError(f"{path} holds no frames below its header.")
    poses, columns = np.concatenate(chunks), np.concatenate(rest).T
    chunks.clear()
    beside = dict(zip([*clocks, *codes], columns, strict=True))
    # TRC has a row of keys above a row of values.
    stated = {
        plain(key): value
        for keys, values in zip(table.titles, table.titles[1:], strict=False)
        for key, value in zip(keys, values, strict=False)
    }
    unit = table.columns[coordinates[0]].unit or stated.get("units", "")
    time_unit = table.columns[roles["time"]].unit if "time" in roles else ""
    times = _times(beside, len(poses), time_unit, stated.get("datarate", ""), options, path)
    clips = beside.get("clip", np.zeros(len(poses)))
    order = np.argsort(clips, kind="stable")
    names = list(codes.get("clip", [""]))
    for rows in np.split(order, np.flatnonzero(np.diff(clips[order])) + 1):
        name = names[int(clips[rows[0]])] or path.stem
        if len(rows) == 1 < len(poses):
            warn_once(f"{path}: leaving out the only row of clip '{name}'. Is it misspelt?")
            continue
        clip, seconds = poses if len(rows) == len(poses) else poses[rows], times[rows]
        if "person" in beside:
            seconds, clip = _by_person(seconds, beside["person"][rows], clip, path)
        up = "y" if "datarate" in stated else ""
        yield Take(name, clip, seconds, unit, up)


def _times(
    beside: Mapping[str, Floats], rows: int, unit: str, rate: str, options: ReadOptions, path: Path
) -> Floats:
    """Seconds for each row, from the most exact thing that the file or the options give."""
    usable = {role: np.abs(column) < 1e20 for role, column in beside.items()}
    whole = {role: column for role, column in beside.items() if usable[role].all()}
    stamps, frames = whole.get("time"), whole.get("frame")
    if stamps is None and frames is None and "time" in usable and usable["time"].any():
        row = usable["time"].argmin() + 1
        raise RecordingError(f"{path}: row {row} below the header has no time. Give it one.")
    if frames is None and "person" not in beside:
        frames = np.arange(rows, dtype=float)
    elif frames is None:
        if stamps is None:
            raise RecordingError(f"{path} has a column of people. Give each row a time or a frame.")
        frames = np.unique(stamps, return_inverse=True)[1].astype(float)
    seconds = None if stamps is None else _in_seconds(stamps, unit)
    if re.fullmatch(r"[1-9]\d{0,3}([.,]\d*)?", rate):
        counted = frames / float(rate.replace(",", "."))
        if seconds is None or np.isclose(np.ptp(seconds), np.ptp(counted), 0.02, 0.01):
            return counted
        if not options.fps:
            raise RecordingError(f"{path}: its times do not fit a DataRate of {rate}. Give --fps.")
    if seconds is not None:
        return seconds
    if not options.fps:
        raise RecordingError(
            f"{path} does not say how fast it runs. Give --fps, or a column 'time' in seconds."
        )
    return frames / options.fps


def _in_seconds(stamps: Floats, unit: str) -> Floats | None:
    """None if they have no unit that can be told, as when they only count the frames."""
    steps, (shortest, longest) = np.abs(np.diff(stamps)), USUAL_PERIODS
    period = np.median(steps[steps > 0]) if steps.any() else 0
    fitting = (scale for scale in SECONDS_PER.values() if shortest < period * scale < longest)
    scale = SECONDS_PER.get(unit) or next(fitting, float(period < shortest))
    seconds: Floats = (stamps - stamps[0]) * scale
    return seconds if scale else None


def _by_person(times: Floats, people: Floats, poses: Floats, path: Path) -> tuple[Floats, Floats]:
    order = np.argsort(times, kind="stable")
    moments, frames = np.unique(times[order], return_inverse=True)
    ids = people[order].astype(int)
    if len(np.unique(frames * (ids.max() + 1) + ids)) < len(ids) or poses.shape[1] > 1:
        raise RecordingError(
            f"{path} has someone twice at one time. Tell people apart in a column 'person', and "
            "takes in a column 'clip'."
        )
    if ids.max() + 1 == len(ids) == len(moments):  # an 'id' that only numbers the rows
        return moments, poses[order]
    return moments, in_columns(moments, frames, ids, poses[order, 0], path)


def write_csv(path: Path, takes: Sequence[Take], joints: Sequence[str]) -> None:
    """A row for each person in each frame. Unseen joints are empty."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        axes = "xyz"[: takes[0].poses.shape[-1]]
        writer.writerow(["clip", "time", "person", *(f"{j}_{a}" for j in joints for a in axes)])
        for take in takes:
            assert take.times is not None
            for time, poses in zip(take.times.tolist(), take.poses, strict=True):
                for person, pose in enumerate(poses):
                    cells = (f"{value:.6f}".replace("nan", "") for value in pose.ravel().tolist())
                    writer.writerow([take.name, f"{time:.6f}", person, *cells])
