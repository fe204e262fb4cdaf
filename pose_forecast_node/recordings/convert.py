"""Any recording as an .npz or a CSV file."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.files import refuse_existing, staged
from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.recordings.formats.csv_file import write_csv
from pose_forecast_node.recordings.formats.joints import in_columns
from pose_forecast_node.recordings.formats.normalization import at_our_rate
from pose_forecast_node.recordings.formats.npz import OURS, write_npz
from pose_forecast_node.recordings.formats.registry import VIDEO_SUFFIXES, read_clips
from pose_forecast_node.recordings.formats.take import ReadOptions, Take
from pose_forecast_node.recordings.keypoints import rate_comment
from pose_forecast_node.recordings.playback import tracked_scenes
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13, Skeleton


def convert(path: Path, output: Path, skeleton: Skeleton, settings: Settings) -> list[Take]:
    """Returns what it wrote: 25 fps and metres with z up, or a video's own frames and pixels."""
    if (suffix := output.suffix.lower()) not in (".npz", ".csv"):
        raise InputError(f"Cannot write {output}. End its name with .npz or .csv.")
    refuse_existing(output)
    if is_video := path.suffix.lower() in VIDEO_SUFFIXES:
        from pose_forecast_node.camera.skeletons import load_detector  # needs the 'camera' extra
        from pose_forecast_node.camera.video import video_keypoints

        detector = load_detector(settings.pose_model, settings.backend)
        takes = [Take(path.stem, *video_keypoints(path, detector))]
    else:
        clips = read_clips(path, ReadOptions(skeleton).with_settings(settings))
        clips = _measured_clips(path, skeleton, settings) if clips is None else clips
        takes = [Take(name, clip, np.arange(len(clip)) / FPS) for name, clip in clips]
    if not any(take.poses.size for take in takes):
        raise RecordingError(f"Nobody is seen in {path}, so there is nothing to write.")
    with staged(output) as scratch:
        if suffix == ".csv":
            write_csv(scratch, takes, (BODY_13 if is_video else skeleton).joints)
        else:
            comment = rate_comment(takes[0]) if is_video else OURS
            write_npz(scratch, {take.name: take.poses for take in takes}, comment)
    return takes


def _measured_clips(
    path: Path, skeleton: Skeleton, settings: Settings
) -> Iterator[tuple[str, Floats]]:
    """A clip for each stretch with people in it. Joints are as measured; none is filled in."""
    scenes = (scene for _, scene in tracked_scenes(path, skeleton, settings))
    stretches = itertools.groupby(scenes, lambda scene: scene.tracks.ids.size and (scene.segment,))
    name = path.resolve().name.partition(".")[0]
    for index, stretch in enumerate(stretch for anyone, stretch in stretches if anyone):
        times, ids, poses = [], [], []
        for scene in stretch:
            times.append(scene.seconds)
            ids.append(scene.tracks.ids)
            poses.append(scene.tracks.measured.astype("f4"))
        frames, seconds = np.repeat(np.arange(len(ids)), list(map(len, ids))), np.array(times)
        clip = in_columns(seconds, frames, np.concatenate(ids), np.concatenate(poses), path)
        # The last estimate of which way is up is the best.
        yield from at_our_rate(Take(f"{name}-{index}", scene.to_gravity_frame(clip), seconds), path)
