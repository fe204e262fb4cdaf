"""The floor that people will sweep, as points that Nav2's filters keep."""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.perception.frames.gravity import ROBOT_FRAMES
from pose_forecast_node.perception.tracking.scene import Scene

SPACING = 0.1  # metres
HEIGHT = 0.3  # above the floor: the collision monitor's sample keeps 0.1 to 0.5
ANKLE = 0.08
CLEARING_RANGE, CLEARING_POINTS = 6.0, 1440


def swept_floor(volume: Volume, scene: Scene) -> Floats:
    """(N, 3) in the scene's frame: a filled grid, one cell wider than people can be."""
    points = [np.empty((0, 3))]
    for person in range(volume.positions.shape[1]):
        centres, radii = volume.spheres(person)
        centres, radii = scene.to_gravity_frame(centres)[:, :2] / SPACING, radii / SPACING + 1
        low, high = np.floor((centres.T - radii).min(1)), np.ceil((centres.T + radii).max(1))
        x, y = (np.arange(a, b + 1) for a, b in zip(low, high, strict=True))
        spare = radii[:, None] ** 2 - (x - centres[:, :1]) ** 2
        rows, columns = np.nonzero((spare[:, :, None] >= (y - centres[:, 1:])[:, None] ** 2).any(0))
        # A robot's own frames have the floor at about z = 0. In a camera's, the feet show it.
        known = scene.gravity_rotation is None and scene.frame_id.endswith(ROBOT_FRAMES)
        floor = (
            0 if known else scene.to_gravity_frame(volume.positions[0, person])[:, 2].min() - ANKLE
        )
        points.append(
            np.column_stack([SPACING * x[rows], SPACING * y[columns], 0 * rows + floor + HEIGHT])
        )
    return scene.from_gravity_frame(np.concatenate(points))


def clearing_ring() -> Floats:
    """(N, 3) around the robot. A costmap clears only along rays, so this gives it rays to trace."""
    angles = np.linspace(0, 2 * np.pi, CLEARING_POINTS, endpoint=False)
    circle = CLEARING_RANGE * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.column_stack([circle, np.full(CLEARING_POINTS, HEIGHT)])
