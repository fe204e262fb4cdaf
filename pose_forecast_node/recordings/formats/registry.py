"""Which reader opens which file. A new format is one function and one row here."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.recordings.formats.bvh import read_bvh
from pose_forecast_node.recordings.formats.c3d_file import read_c3d
from pose_forecast_node.recordings.formats.csv_file import read_table
from pose_forecast_node.recordings.formats.normalization import normalized
from pose_forecast_node.recordings.formats.npz import npz_takes
from pose_forecast_node.recordings.formats.table import find_header
from pose_forecast_node.recordings.formats.take import MAX_BYTES, Take, warn_once
from pose_forecast_node.recordings.formats.take import ReadOptions as ReadOptions

CLIP_READERS: Mapping[str, Callable[[Path, ReadOptions], Iterable[Take]]] = {
    ".npz": npz_takes,
    ".csv": read_table,
    ".tsv": read_table,
    ".trc": read_table,
    ".c3d": read_c3d,
    ".bvh": read_bvh,
}
BAG_SUFFIXES = (".mcap", ".db3", ".bag")
VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".mts", ".wmv")


def read_clips(path: Path, options: ReadOptions) -> Iterable[tuple[str, Floats]] | None:
    """Each clip's name, and its poses (frames, people, J, 3) at 25 fps, in metres with z up.

    None for anything that has no reader here, which is read as a bag.
    """
    if (reader := CLIP_READERS.get(path.suffix.lower())) is None or path.is_dir():
        return None
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RecordingError(f"{path} is over {MAX_BYTES >> 30} GB, the limit. Split it.")
        return normalized(list(reader(path, options)), options, path)
    except OSError as error:
        raise RecordingError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def is_recording(path: Path) -> bool:
    """For the files in a folder, where a table may as well be an index or a list of scores."""
    if path.suffix.lower() in (".csv", ".tsv") and find_header(path) is None:
        warn_once(f"Leaving out {path}, which has no columns of joints.")
        return False
    return path.suffix.lower() in (*CLIP_READERS, *BAG_SUFFIXES)
