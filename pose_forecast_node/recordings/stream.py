"""Any recording as a stream of arrivals."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.messages.codecs import decoding_context
from pose_forecast_node.observation import NANOSECONDS, Observation, ReceivedMessage
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.recordings.formats.bvh import read_bvh
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton

CLIP_FRAME = "world"
CLIP_GAP_NS = NANOSECONDS  # long enough that no track runs on from one clip into the next
CLIP_READERS: dict[str, Callable[[Path, Skeleton], Iterable[tuple[str, Floats]]]] = {
    ".npz": read_npz,
    ".bvh": read_bvh,
}


def received_messages(
    path: Path, skeleton: Skeleton, settings: Settings, transforms: TfBuffer
) -> Iterator[ReceivedMessage]:
    if reader := CLIP_READERS.get(path.suffix.lower()):
        frames = clip_observations(clip for _, clip in reader(path, skeleton))
        return (ReceivedMessage(frame.stamp_ns, frame, f"clips at {FPS} fps") for frame in frames)
    from pose_forecast_node.recordings.bag.reader import read_bag  # slow to import

    return read_bag(path, decoding_context(skeleton, settings, transforms), settings)


def clip_observations(clips: Iterable[Floats]) -> Iterator[Observation]:
    stamp = 0
    for clip in clips:
        stamp += CLIP_GAP_NS
        # Rounded as on a topic, so that replaying a clip and playing it give the same result.
        for poses in clip.astype(np.float32):
            yield Observation(stamp, CLIP_FRAME, poses, tuple(range(len(poses))))
            stamp += NANOSECONDS // FPS
