"""C3D motion capture."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path

import c3d
import numpy as np

from pose_forecast_node.errors import PoseForecastError, RecordingError
from pose_forecast_node.recordings.formats.joints import JointMap
from pose_forecast_node.recordings.formats.take import ReadOptions, Take, warn_once

CHUNK = 4096  # frames


def read_c3d(path: Path, options: ReadOptions) -> Iterator[Take]:
    try:
        with path.open("rb") as file, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of analog channels and other things that we skip
            reader = c3d.Reader(file)
            # One parameter holds at most 255 labels.
            lists = (reader.get(f"POINT:LABELS{number}") for number in ("", *range(2, 10)))
            names = [str(name).strip() for one in lists if one for name in one.string_array.ravel()]
            count = int(reader.point_used)
            joints = JointMap((names + [""] * count)[:count], options, path)
            frames = (points[joints.used] for _, points, _ in reader.read_frames(copy=False))
            chunks = []
            while (chunk := np.array(list(itertools.islice(frames, CHUNK)))).size:
                chunks.append(joints.pick(np.where(chunk[..., 3:4] < 0, np.nan, chunk[..., :3])))
            poses, listed = np.concatenate(chunks), int(reader.frame_count)
            unit = stated.string_value if (stated := reader.get("POINT:UNITS")) else ""
            rate = float(reader.point_rate)
    except PoseForecastError:
        raise
    except Exception as error:  # damage can surface as any error of the format's parser
        raise RecordingError(f"{path} is damaged, or is not C3D ({error}).") from error
    if len(poses) < listed - 1:  # the library miscounts by one where the first frame is late
        warn_once(f"{path} is cut short: it holds {len(poses)} of its {listed} frames.")
    yield Take(path.stem, poses, np.arange(len(poses)) / max(rate, 1e-9), unit)
