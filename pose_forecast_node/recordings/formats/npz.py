"""Clips in an .npz file: float positions, or int16 millimetre steps between frames."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.recordings.formats.joints import JointMap
from pose_forecast_node.recordings.formats.take import (
    MAX_BYTES,
    ReadOptions,
    Take,
    warn_once,
)
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.names import plain

# The archive's comment, so that every array in a file of ours is a clip.
OURS = b"pose-forecast clips: 25 fps, metres, z up"
Array = NDArray[Any]


def read_npz(path: Path, skeleton: Skeleton) -> Iterator[tuple[str, Floats]]:
    """Each clip's name and poses, as stored: for data that is known to be in our own form."""
    return ((take.name, take.poses) for take in npz_takes(path, ReadOptions(skeleton)))


def npz_takes(path: Path, options: ReadOptions) -> Iterator[Take]:
    arrays, ours = _load(path)
    notes = {plain(name): array for name, array in arrays.items() if array.ndim < 2}

    def note(kinds: str, *names: str) -> Array | None:
        found = (notes[name] for name in names if name in notes)
        return next((a.ravel() for a in found if a.size and a.dtype.kind in kinds), None)

    rate = note("iuf", "fps", "rate", "framerate", "hz")
    stamps = note("iuf", "time", "times", "seconds", "timestamps")
    labels, unit = note("U", "joints", "jointnames", "names"), note("U", "unit", "units")
    clips = [name for name, array in arrays.items() if array.ndim > 2 and array.shape[-1] == 3]
    if not clips:
        shapes = ", ".join(f"'{name}' has shape {a.shape}" for name, a in list(arrays.items())[:3])
        raise RecordingError(
            f"{path} holds no clip of shape (frames, people, joints, 3): {shapes or 'it is empty'}."
        )
    if others := [name for name, a in arrays.items() if a.ndim > 2 and name not in clips]:
        warn_once(f"{path}: leaving out {', '.join(others[:6])}, whose last axis is not x, y, z.")
    maps: dict[int, JointMap] = {}
    for name in clips:
        stored = arrays.pop(name)
        origin = f"{path}: clip '{name}' of shape {stored.shape}"
        points = _positions(stored, origin)
        frames, people, count, _ = points.shape
        if count not in maps:
            names = options.skeleton.joints if ours else () if labels is None else labels.tolist()
            maps[count] = JointMap(names if len(names) == count else [""] * count, options, origin)
        points = points.reshape(frames * people, count, 3)
        used = maps[count].used
        poses = maps[count].pick(points if len(used) == count else points[:, used])
        times = None
        if stamps is not None and len(stamps) == frames:
            times = stamps.astype(float)
        elif ours or rate is not None:
            times = np.arange(frames) / max(FPS if rate is None else float(rate[0]), 1e-9)
        poses = poses.reshape(frames, people * poses.shape[1], *poses.shape[2:])
        yield Take(name, poses, times, "" if unit is None else str(unit[0]))


def write_npz(path: Path, arrays: Mapping[str, Floats], comment: bytes = b"") -> None:
    """As `np.savez_compressed`, which cannot take every name."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.comment = comment
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def _load(path: Path) -> tuple[dict[str, Array], bool]:
    try:
        with zipfile.ZipFile(path) as archive:
            size, comment = sum(member.file_size for member in archive.infolist()), archive.comment
        if size <= MAX_BYTES:
            with np.load(path) as file:
                return {name: np.asarray(file[name]) for name in file.files}, comment == OURS
    except Exception as error:  # damage can surface as any error of the format's parsers
        raise RecordingError(
            f"{path} is damaged, or is not an .npz of number arrays ({error})."
        ) from error
    raise RecordingError(f"{path} unpacks to over {MAX_BYTES >> 30} GB, the limit. Split it.")


def _positions(clip: Array, origin: str) -> Floats:
    if clip.ndim > 4:
        raise RecordingError(f"{origin} must be (frames, people, joints, 3).")
    clip = clip[:, None] if clip.ndim == 3 else clip
    if clip.dtype.kind == "f":
        return clip
    if clip.dtype.kind != "i" or clip.dtype.itemsize != 2:
        raise RecordingError(f"{origin} is {clip.dtype}. Save floats, or int16 millimetre steps.")
    # A step is a small part of the body; a position saved as int16 is not.
    steps = clip[1 :: 1 + len(clip) // 1000].astype(int)
    if steps.size and np.median(np.ptp(steps, axis=2).max(-1)) > 500:
        raise RecordingError(f"{origin} is int16 but holds positions, not steps. Save floats.")
    return np.cumsum(clip, axis=0, dtype=np.float64) / 1000
