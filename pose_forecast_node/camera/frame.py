"""One colour image, with depth aligned to it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError

Pixels = NDArray[np.uint8]

MAX_PIXELS = 4096 * 3072


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera: its (3, 3) matrix in pixels, and its distortion."""

    matrix: Floats
    """(3, 3) intrinsics."""
    distortion: Floats
    """OpenCV's coefficients."""

    def __post_init__(self) -> None:
        finite = np.isfinite(self.matrix).all() and np.isfinite(self.distortion).all()
        if not finite or self.matrix[0, 0] < 10 or self.matrix[1, 1] < 10:
            raise InputError("The camera's intrinsics are zero or invalid. Check its CameraInfo.")

    def resembles(self, other: "Intrinsics") -> bool:
        """Whether the two see the same things in the same pixels, to within one."""
        probes = self.rays(self.matrix[:2, 2] * np.array([[0, 0], [1, 1], [2, 1.5]]))
        return bool(np.abs(other.pixels(probes) - self.pixels(probes)).max() < 1)

    def rays(self, pixels: Floats) -> Floats:
        """Pixels (N, 2) to the points (N, 3) that they see at a depth of 1 m."""
        flat = cv2.undistortPoints(pixels[:, None].astype(float), self.matrix, self.distortion)
        return np.column_stack([flat[:, 0], np.ones(len(pixels))])

    def pixels(self, points: Floats) -> Floats:
        """Points (N, 3) to pixels (N, 2); NaN behind the camera."""
        still = np.zeros(3)
        seen = cv2.projectPoints(points.astype(float), still, still, self.matrix, self.distortion)[
            0
        ]
        return np.where(points[:, 2:] > 0.1, seen[:, 0], np.nan)


@dataclass(frozen=True)
class RgbdFrame:
    """Colour (H, W, 3) as uint8, and depth (H, W) in metres along the optical axis."""

    stamp_ns: int
    frame_id: str
    """An optical frame: x right, y down, z ahead."""
    rgb: Pixels
    depth: Floats
    """Metres; 0 or NaN where there is none."""
    intrinsics: Intrinsics

    def __post_init__(self) -> None:
        if self.rgb.shape[:2] != self.depth.shape:
            raise InputError(
                "Colour and depth differ in size. Use depth that is aligned to colour."
            )
