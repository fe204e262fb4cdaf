"""A whole recording's 2D keypoints to normalised poses. Unlike the node, this may look ahead."""

import numpy as np
from tqdm import tqdm

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.features.encoder import MIN_KEYPOINTS, PoseEncoder
from pose_forecast_node.features.normalization import normalize
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.skeleton.geometry import resample

MAX_GUESS = 0.25  # seconds from a keypoint's nearest sighting, within which it is interpolated
BATCH = 512


def lift_recording(times: Floats, keypoints: Floats, encoder: PoseEncoder) -> Floats:
    """Pixels (T, 13, 2) at any rising times, to poses (T, 13, 3). NaN where too few are seen.

    Each frame is lifted from the frames before it and from those after, and the two averaged.
    """
    poses = np.full((len(times), 13, 3), np.nan, "f4")
    in_view = np.flatnonzero(np.isfinite(keypoints).all(-1).sum(1) >= MIN_KEYPOINTS)
    times, keypoints = times[in_view], filled(times[in_view], keypoints[in_view], MAX_GUESS)
    before = np.arange(1 - encoder.lift_frames, 1) / FPS
    batches = range(0, len(times), BATCH)
    for start in tqdm(batches, "Lifting", unit_scale=BATCH, unit="frame", disable=None, delay=1):
        at = times[start : start + BATCH, None, None] + np.array([before, -before])
        windows = resample(at.ravel(), times, keypoints).reshape(-1, len(before), 13, 2)
        both = encoder.lift_windows(windows).reshape(-1, 2, 13, 3)
        poses[in_view[start : start + BATCH]] = normalize(both.mean(1))
    return poses


def closest(times: Floats, known: Floats) -> Ints:
    """For each time, the index of the nearest of the rising times `known`."""
    indices: Ints = np.interp(times, known, np.arange(len(known))).round().astype(int)
    return indices


def filled(times: Floats, keypoints: Floats, reach: float = np.inf) -> Floats:
    """With unseen keypoints interpolated, up to `reach` seconds from a sighting."""
    result = np.full(keypoints.shape, np.nan, "f4")
    for joint in range(keypoints.shape[1]):
        if (seen := np.isfinite(keypoints[:, joint].sum(1))).any():
            known = times[seen]
            near = abs(times - known[closest(times, known)]) <= reach
            result[near, joint] = resample(times[near], known, keypoints[seen, joint])
    return result
