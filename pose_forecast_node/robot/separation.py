"""How near people will come to a robot, and how fast it may therefore move."""

import math
from typing import NamedTuple

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.settings import Settings

MAX_SPHERES = 128


class Separation(NamedTuple):
    """The values of the three separation topics."""

    distance: float
    """The least over the horizon, in metres, surface to surface. Infinite if nobody is there."""
    time_to_breach: float
    """Seconds from now. Infinite if there is no breach within the horizon."""
    speed_scale: float


def parse_robot(text: str) -> dict[str, float]:
    """`tool0:0.1, elbow:0.15` as frames and radii."""
    spheres = {}
    for item in filter(None, (part.strip() for part in text.replace(";", ",").split(","))):
        frame, _, radius = (part.strip() for part in item.rpartition(":"))
        try:
            spheres[frame.lstrip("/")] = float(radius)
        except ValueError:
            frame = ""
        if not frame or not 0 <= float(radius) <= 5:
            raise InputError(
                f"Bad parameter robot: '{item}'. Give frames with radii of 0 to 5 metres, "
                "such as 'tool0:0.1, forearm_link:0.15'."
            )
    if len(spheres) > MAX_SPHERES:
        raise InputError(f"Bad parameter robot: the limit is {MAX_SPHERES} frames.")
    return spheres


class SeparationMonitor:
    """Measures from the robot, as spheres on TF frames, to the space that people may take up."""

    def __init__(self, settings: Settings, transforms: TfBuffer) -> None:
        self._settings, self._transforms = settings, transforms
        self._robot = parse_robot(settings.robot)
        if not self._robot or settings.stopping_time >= settings.horizon:
            raise InputError(
                "Bad parameters: robot needs a frame, and stopping_time must be under horizon."
            )

    def assess(self, space: OccupiedSpace, now_ns: int) -> Separation:
        """Raises InputError if TF does not say where the robot is. It must then stand still."""
        settings, (result, volume, age), lookup = self._settings, space, self._transforms.lookup
        centres = [
            lookup(result.scene.frame_id, frame, now_ns, strict=True)[:3, 3]
            for frame in self._robot
        ]
        gaps = volume.clearance(np.array(centres), np.array(list(self._robot.values()))).min(1)
        breaches = np.flatnonzero(gaps < settings.protective_distance)
        if not len(breaches):
            return Separation(float(gaps.min()), math.inf, 1.0)
        # It happens after the last step that is clear.
        time = max(float(volume.times[max(breaches[0] - 1, 0)]) - age, 0.0)
        scale = (time - settings.stopping_time) / (settings.horizon - settings.stopping_time)
        return Separation(float(gaps.min()), time, min(max(scale, 0.0), 1.0))
