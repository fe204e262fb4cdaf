"""Clips in an .npz file: float metres, or int16 millimetre steps between frames. 25 fps."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.skeleton.body import Skeleton

MAX_CLIP_BYTES = 1 << 30  # over a day of two people


def read_npz(path: Path, skeleton: Skeleton) -> Iterator[tuple[str, Floats]]:
    """Each clip's name, and its poses (frames, people, J, 3) in metres."""
    try:
        with zipfile.ZipFile(path) as archive:
            sizes = [member.file_size for member in archive.infolist()]
        if not sizes or max(sizes) > MAX_CLIP_BYTES:
            raise RecordingError(f"{path} must hold at least one clip, and none over 1 GB.")
        with np.load(path) as clips:
            for name in clips.files:
                yield name, _in_metres(np.asarray(clips[name]), skeleton, f"{path}: clip '{name}'")
    except OSError as error:
        raise RecordingError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise RecordingError(
            f"{path} is damaged, or is not an .npz of number arrays ({error})."
        ) from error


def _in_metres(clip: Floats, skeleton: Skeleton, origin: str) -> Floats:
    if clip.ndim not in (3, 4) or clip.shape[-2:] != (len(skeleton), 3):
        raise RecordingError(
            f"{origin} has shape {clip.shape}; it must be (frames, people, {len(skeleton)}, 3)."
        )
    clip = clip[:, None] if clip.ndim == 3 else clip
    if clip.dtype.kind == "f":
        return clip.astype(np.float64)
    if clip.dtype.kind != "i" or clip.dtype.itemsize != 2:
        raise RecordingError(
            f"{origin} is {clip.dtype}. Save float metres, or int16 millimetre steps."
        )
    # A step is a small part of the body; a position saved as int16 is not.
    if clip[1:].size and np.median(np.ptp(clip[1:].astype(int), axis=2).max(-1, initial=0)) > 500:
        raise RecordingError(
            f"{origin} is int16 but holds positions, not steps. Save float metres."
        )
    return np.cumsum(clip, axis=0, dtype=np.float64) / 1000
