"""Turns a depth image into the one that the colour camera would have taken."""

import cv2
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Intrinsics
from pose_forecast_node.errors import InputError
from pose_forecast_node.skeleton.geometry import norm

MAX_BASELINE = 0.2  # metres between the lenses
MIN_AGREEMENT = np.cos(np.radians(20))  # between their axes
MAX_GRID = 480  # cells along the picture's longer side
NEAREST = 0.5  # metres: depth nearer than this may be missing at the picture's edge
USUAL = 1.5  # metres: the depth at which parallax is exact through a distorted lens


class DepthAligner:
    """Reprojects depth in metres from its own lens to the colour lens, as (H, W) of that picture.

    Lenses and rotation are one fixed look-up. Only the parallax between the two lenses depends on
    depth. Both are applied on a grid no finer than the depth camera's own pixels.
    """

    def __init__(
        self, depth: Intrinsics, color: Intrinsics, shape: tuple[int, ...], to_color: Floats
    ) -> None:
        """`shape` is the colour picture's (H, W). `to_color` (4, 4) moves depth's points to it."""
        turn, offset = to_color[:3, :3], to_color[:3, 3]
        if not (norm(offset) < MAX_BASELINE and turn[2, 2] > MIN_AGREEMENT):
            raise InputError(
                "Colour and depth seem to be from different cameras: their frames are over "
                f"{MAX_BASELINE} m or 20 degrees apart. Check the topics, and TF between them."
            )
        self._size, self._ahead = (shape[1], shape[0]), np.float32(offset[2])
        scale = min(1, depth.matrix[0, 0] / color.matrix[0, 0], MAX_GRID / max(shape))
        cells = np.ceil(scale * np.array(self._size)).astype(int)
        per_pixel = cells / self._size
        # What the colour lens sees at its edge, the depth lens sees beyond that.
        margin = min(int(scale * color.matrix[0, 0] * norm(offset) / NEAREST) + 1, MAX_GRID // 4)
        self._inside = np.s_[margin:-margin, margin:-margin]
        grid = np.stack(np.meshgrid(*(np.arange(-margin, n + margin) for n in cells)), -1)
        pixels = (grid.reshape(-1, 2) + 0.5) / per_pixel - 0.5
        rays = color.rays(pixels)

        own = rays @ turn
        sources = depth.pixels(own)
        # Beyond where it was calibrated, a lens's polynomial folds back into the picture.
        sources[~(norm(depth.rays(sources) - own / own[:, 2:].clip(0.1)) < 0.15)] = -1
        self._sources = sources.clip(-1, 32000).round().astype(np.int16).reshape(grid.shape)
        self._stretch = (1 / own[:, 2].clip(0.1)).astype(np.float32).reshape(grid.shape[:2])
        moved = color.pixels(USUAL * rays + offset) - color.pixels(rays)
        parallax = np.nan_to_num(moved).clip(-1e4, 1e4) * per_pixel * (USUAL + offset[2])
        self._parallax = np.ascontiguousarray(parallax.T, np.float32)
        self._cells = np.ascontiguousarray(grid.reshape(-1, 2).T + margin + 0.5, np.float32)

    def align(self, depth: Floats) -> Floats:
        """0 where there is none, which includes what the depth lens cannot see behind an edge."""
        turned = cv2.remap(depth, self._sources, np.empty(0), cv2.INTER_NEAREST) * self._stretch
        (rows, columns), z = turned.shape, turned.ravel()
        z = np.where(z > MAX_BASELINE, z + self._ahead, np.float32(np.inf))
        x, y = self._cells + self._parallax / z
        # What leaves the grid lands in its margin, which is cut off.
        targets = y.clip(0, rows - 1).astype(np.intp) * columns
        targets += x.clip(0, columns - 1).astype(np.intp)
        nearest = np.full(rows * columns, np.inf, np.float32)
        while len(z):  # np.minimum.at does this, but slowly before NumPy 1.25
            nearest[targets] = z
            hidden = np.flatnonzero(z < nearest[targets])
            targets, z = targets[hidden], z[hidden]
        # Where a surface is stretched, what is behind it shows through cracks a cell wide.
        whole = cv2.morphologyEx(nearest.reshape(rows, columns), cv2.MORPH_OPEN, np.ones((3, 3)))
        inside = np.where(whole < 1e6, whole, np.float32(0))[self._inside]
        return np.asarray(cv2.resize(inside, self._size, interpolation=cv2.INTER_NEAREST_EXACT))
