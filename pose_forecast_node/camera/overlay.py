"""Skeletons and forecasts, drawn on the camera's image."""

import cv2
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Pixels, RgbdFrame
from pose_forecast_node.skeleton.body import BODY_13

NOW_RGB, AHEAD_RGB = (64, 255, 96), (255, 128, 16)


def draw_overlay(frame: RgbdFrame, present: Floats, ahead: Floats) -> Pixels:
    """Both are (P, 13, 3) in the optical frame: green is now, orange is one second ahead."""
    image = frame.rgb.copy()
    for poses, color in ((ahead, AHEAD_RGB), (present, NOW_RGB)):
        for pose in poses:
            pixels = frame.intrinsics.pixels(pose)
            lines = pixels[BODY_13.edges]
            drawable = lines[(np.abs(lines) < 1e4).all((1, 2))].round().astype(np.int32)
            cv2.polylines(image, list(drawable), False, color, 2, cv2.LINE_AA)
    return image
