"""A camera's coarse depth image, placed in the fixed frame."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.observation import DEPTH_FOCAL
from pose_forecast_node.skeleton.geometry import transformed

MAX_RANGE = 6.0  # metres; further off, a body is too few pixels wide, and as thick as the noise


@dataclass(frozen=True)
class DepthView:
    """What one camera measured along each of its (H, W) rays, in metres."""

    topic: str
    stamp_ns: int
    millimetres: NDArray[np.uint16]
    """(H, W), as in `DepthImage`."""
    pose: Floats
    """(4, 4) of the optical frame."""

    @cached_property
    def depths(self) -> Floats:
        """(H, W) along the optical axis. 0 where there is no reading."""
        return np.asarray(self.millimetres * np.float32(0.001))

    @property
    def rays(self) -> Floats:
        """(H, W, 3) in the optical frame, to a depth of 1."""
        return _rays(self.depths.shape)

    def points(self, pixels: Mask) -> Floats:
        """(N, 3) in the fixed frame."""
        rays = self.rays.reshape(-1, 3).compress(pixels.ravel(), 0)
        return transformed(rays * self.depths[pixels][:, None], self.pose)

    def covers(self, points: Floats) -> bool:
        """Whether points (N, 3) in the fixed frame are all in the picture, and in range."""
        own = (points - self.pose[:3, 3]) @ self.pose[:3, :3]
        inside = np.abs(own[:, :2]) < own[:, 2:] * self.rays[-1, -1, :2]
        return bool(inside.all() and own[:, 2].max() < MAX_RANGE)


def pixel_area(depths: Floats) -> Floats:
    """Square metres that a pixel covers at each depth."""
    return (depths / DEPTH_FOCAL) ** 2


@lru_cache(maxsize=8)
def _rays(shape: tuple[int, ...]) -> Floats:
    down, right = ((np.arange(size) - (size - 1) / 2) / DEPTH_FOCAL for size in shape)
    return np.dstack([*np.meshgrid(right, down), np.ones(shape)]).astype(np.float32)
