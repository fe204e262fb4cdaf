"""Any recordings as clean clips of one or two people, to train on."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.pairing import pair_by_nearness
from pose_forecast_node.perception.people import Perception, Scene
from pose_forecast_node.recordings.formats.bvh import read_bvh
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.playback import answered
from pose_forecast_node.recordings.stream import received_messages
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import norm, resample

log = logging.getLogger(__name__)

_SUFFIXES = (".npz", ".bvh", ".mcap", ".db3", ".bag")
MAX_PIECE = 100  # seconds; people in a group are paired afresh at least this often


def read_clean_npz(path: Path, skeleton: Skeleton) -> dict[str, Floats] | None:
    """The clips, if this is an .npz of whole bodies in metres with z up. Otherwise None."""
    if path.suffix.lower() != ".npz":
        return None
    clips = {name: clip for name, clip in read_npz(path, skeleton) if clip.size}
    if not clips:
        return None
    # Judged over the whole file: in any one clip someone may lie down.
    spines = np.concatenate([(skeleton.spine @ clip).reshape(-1, 3) for clip in clips.values()])
    whole = all(np.isfinite(clip).all() and clip.any(-1).all() for clip in clips.values())
    if (
        whole
        and 0.1 < np.median(norm(spines)) < 1.5
        and spines[:, 2].mean() > 0.9 * norm(spines.mean(0))
    ):
        return clips
    log.warning(
        "%s has unseen joints, or is not in metres with z up; reading it as a stream.", path
    )
    return None


def find_recordings(paths: Iterable[Path], *, keep_tests: bool = False) -> Iterator[Path]:
    """Looks inside folders, and leaves out what is named test_* there."""
    for path in paths:
        if not path.is_dir() or any(path.glob("metadata.yaml")) or _parts_of_a_bag(path):
            yield path
            continue
        inside = [p for p in sorted(path.iterdir()) if p.is_dir() or p.suffix.lower() in _SUFFIXES]
        for item in inside:
            if keep_tests or not item.name.lower().startswith("test_"):
                yield from find_recordings([item], keep_tests=keep_tests)
            else:
                log.info("Leaving out %s, a test set.", item)


def _parts_of_a_bag(folder: Path) -> bool:
    return any((folder / f"{folder.name}_0{suffix}").exists() for suffix in (".mcap", ".db3"))


def load_clips(
    paths: Iterable[Path],
    skeleton: Skeleton,
    settings: Settings,
    *,
    bvh_fps: float | None = None,
    bvh_joints: Mapping[str, str] | None = None,
) -> dict[str, Floats]:
    """Clips (frames, 1 or 2, J, 3), level, at 25 fps, named `<number of the file>/<clip>`."""
    clips: dict[str, Floats] = {}
    for number, path in enumerate(find_recordings(paths)):
        if path.suffix.lower() == ".bvh":
            found = dict(read_bvh(path, skeleton, bvh_fps, bvh_joints))
        else:
            found = _read(path, skeleton, settings)
        for name, clip in found.items():
            for index, group in enumerate(_in_pairs(clip, skeleton)):
                clips[f"{number}/{name}" + (f".{index}" if index else "")] = group.astype("f4")
    if not clips:
        raise RecordingError("There is no motion in that. Give .npz or .bvh files, or bags.")
    return clips


def _read(path: Path, skeleton: Skeleton, settings: Settings) -> dict[str, Floats]:
    if clips := read_clean_npz(path, skeleton):
        return clips
    perception = Perception(skeleton, 10, FPS, settings)
    stream = received_messages(path, skeleton, settings, perception.transformer.transforms)
    scenes = (scene for _, scene in answered(stream, perception.observe, path))
    return {f"{path.stem}-{index}": clip for index, clip in enumerate(_tracked_clips(scenes))}


def _tracked_clips(scenes: Iterable[Scene]) -> Iterator[Floats]:
    """Stretches in which the same people are followed without a break."""

    def cast(scene: Scene) -> object:
        ids, since = scene.tracks.ids, (scene.seconds - scene.tracks.ages).round(4)
        people = np.column_stack([ids, since])[scene.tracks.in_view]
        return scene.segment, scene.seconds // MAX_PIECE, people.tolist()

    for _, group in itertools.groupby(scenes, cast):
        segment = list(group)
        times = np.array([scene.seconds for scene in segment])
        poses = np.array([scene.tracks.window[-1, scene.tracks.in_view] for scene in segment])
        if poses.size:
            wanted = np.arange(times[0], times[-1] + 1e-9, 1 / FPS)
            yield segment[-1].to_gravity_frame(resample(wanted, times, poses))


def _in_pairs(clip: Floats, skeleton: Skeleton) -> list[Floats]:
    people = clip.shape[1]
    if people <= 2:
        return [clip]
    pair_index = pair_by_nearness((skeleton.pelvis @ clip).mean(0)[None])[0, :people]
    return [clip[:, pair_index[start : start + 2]] for start in range(0, people, 2)]
