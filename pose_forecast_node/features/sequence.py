"""One person's motion as features, and the search for poses in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.features.encoder import PoseEncoder
from pose_forecast_node.features.lifting import lift_recording
from pose_forecast_node.features.sides import with_steady_sides
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.geometry import norm

SMOOTHING = 0.028  # seconds; takes the edge off a tracker's jitter before two takes are compared
RESULT_SPACING = 0.999  # seconds between two search results from the same sequence


@dataclass(frozen=True)
class PoseSequence:
    """One person's normalised poses (T, 13, 3) and embeddings (T, 64), at times in seconds."""

    name: str
    times: Floats
    """(T,) seconds from the start of the recording, or of the clip."""
    frames: Ints
    """(T,) each one's number, counting the frames that have no usable pose."""
    poses: Floats
    embeddings: Floats
    all_times: Floats
    """The seconds of every frame, by its number."""
    keypoints: Floats | None = None
    """(T, 13, 2) pixels, if the poses were lifted from those."""
    video: Path | None = None
    """The file that has the pictures."""

    @classmethod
    def of(
        cls,
        name: str,
        times: Floats,
        joints: Floats,
        encoder: PoseEncoder,
        video: Path | None = None,
    ) -> "PoseSequence":
        """`joints` is (T, 13, 3), or (T, 13, 2) pixels. Frames with no usable pose are left out."""
        if flat := joints.shape[-1] == 2:
            joints = with_steady_sides(times, joints)
        poses = lift_recording(times, joints, encoder) if flat else encoder.normalize(joints)
        usable = np.flatnonzero(np.isfinite(poses).all((1, 2)))
        poses, keypoints = poses[usable].astype("f4"), joints[usable] if flat else None
        embeddings = encoder.embed_normalized(poses)
        return cls(name, times[usable], usable, poses, embeddings, times, keypoints, video)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Ints | Mask) -> "PoseSequence":
        arrays = self.times[rows], self.frames[rows], self.poses[rows], self.embeddings[rows]
        keypoints = None if self.keypoints is None else self.keypoints[rows]
        return PoseSequence(self.name, *arrays, self.all_times, keypoints, self.video)

    def between(self, start: float, end: float) -> "PoseSequence":
        return self[(self.times >= start) & (self.times <= end)]

    def describe(self) -> str:
        """Enough for a user to tell who this is."""
        when = f"{self.times[0]:.2f} to {self.times[-1]:.2f} s"
        if self.keypoints is None:
            return f"{self.name} ({when})"
        x, y = np.nanmean(self.keypoints, (0, 1), float)
        return f"{self.name} ({when}, around pixel {x:.0f}, {y:.0f})"

    @property
    def seen(self) -> Mask:
        """(T,): False for a frame that has no keypoints, and only holds another's pose."""
        if self.keypoints is None:
            return np.ones(len(self), bool)
        return np.asarray(np.isfinite(self.keypoints).any((1, 2)))

    @property
    def period(self) -> float:
        """The usual seconds from one frame to the next."""
        return float(np.median(np.diff(self.times))) if len(self) > 1 else 1 / FPS

    def smoothed(self, seconds: float = SMOOTHING) -> Floats:
        return self.smooth(self.embeddings, seconds)

    def smooth(self, values: Floats, seconds: float = SMOOTHING) -> Floats:
        """`values` has a row for each frame."""
        sigma = min(seconds / self.period, len(self))
        smooth: Floats = gaussian_filter1d(values, sigma, axis=0, mode="nearest")
        return smooth


class Match(NamedTuple):
    """One search result: its distance in metres, and a sequence of that one frame."""

    distance: float
    moment: PoseSequence


def nearest(query: Floats, sequences: Iterable[PoseSequence], count: int) -> list[Match]:
    """The frames nearest to an embedding, at least a second apart from each other."""
    matches: list[Match] = []
    for sequence in sequences:
        apart = norm(sequence.embeddings - query)
        for _ in range(count):
            if np.isinf(apart[row := int(apart.argmin())]):
                break
            matches.append(Match(float(apart[row]), sequence[np.array([row])]))
            apart[abs(sequence.times - sequence.times[row]) < RESULT_SPACING] = np.inf
        matches = sorted(matches, key=lambda match: match.distance)[:count]
    return matches
