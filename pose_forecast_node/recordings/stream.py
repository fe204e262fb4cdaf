"""Any recording as a stream of messages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.messages.common import SideInput
from pose_forecast_node.observation import NANOSECONDS, Observation, ReceivedMessage
from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.recordings.formats.registry import ReadOptions, read_clips
from pose_forecast_node.recordings.formats.take import warn_once

CLIP_FRAME = "world"
CLIP_GAP_NS = NANOSECONDS  # long enough that no track runs on from one clip into the next


def received_messages(
    path: Path,
    source: Rig,
    advance: Callable[[int], None] = lambda _: None,
    side: Sequence[SideInput] = (),
) -> Iterator[ReceivedMessage]:
    """`advance` is told the time of each message, TF included, before it takes effect."""
    options = ReadOptions(source.skeleton).with_settings(source.settings)
    if (clips := read_clips(path, options)) is None:
        from pose_forecast_node.recordings.bag.reader import read_bag  # slow to import

        if options.fps or options.unit or options.up:
            warn_once(f"{path} is read as a bag, to which --fps, --unit and --up do not apply.")
        yield from read_bag(path, source, advance, side)
        return
    if len(source.sources) > 1:
        raise RecordingError(f"{path} holds clips, not topics. Give one input topic, or a bag.")
    for frame in clip_observations(clip for _, clip in clips):
        advance(frame.stamp_ns)
        yield ReceivedMessage(frame.stamp_ns, frame, f"clips at {FPS} fps")


def clip_observations(clips: Iterable[Floats]) -> Iterator[Observation]:
    stamp = 0
    for clip in clips:
        stamp += CLIP_GAP_NS
        # Rounded as on a topic, so that replaying a clip and playing it give the same result.
        for poses in clip.astype(np.float32):
            yield Observation(stamp, CLIP_FRAME, poses, tuple(range(len(poses))))
            stamp += NANOSECONDS // FPS
