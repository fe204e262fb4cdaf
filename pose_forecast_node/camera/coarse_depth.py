"""Shrinks a frame's depth to the small image that goes out beside its skeletons."""

from functools import lru_cache

import cv2
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import RgbdFrame
from pose_forecast_node.observation import DEPTH_FOCAL, MAX_DEPTH_SHAPE, DepthImage

SAMPLES = 3  # each way in a pixel; their median drops stray readings and small holes


def coarse_depth(frame: RgbdFrame) -> DepthImage:
    lens = frame.intrinsics
    places = _places(frame.depth.shape, tuple(lens.matrix.flat), tuple(lens.distortion.flat))
    samples = cv2.remap(np.asarray(frame.depth, np.float32), places, None, cv2.INTER_NEAREST)
    millimetres = np.where((samples > 0) & (samples < 65), samples * 1000 + 0.5, 0)
    medians = cv2.medianBlur(millimetres.astype(np.uint16), SAMPLES)
    middle = slice(SAMPLES // 2, None, SAMPLES)
    return DepthImage(frame.stamp_ns, frame.frame_id, np.array(medians[middle, middle], np.uint16))


@lru_cache(maxsize=8)
def _places(
    shape: tuple[int, ...], matrix: tuple[float, ...], distortion: tuple[float, ...]
) -> Floats:
    """(H, W, 2): where in the camera's own image each sample is."""
    lens = np.reshape(matrix, (3, 3))
    centre, focal = lens[1::-1, 2], lens.diagonal()[1::-1]
    half = np.maximum(centre, np.subtract(shape, centre)) / focal
    rows, columns = SAMPLES * np.clip(2 * half * DEPTH_FOCAL, 1, MAX_DEPTH_SHAPE).astype(int)
    fine = SAMPLES * DEPTH_FOCAL
    ideal = np.array([[fine, 0, (columns - 1) / 2], [0, fine, (rows - 1) / 2], [0, 0, 1]])
    places, _ = cv2.initUndistortRectifyMap(
        lens, np.array(distortion), np.eye(3), ideal, (int(columns), int(rows)), cv2.CV_32FC2
    )
    return np.asarray(places, np.float32)
