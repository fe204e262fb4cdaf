"""People seen only as 2D keypoints, each arriving on their own."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.features.extractor import FeatureExtractor, Features
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.skeleton.geometry import resample

KEYPOINT_TIMEOUT = 0.5  # seconds


@dataclass
class _Person:
    number: int
    frames: deque[tuple[float, Floats]]
    pose: Floats


class Keypoint2dTracks:
    """Keeps each person's recent keypoints, and lifts them to a normalised 3D pose."""

    def __init__(self, extractor: FeatureExtractor) -> None:
        self._extractor = extractor
        self._offsets = np.arange(1 - extractor.encoder.lift_frames, 1) / FPS
        self._people: dict[str, _Person] = {}
        self._count = 0
        self._seconds = 0.0

    def add(self, name: str, stamp_ns: int, keypoints: Floats) -> None:
        """`keypoints` is (13, 2), NaN where unseen. Late and repeated frames are left out."""
        seconds = stamp_ns / NANOSECONDS
        if name not in self._people:
            self._count += 1
            self._people[name] = _Person(self._count, deque(maxlen=128), np.empty(0))
        person = self._people[name]
        if person.frames and abs(seconds - person.frames[-1][0]) > KEYPOINT_TIMEOUT:
            person.frames.clear()
        if not person.frames or seconds > person.frames[-1][0]:
            person.frames.append((seconds, keypoints))
            times, frames = (np.array(column) for column in zip(*person.frames, strict=True))
            window = resample(self._offsets, times - seconds, frames)
            person.pose = self._extractor.encoder.lift_windows(window[None])[0]

    def remove(self, name: str) -> None:
        self._people.pop(name, None)

    def features(self, stamp_ns: int, frame_id: str) -> Features:
        """Everyone's latest. Someone not heard of lately has a pose of NaN."""
        seconds, people = stamp_ns / NANOSECONDS, self._people.values()
        if abs(seconds - self._seconds) > KEYPOINT_TIMEOUT and self._extractor.matcher:
            self._extractor.matcher.forget()
        self._seconds = seconds
        poses = np.array([person.pose for person in people]).reshape(-1, 13, 3)
        poses[[abs(seconds - person.frames[-1][0]) > KEYPOINT_TIMEOUT for person in people]] = (
            np.nan
        )
        ids = np.array([person.number for person in people], int)
        places = np.full((len(ids), 3), np.nan)
        return self._extractor.of_poses(stamp_ns, frame_id, seconds, ids, places, poses)
