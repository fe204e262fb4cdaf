"""2D keypoints: found in a video, or from the .npz that `convert` made of one."""

import itertools
import re
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.features.sides import picture_sizes
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import MAX_PEOPLE
from pose_forecast_node.recordings.formats.registry import VIDEO_SUFFIXES
from pose_forecast_node.recordings.formats.take import MAX_BYTES, ReadOptions, Take, warn_once
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import median_seen, norm

MAX_PIXEL = 1e6
SAME_PERSON = 0.05  # of their size in the picture, between the joints of two skeletons
_RATE = "pose-forecast keypoints: {} fps"  # the archive's comment, so that it holds one array


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir()


def videos_under(folders: Iterable[Path]) -> list[Path]:
    return [path for folder in folders for path in sorted(folder.rglob("*")) if is_video(path)]


def read_keypoints(path: Path, settings: Settings) -> list[Take] | None:
    """Takes of pixels (frames, people, 13, 2), each with its times. None for any other file."""
    fps = ReadOptions().with_settings(settings).fps
    if is_video(path):
        from pose_forecast_node.camera.skeletons import load_detector  # needs the 'camera' extra
        from pose_forecast_node.camera.video import video_keypoints

        pixels, times = video_keypoints(path, load_detector(settings.pose_model, settings.backend))
        return [Take("", _joined(pixels), np.arange(len(times)) / fps if fps else times)]
    try:
        clips, comment = _stored_keypoints(path) if path.suffix.lower() == ".npz" else ({}, "")
    except Exception:  # the reader of 3D clips says what is wrong with the file
        return None
    if not clips:
        return None
    if any(clip.dtype.kind not in "iuf" or clip.shape[1] > MAX_PEOPLE for clip in clips.values()):
        raise RecordingError(f"{path} must hold numbers, for at most {MAX_PEOPLE} people.")
    stated = re.fullmatch(_RATE.format(r"(\d+\.\d+)"), comment)
    if not (fps := fps or (stated and float(stated[1]))):
        warn_once(f"{path} states no rate, so it is taken as {FPS} fps. If not, give --fps.")
    return [
        Take(name, _joined(_pixels(clip)), np.arange(len(clip)) / (fps or FPS))
        for name, clip in clips.items()
    ]


def rate_comment(take: Take) -> bytes:
    """What tells `read_keypoints` the mean rate of a video's frames."""
    assert take.times is not None
    return _RATE.format(f"{(len(take.times) - 1) / (take.times[-1] or 1):.6f}").encode()


def _stored_keypoints(path: Path) -> tuple[dict[str, Floats], str]:
    """Judged by the arrays' headers, so that a file of 3D clips is not unpacked twice."""
    clips = {}
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            return {}, ""
        for name in archive.namelist():
            with archive.open(name) as member:
                shape = _shape(member)
                if len(shape) > 2 and shape[-1] == 3:
                    return {}, ""
                if len(shape) in (3, 4) and shape[-2:] == (13, 2):
                    member.seek(0)
                    clip = npy.read_array(member, allow_pickle=False)
                    clips[name.removesuffix(".npy")] = clip[:, None] if clip.ndim == 3 else clip
        return clips, archive.comment.decode(errors="replace")


def _shape(member: IO[bytes]) -> tuple[int, ...]:
    npy.read_magic(member)
    shape: tuple[int, ...] = npy.read_array_header_1_0(member)[0]
    return shape


def _joined(pixels: Floats) -> Floats:
    """A detector may follow one person twice, and then keep only the newer track."""
    for first, second in itertools.combinations(pixels.swapaxes(0, 1), 2):
        gaps = np.fmin(norm(first - second), norm(first - second[:, BODY_13.mirrored]))
        apart = median_seen(gaps) / np.maximum(picture_sizes(first), 1e-9)
        if len(apart) and median_seen(apart) < SAME_PERSON:
            missed = np.isnan(first).all((1, 2))
            first[missed], second[:] = second[missed], np.nan
    return pixels


def _pixels(clip: Floats) -> Floats:
    """Other detectors write an unseen keypoint as 0, 0."""
    reach = abs(clip.astype(float)).max(-1, keepdims=True)
    return np.where((reach > 0) & (reach < MAX_PIXEL), clip, np.nan).astype("f4")
