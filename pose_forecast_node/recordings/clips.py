"""Any recordings as clean clips of one or two people, to train on."""

import itertools
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.pairing import pair_by_nearness
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.recordings.formats.registry import ReadOptions, is_recording, read_clips
from pose_forecast_node.recordings.playback import tracked_scenes
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.geometry import norm, resample

log = logging.getLogger(__name__)

MAX_PIECE = 100  # seconds; people in a group are paired afresh at least this often
MOSTLY = 0.9
MAX_LEAN = 15  # degrees


def read_clean_clips(
    path: Path, options: ReadOptions, *, gaps: bool = False
) -> dict[str, Floats] | None:
    """The clips, if this file has clips of whole bodies that are level. Otherwise None.

    With `gaps`, joints may be NaN, as long as everyone is nearly always in view.
    """
    skeleton = options.skeleton
    clips = {name: clip for name, clip in read_clips(path, options) or () if clip.size}
    if not clips:
        return None
    # Judged over the whole file: in any one clip someone may lie down.
    poses = np.concatenate([clip.reshape(-1, len(skeleton), 3) for clip in clips.values()])
    torso = np.flatnonzero(skeleton.spine)
    spines = skeleton.spine[torso] @ poses[:, torso]
    spines = spines[np.isfinite(spines[:, 0])]
    usable = np.isfinite(poses).all(-1)
    if gaps and len(spines) > MOSTLY * len(poses):
        usable |= np.isnan(poses).all(-1)
    if usable.all() and (upright := spines[:, 2].mean() / (norm(spines.mean(0)) + 1e-9)) > 0.9:
        if (lean := np.degrees(np.arccos(min(upright, 1)))) > MAX_LEAN:
            log.warning(
                "%s: its people lean %.0f degrees one way. If the camera was tilted, level the "
                "file, or evaluate it with --stream.",
                path,
                lean,
            )
        return clips
    log.warning("%s has unseen joints, or is not level; reading it as a stream.", path)
    return None


def find_recordings(paths: Iterable[Path], *, keep_tests: bool = False) -> Iterator[Path]:
    """Looks inside folders, and leaves out what is named test_* there."""
    for path in paths:
        if not path.is_dir() or any(path.glob("metadata.yaml")) or _parts_of_a_bag(path):
            yield path
            continue
        inside = [p for p in sorted(path.iterdir()) if p.is_dir() or is_recording(p)]
        for item in inside:
            if keep_tests or not item.name.lower().startswith("test_"):
                yield from find_recordings([item], keep_tests=keep_tests)
            else:
                log.info("Leaving out %s, a test set.", item)


def _parts_of_a_bag(folder: Path) -> bool:
    return any((folder / f"{folder.name}_0{suffix}").exists() for suffix in (".mcap", ".db3"))


def load_clips(
    paths: Iterable[Path], options: ReadOptions, settings: Settings
) -> dict[str, Floats]:
    """Clips (frames, 1 or 2, J, 3), level, at 25 fps, named `<number of the file>/<clip>`.

    Joints are NaN where the recording lacks them, but everyone has some in every frame.
    """
    clips: dict[str, Floats] = {}
    for number, path in enumerate(find_recordings(paths)):
        for name, clip in _read(path, options, settings).items():
            groups = (g for piece in _in_view(clip) for g in _in_pairs(piece))
            for index, group in enumerate(groups):
                clips[f"{number}/{name}" + (f".{index}" if index else "")] = group.astype("f4")
    if not clips:
        raise RecordingError("There is no motion in that. Give motion files, or bags.")
    return clips


def _read(path: Path, options: ReadOptions, settings: Settings) -> dict[str, Floats]:
    if clips := read_clean_clips(path, options.with_settings(settings), gaps=True):
        return clips
    scenes = (scene for _, scene in tracked_scenes(path, options.skeleton, settings))
    return {f"{path.stem}-{index}": clip for index, clip in enumerate(_tracked_clips(scenes))}


def _tracked_clips(scenes: Iterable[Scene]) -> Iterator[Floats]:
    """Segments in which the same people are followed without a break."""

    def members(scene: Scene) -> object:
        ids, since = scene.tracks.ids, (scene.seconds - scene.tracks.ages).round(4)
        people = np.column_stack([ids, since])[scene.tracks.in_view]
        return scene.segment, scene.seconds // MAX_PIECE, people.tolist()

    for _, group in itertools.groupby(scenes, members):
        segment = list(group)
        times = np.array([scene.seconds for scene in segment])
        poses = np.array([scene.tracks.window[-1, scene.tracks.in_view] for scene in segment])
        if poses.size:
            wanted = np.arange(times[0], times[-1] + 1e-9, 1 / FPS)
            yield segment[-1].to_gravity_frame(resample(wanted, times, poses))


def _in_view(clip: Floats) -> Iterator[Floats]:
    """The stretches in which the same people are in view, with only those people."""
    present = np.isfinite(clip[..., 0]).sum(2) > 0
    changes = np.flatnonzero((present[1:] != present[:-1]).any(1)) + 1
    for first, piece in zip([0, *changes], np.split(clip, changes), strict=True):
        if present[first].any():
            yield piece[:, present[first]]


def _in_pairs(clip: Floats) -> list[Floats]:
    people = clip.shape[1]
    if people <= 2:
        return [clip]
    pair_index = pair_by_nearness(np.nanmean(clip, (0, 2))[None])[0, :people]
    return [clip[:, pair_index[start : start + 2]] for start in range(0, people, 2)]
