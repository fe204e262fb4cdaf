"""One person's motion as features, and the ways to compare it with another's."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.errors import InputError
from pose_forecast_node.features.encoder import PoseEncoder
from pose_forecast_node.features.warping import warp
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.geometry import norm

MAX_ALIGNED_FRAMES = 3600 * FPS
SMOOTHING = 0.7  # frames; takes the edge off a tracker's jitter before two takes are compared
ROUGH_FRAMES = 3000
RESULT_SPACING = FPS  # frames between two search results from the same sequence


@dataclass(frozen=True)
class PoseSequence:
    """One person's normalised poses (T, 13, 3) and embeddings (T, 64), at times in seconds."""

    name: str
    times: Floats
    """(frames,) seconds from the start of the recording, or of the clip."""
    poses: Floats
    """(frames, 13, 3), normalised."""
    embeddings: Floats

    @classmethod
    def of(cls, name: str, times: Floats, poses: Floats, encoder: PoseEncoder) -> "PoseSequence":
        """Frames with no usable torso are left out."""
        normalised = encoder.normalize(poses).astype("f4")
        usable = np.flatnonzero(np.isfinite(normalised).all((1, 2)))
        if not len(usable):
            raise InputError(f"{name} never shows a torso, so it has no pose features.")
        return cls(
            name, times[usable], normalised[usable], encoder.embed_normalized(normalised[usable])
        )


def smoothed(features: Floats) -> Floats:
    smooth: Floats = gaussian_filter1d(features, SMOOTHING, axis=0, mode="nearest")
    return smooth


def align(a: PoseSequence, b: PoseSequence) -> Ints:
    """(steps, 2): the frames of each that show the same moment."""
    for sequence in (a, b):
        if len(sequence.times) > MAX_ALIGNED_FRAMES:
            raise InputError(f"{sequence.name} is over an hour long. Align it in parts.")
    first, second = smoothed(a.embeddings), smoothed(b.embeddings)
    # Two people, or two trackers, differ by a constant posture. One pass is enough to measure it.
    every = max(len(first), len(second)) // ROUGH_FRAMES + 1
    rough = every * warp(first[::every], second[::every])
    return warp(first, second + (first[rough[:, 0]] - second[rough[:, 1]]).mean(0))


class Match(NamedTuple):
    """One search result: a pose, and where it is in which recording."""

    distance: float
    name: str
    time: float
    pose: Floats


def nearest(query: Floats, sequences: Iterable[PoseSequence], count: int) -> list[Match]:
    """The frames nearest to an embedding, at least a second apart from each other."""
    matches: list[Match] = []
    for sequence in sequences:
        apart = norm(sequence.embeddings - query)
        for _ in range(count):
            if np.isinf(apart[frame := int(apart.argmin())]):
                break
            time, pose = float(sequence.times[frame]), sequence.poses[frame].copy()
            matches.append(Match(float(apart[frame]), sequence.name, time, pose))
            apart[max(frame - RESULT_SPACING + 1, 0) : frame + RESULT_SPACING] = np.inf
        matches = sorted(matches, key=lambda match: match.distance)[:count]
    return matches
