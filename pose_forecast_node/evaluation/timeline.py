"""Where a streamed frame is in its recording."""

import bisect
import itertools
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.recordings.stream import CLIP_GAP_NS


class Timeline:
    """The times in nanoseconds at which the clips of a stream begin. A bag is one, with no name."""

    def __init__(self, starts: Mapping[str, int] | None = None, *, is_bag: bool = False) -> None:
        self._names, self._starts = zip(*(starts or {"": 0}).items(), strict=True)
        self.is_bag = is_bag

    @classmethod
    def of_clips(cls, frames: Mapping[str, int]) -> "Timeline":
        """From each clip's length, as `clip_observations` lays them end to end."""
        spans = (count * NANOSECONDS // FPS + CLIP_GAP_NS for count in frames.values())
        starts = itertools.accumulate(spans, initial=CLIP_GAP_NS)
        return cls(dict(zip(frames, starts, strict=False)))

    @classmethod
    def of_bag(cls, path: Path) -> "Timeline":
        """Counts from its first message on any topic, as `ros2 bag play --start-offset` does."""
        from rosbags.highlevel import AnyReader  # slow to import

        from pose_forecast_node.recordings.bag.salvage import (
            SalvagedBag,
            UriPath,
            needs_salvage,
            storage_files,
        )
        from pose_forecast_node.recordings.bag.typestore import known_types

        path = path.parent if path.name == "metadata.yaml" else path
        with suppress(Exception):  # the bag's reader explains any damage
            if not any(map(needs_salvage, storage_files(path))):
                with AnyReader([UriPath(path)], default_typestore=known_types()) as reader:
                    return cls({"": reader.start_time}, is_bag=True)
        bag = SalvagedBag(path)
        return cls({"": next((ns for _, ns, _ in bag.messages(bag.topics)), 0)}, is_bag=True)

    def locate(self, received_ns: int) -> tuple[str, float]:
        """The clip, and the seconds into it."""
        index = max(bisect.bisect_right(self._starts, received_ns) - 1, 0)
        return self._names[index], (received_ns - self._starts[index]) / NANOSECONDS
