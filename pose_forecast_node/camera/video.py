"""Pictures, and people's keypoints, from a video file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from tqdm import tqdm

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.camera.keypoints import MIN_CONFIDENCE, KeypointDetector, Person2d
from pose_forecast_node.camera.networks import load_detector
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import MAX_PEOPLE
from pose_forecast_node.skeleton.geometry import norm

KEEP_COLUMN = 2.0  # seconds for which an unseen person's column is given to nobody else
SEARCH_RATE, MAX_SEARCHES = 30, 10  # a second, as with a camera; and at most, between two frames
MAX_MISSING = 1.0  # seconds by which a whole video may end before the length that it states


def read_frames(path: Path | str) -> Iterator[tuple[float, Pixels]]:
    """Each picture (H, W, 3) as upright RGB, with its time in seconds since the first."""
    with _opened(path) as container:
        stream = container.streams.video[0]
        period = 1 / float(stream.guessed_rate or 25)
        start: float | None = None
        seconds = -period
        for frame in container.decode(stream):
            stamp = frame.time or 0.0
            start = stamp if start is None else start
            # A raw stream has no stamps, and a joined one may repeat them.
            seconds = stamp - start if stamp - start > seconds else seconds + period
            rgb = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
            yield seconds, np.ascontiguousarray(rgb, np.uint8)
        length = float((stream.duration or 0) * (stream.time_base or 0))
        if start is None or seconds < length - max(MAX_MISSING, 0.1 * length):
            raise InputError(f"{path} is cut short at {max(seconds, 0):.1f} s. Copy it again.")


def video_keypoints(
    path: Path | str, detector: KeypointDetector | None = None
) -> tuple[Floats, Floats]:
    """Keypoints (frames, people, 13, 2) in pixels, NaN where unseen, and seconds (frames,).

    A person keeps their column while in view. It passes to a newcomer once they have been gone
    for `KEEP_COLUMN` seconds, so there are only as many columns as people in view together.
    """
    with _opened(path) as container:
        total = container.streams.video[0].frames or None
    detector = detector or load_detector("", "auto")
    columns, rows = _Columns(), []
    times: list[float] = []
    for seconds, rgb in tqdm(read_frames(path), total=total, unit="frame", disable=None, delay=1):
        for _ in range(
            min(round((seconds - times[-1]) * SEARCH_RATE), MAX_SEARCHES) if times else 0
        ):
            detector.search()
        rows.append(columns.row(seconds, detector.find(rgb)))
        times.append(seconds)
    keypoints = np.full((len(rows), len(rows[-1]), 13, 2), np.nan, np.float32)
    for frame, row in zip(keypoints, rows, strict=True):
        frame[: len(row)] = row
    return keypoints, np.array(times)


@contextmanager
def _opened(path: Path | str) -> Iterator[InputContainer]:
    try:
        # A file object, and no protocols, so that neither a name nor a playlist is taken for a URL.
        with (
            open(path, "rb") as file,
            av.open(file, "r", options={"protocol_whitelist": "none"}) as container,
        ):
            if not container.streams.video:
                raise InputError(f"{path} holds no video.")
            yield container
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            f"Cannot read {path} as a video: {error.strerror}. Check that it plays."
        ) from error


@dataclass
class _Column:
    label: int | None
    seconds: float
    centre: Floats


class _Columns:
    """Gives each person a column: the one of their label, or else the one that they are nearest."""

    def __init__(self) -> None:
        self._columns: list[_Column] = []

    def row(self, seconds: float, people: list[Person2d]) -> Floats:
        placed: dict[int, Floats] = {}
        labels = [column.label for column in self._columns]
        for person in sorted(people, key=lambda p: p.label is None or p.label not in labels):
            seen = person.keypoints[:, 2] >= MIN_CONFIDENCE
            if not seen.any():
                continue
            points = person.keypoints[seen, :2]
            column = _Column(person.label, seconds, points.mean(0))
            index = self._choose(column, float(np.ptp(points, axis=0).max()), set(placed))
            self._columns[index : index + 1] = [column]
            placed[index] = np.where(seen[:, None], person.keypoints[:, :2], np.nan)
        row = np.full((len(self._columns), 13, 2), np.nan, np.float32)
        for index, keypoints in placed.items():
            row[index] = keypoints
        return row

    def _choose(self, new: _Column, size: float, taken: set[int]) -> int:
        free = {index: old for index, old in enumerate(self._columns) if index not in taken}
        for index, old in free.items():
            if new.label is not None and old.label == new.label:
                return index
        for index in sorted(free, key=lambda index: float(norm(free[index].centre - new.centre))):
            old = free[index]
            if norm(old.centre - new.centre) < size / 2 or new.seconds - old.seconds > KEEP_COLUMN:
                return index
        if len(self._columns) < MAX_PEOPLE:
            return len(self._columns)
        if not free:
            raise InputError(f"More than {MAX_PEOPLE} people are in view, which is the limit.")
        return min(free, key=lambda index: free[index].seconds)
