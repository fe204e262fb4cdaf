"""Whether a depth image shows that nobody is in a place."""

import numpy as np
from scipy.ndimage import label

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.perception.sources.depth_view import DepthView, pixel_area
from pose_forecast_node.perception.tracking.background import Background

# Metres above the floor, between which there is much of any body, also of one that lies flat.
LOWEST, HIGHEST = 0.06, 1.2
FLOOR_SHARE = 0.4  # of the readings in a place, that are below what is taken for its floor
FLOOR_SLACK = 0.1  # metres by which a tracker may sink feet into the floor
MAX_HIDDEN = 0.08  # square metres in one patch; a slim adult who lies flat shows about twice that
_RING = np.exp(2j * np.pi * np.arange(12) / 12)


def sees_through(
    view: DepthView, background: Background, level: Floats, foot: Floats, reach: float
) -> bool:
    """Whether no body can be within `reach` metres, over the floor, of the point `foot` (3,).

    `foot @ level` has z up, and is as low as that person's lowest joint.
    """
    # In a single frame, noise can be as deep as someone who lies on the floor.
    camera, depths = view.pose[:3, 3], background.recent(view)
    x, y, z = ((foot - camera) @ level).tolist()
    rays = (view.pose[:3, :3].T @ level).T.astype(np.float32) @ view.rays.reshape(-1, 3).T
    across, along, rise = rays.reshape(3, *depths.shape)
    # The depths at which each ray enters and leaves an upright cylinder.
    flatness = across * across + along * along + 1e-9
    middle = (across * x + along * y) / flatness
    half = np.sqrt(np.maximum(middle * middle - (x * x + y * y - reach * reach) / flatness, 0))
    heights = (rise * depths)[(np.abs(depths - middle) < half) & (depths > 0)]
    if not len(heights):
        return False
    rank = int(FLOOR_SHARE * len(heights))
    floor = float(np.partition(heights, rank)[rank])
    if floor > z + FLOOR_SLACK:  # it is a table's top, and they may be under it
        return False
    ring = np.tile(x + 1j * y + reach * _RING, 2)
    ends = np.repeat([floor + LOWEST, floor + HIGHEST], len(_RING))
    if not view.covers(camera + np.column_stack([ring.real, ring.imag, ends]) @ level.T):
        return False
    low, high = ((floor + height) / (rise + 1e-9) for height in (LOWEST, HIGHEST))
    enters = np.maximum(middle - half, np.minimum(low, high))
    leaves = np.minimum(middle + half, np.maximum(low, high))
    # Someone who gives no depth is no shape either, so they may have gone anywhere.
    hidden = ((enters < leaves) & (depths < leaves)) | background.blanked(view)
    wide = hidden[:, 1:] & hidden[:, :-1]
    distances = np.where(enters < leaves, leaves, np.hypot(x, y))[:, 1:]
    patches = np.bincount(label(wide)[0][wide], pixel_area(distances[wide]))
    return bool(patches.max(initial=0) < MAX_HIDDEN)
