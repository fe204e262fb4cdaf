"""Person-sized shapes among the pixels of a depth image."""

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.observation import DEPTH_FOCAL, MAX_PEOPLE
from pose_forecast_node.perception.sources.depth_view import DepthView, pixel_area

MIN_AREA = 0.15  # square metres facing the camera: an adult's head and chest
# A trunk has so many square metres that are so many metres from its outline. A cable, a small
# robot's arm and the noise along an edge have none.
MIN_CORE, CORE_INSET = 0.02, 0.08
EXTENT = 0.7  # metres over the floor from a shape's middle, within which all is part of it
MAX_SEEDS = 32


def find_shapes(view: DepthView, pixels: Mask, level: Floats) -> Floats:
    """(N, 3): the top of each, over its middle, in the frame in which `points @ level` has z up."""
    areas = pixel_area(view.depths[pixels])
    if areas.sum() < MIN_AREA:
        return np.empty((0, 3))
    points, cores = view.points(pixels) @ level, areas * _in_core(view.depths, pixels)
    floor = points[:, 0] + 1j * points[:, 1]
    tops: list[list[float]] = []
    while cores.sum() >= MIN_CORE and len(tops) < MAX_PEOPLE:
        core = floor[cores > 0]
        seeds = core[:: len(core) // MAX_SEEDS + 1]
        near = np.abs(seeds[:, None] - core) < EXTENT / 2
        middle = core[near[(near @ cores[cores > 0]).argmax()]].mean()
        part = np.abs(floor - middle) < EXTENT
        if areas @ part >= MIN_AREA and cores @ part >= MIN_CORE:
            tops.append([middle.real, middle.imag, points[part, 2].max()])
        floor, points, areas, cores = (each[~part] for each in (floor, points, areas, cores))
    return np.reshape(tops, (-1, 3))


def _in_core(depths: Floats, pixels: Mask) -> Mask:
    """For each of the `pixels`: whether those CORE_INSET away on all four sides are among them."""
    rows, columns = np.nonzero(pixels)
    steps = np.maximum(np.rint(CORE_INSET * DEPTH_FOCAL / depths[pixels]), 1).astype(int)
    core = np.ones(len(rows), bool)
    for step in (steps, -steps):  # a body may go on beyond the picture
        core &= pixels[(rows + step).clip(0, len(pixels) - 1), columns]
        core &= pixels[rows, (columns + step).clip(0, pixels.shape[1] - 1)]
    return core
