"""Made-up cameras, to turn motion capture into the 2D keypoints that a detector would give."""

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.geometry import OPTICAL_AXES


def in_camera(motion: Floats, rng: np.random.Generator, azimuth: Floats | None = None) -> Floats:
    """Motion (N, frames, J, 3) in the optical frames of N cameras, 2.5 to 7 m from its middle."""
    count = len(motion)
    azimuth = rng.uniform(0, 360, count) if azimuth is None else azimuth
    angles = np.column_stack([azimuth, rng.uniform(-10, 40, count), rng.normal(0, 4, count)])
    turn = Rotation.from_euler("ZYX", angles, degrees=True).as_matrix() @ OPTICAL_AXES
    aside = np.column_stack(
        [rng.uniform(-0.4, 0.4, count), rng.uniform(-0.2, 0.2, count), np.ones(count)]
    )
    points = motion.reshape(count, -1, 3)
    centred = points - points[:, ::7].mean(1, keepdims=True)
    place = (aside * rng.uniform(2.5, 7, (count, 1)))[:, None].astype(motion.dtype)
    seen: Floats = centred @ turn.astype(motion.dtype) + place
    return seen.reshape(motion.shape)


def project(points: Floats, rng: np.random.Generator, noise: float | Floats) -> Floats:
    """Pixels (..., 2) of points in an optical frame. `noise` is metres at the person."""
    shaken = points[..., :2] + rng.standard_normal((*points.shape[:-1], 2), np.float32) * noise
    pixels: Floats = 600 * shaken / np.maximum(points[..., 2:], 0.3)
    return pixels
