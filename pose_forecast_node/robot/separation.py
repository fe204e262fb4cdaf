"""How near people will come to a robot, and how fast it may therefore move."""

import math
from typing import NamedTuple

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.robot.model import Robot
from pose_forecast_node.settings import Settings


class Separation(NamedTuple):
    """The values of the three separation topics."""

    distance: float
    """The least over the horizon, in metres, surface to surface. Infinite if nobody is there."""
    time_to_breach: float
    """Seconds from now. Infinite if there is no breach within the horizon."""
    speed_scale: float


class SeparationMonitor:
    """Measures from the robot to the space that people may take up."""

    def __init__(self, settings: Settings, robot: Robot) -> None:
        self._settings, self._robot = settings, robot
        if not robot.spheres or settings.stopping_time >= settings.horizon:
            raise InputError(
                "Bad parameters: robot needs a frame, and stopping_time must be under horizon."
            )

    def assess(self, space: OccupiedSpace, now_ns: int) -> Separation:
        """Raises InputError if TF does not say where the robot is. It must then stand still."""
        settings, frame = self._settings, space.result.scene.frame_id
        # Some trackers name no frame until they have seen someone.
        located = frame or len(space.result.person_ids)
        spheres = self._robot.locate(frame, now_ns, strict=True) if located else None
        gaps = space.volume.clearance(*spheres).min(1) if spheres else np.array([math.inf])
        time = space.known_for if space.known_for < settings.horizon else math.inf
        if len(breaches := np.flatnonzero(gaps < settings.protective_distance)):
            # It happens after the last step that is clear.
            time = max(float(space.volume.times[max(breaches[0] - 1, 0)]) - space.age, 0.0)
        scale = (time - settings.stopping_time) / (settings.horizon - settings.stopping_time)
        return Separation(float(gaps.min()), time, min(max(scale, 0.0), 1.0))
