"""One person's motion as features, and the ways to compare it with another's."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pose_forecast_node._util.arrays import Floats, Ints, Mask
from pose_forecast_node.errors import InputError
from pose_forecast_node.features.encoder import PoseEncoder
from pose_forecast_node.features.lifting import filled, lift_recording
from pose_forecast_node.features.sides import with_steady_sides
from pose_forecast_node.features.two_views import fit_views
from pose_forecast_node.features.warping import mean_path, warp
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.geometry import norm

MAX_ALIGNED_SECONDS = 3600
SMOOTHING = 0.028  # seconds; takes the edge off a tracker's jitter before two takes are compared
LASTING_ERROR = 0.05  # seconds; the frames within it count as one piece of evidence
ROUGH_FRAMES = 3000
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
        return cls(name, times[usable], usable, poses, embeddings, keypoints, video)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: Ints | Mask) -> "PoseSequence":
        arrays = self.times[rows], self.frames[rows], self.poses[rows], self.embeddings[rows]
        keypoints = None if self.keypoints is None else self.keypoints[rows]
        return PoseSequence(self.name, *arrays, keypoints, self.video)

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


def align(a: PoseSequence, b: PoseSequence) -> Ints:
    """(steps, 2): the rows of each that show the same moment."""
    for sequence in (a, b):
        if (len(sequence) - 1) * sequence.period > MAX_ALIGNED_SECONDS:
            raise InputError(f"{sequence.name} is over an hour long. Align it in parts.")
    first, second = a.smoothed(), b.smoothed()
    # Two people, or two trackers, differ by a constant posture. One pass is enough to measure it.
    every = max(len(first), len(second)) // ROUGH_FRAMES + 1
    rough = every * warp(first[::every], second[::every])
    steps = warp(first, second + (first[rough[:, 0]] - second[rough[:, 1]]).mean(0))
    views = [
        one.smooth(filled(one.times, one.keypoints)) for one in (a, b) if one.keypoints is not None
    ]
    if not views:
        return steps
    # A pose that was lifted from 2D is wrong for many frames at a time.
    fit = fit_views((first, second), (views[0], views[1]) if len(views) == 2 else None, steps)
    return mean_path(*fit.features, fit.path, 2 * LASTING_ERROR / (a.period + b.period))


class Alignment(NamedTuple):
    """Two sequences, their matching rows (steps, 2), and the metres between each such pair."""

    pair: tuple[PoseSequence, PoseSequence]
    steps: Ints
    distances: Floats


def best_alignment(first: Iterable[PoseSequence], second: Iterable[PoseSequence]) -> Alignment:
    """Of whichever two, one from each recording, move most alike."""

    def aligned(a: PoseSequence, b: PoseSequence) -> Alignment:
        steps = align(a, b)
        return Alignment((a, b), steps, norm(a.embeddings[steps[:, 0]] - b.embeddings[steps[:, 1]]))

    every = itertools.starmap(aligned, itertools.product(first, second))
    return min(every, key=lambda one: float(one.distances.mean()))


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
