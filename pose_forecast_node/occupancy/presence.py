"""When someone who is lost may be taken to have gone. Absence needs evidence."""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import PHANTOM_HOLD
from pose_forecast_node.perception.sources.measurement import Measurement
from pose_forecast_node.perception.tracking.depth_watch import Locator
from pose_forecast_node.perception.tracking.lost import LOST_RADIUS, Lost
from pose_forecast_node.perception.tracking.people import Verdict
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.geometry import norm

ROBOT_TRAVEL = 0.8  # metres from where the robot is now, to which it may soon come
LEAVING_SPEED, RECEDING_SHARE = 0.35, 0.6  # m/s, and how much of that is away from the robot
LEAVING_TIME = 1.78  # seconds after which someone who was walking away has left


class Presence:
    """Near the robot only measured free space releases the lost. Elsewhere `hold_lost` does too."""

    def __init__(self, settings: Settings, locate_robot: Locator) -> None:
        self.settings, self._locate_robot = settings, locate_robot
        self._near_at: dict[int, float] = {}

    def judge(self, lost: Lost, measurement: Measurement) -> Verdict:
        settings, now = self.settings, measurement.tick.uptime
        clear = settings.protective_distance + LOST_RADIUS
        gaps: Floats
        receding: Floats
        try:
            robot = self._locate_robot(measurement.frame_id, measurement.tick.stamp_ns)
        except InputError:  # it could be anywhere
            gaps = receding = np.zeros(len(lost.ids))
        else:
            # With no robot known, the frame's origin is our best guess at what people leave.
            spheres = robot or (np.zeros((1, 3)), np.zeros(1))
            gaps = _gaps(lost.poses, *spheres)
            receding = _gaps(lost.poses + lost.velocities[:, None], *spheres) - gaps
            gaps = gaps if robot else np.full(len(gaps), np.inf)
        near = lost.confirmed & (gaps < clear + ROBOT_TRAVEL)
        speeds = norm(lost.velocities)
        leaving = (speeds > LEAVING_SPEED) & (receding > RECEDING_SHARE * speeds)
        left = lost.confirmed & leaving & (gaps > clear) & (lost.undetected_for > LEAVING_TIME)

        ids, was_near = lost.ids.tolist(), self._near_at
        self._near_at = {
            i: now if n else was_near.get(i, -np.inf) for i, n in zip(ids, near, strict=True)
        }
        away_for = np.minimum(lost.undetected_for, now - np.array([self._near_at[i] for i in ids]))
        hold = np.where(lost.confirmed, settings.hold_lost, PHANTOM_HOLD)
        return Verdict(near, left | lost.vacated | (~near & (away_for > hold)))


def _gaps(poses: Floats, centres: Floats, radii: Floats) -> Floats:
    gaps: Floats = (norm(poses[:, :, None] - centres) - radii).min((1, 2))
    return gaps
