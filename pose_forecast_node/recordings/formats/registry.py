"""Which reader opens which file. A new format is one function and one row here."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.recordings.formats.bvh import read_bvh
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.skeleton.body import BODY_13, Skeleton


class ReadOptions(NamedTuple):
    """The joints that are wanted, and what a file may leave unsaid."""

    skeleton: Skeleton = BODY_13
    fps: float | None = None
    joints: Mapping[str, str] | None = None
    """Our name for a joint: the file's."""


ClipReader = Callable[[Path, ReadOptions], Iterable[tuple[str, Floats]]]
"""Gives each clip's name, and its poses (frames, people, J, 3) in metres at 25 fps."""

CLIP_READERS: Mapping[str, ClipReader] = {
    ".npz": lambda path, options: read_npz(path, options.skeleton),
    ".bvh": lambda path, options: read_bvh(path, *options),
}
BAG_SUFFIXES = (".mcap", ".db3", ".bag")


def read_clips(path: Path, options: ReadOptions) -> Iterable[tuple[str, Floats]] | None:
    """None for anything else, which is read as a bag."""
    reader = CLIP_READERS.get(path.suffix.lower())
    return reader(path, options) if reader else None


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in (*CLIP_READERS, *BAG_SUFFIXES)
