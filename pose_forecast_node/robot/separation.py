"""How near people will come to a robot, and how fast it may therefore move."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.robot.command import COMMAND_TIMEOUT_NS, JointCommand, TwistCommand
from pose_forecast_node.robot.handover import Handover
from pose_forecast_node.robot.model import ArmState, Robot
from pose_forecast_node.robot.motion import SeenMotion
from pose_forecast_node.robot.ramp import Ramp
from pose_forecast_node.robot.stopping import Path, Stops, highest_scale
from pose_forecast_node.robot.trajectory import Trajectory
from pose_forecast_node.settings import Settings

# A radius holds one joint in every direction. A body's reach in one direction, toward the arm,
# needs this share of it to be passed about as rarely. Calibrated on seven training sets.
ONE_SIDED = 0.5
IN_VIEW = 0.2  # seconds. Someone unseen for longer, or seen for less, keeps their whole radii


class Separation(NamedTuple):
    """The values of `~/separation` and `~/time_to_breach`, for the robot where it is now."""

    distance: float
    """The least over the horizon, in metres, surface to surface. Infinite if nobody is there."""
    time_to_breach: float
    """Seconds from now. Infinite if there is no breach within the horizon."""


def forecast_reach(space: OccupiedSpace) -> Volume:
    """How far people may come in any one direction, through the whole forecast."""
    result, tracks = space.result, space.result.scene.tracks
    each = zip(tracks.ids.tolist(), tracks.unseen_for.tolist(), tracks.ages.tolist(), strict=True)
    in_view = {person for person, unseen_for, age in each if unseen_for <= IN_VIEW <= age}
    shares = [ONE_SIDED if person in in_view else 1.0 for person in result.person_ids.tolist()]
    radii = np.maximum(np.array(shares)[:, None] * result.all_radii, result.present_radii)
    return Volume.around(space.skeleton, result.all_positions, radii)


class SeparationMonitor:
    """Follows the arm, and gives its speed scale: 0 to stand still, up to 1 for full speed.

    `reach` says where people may be. Another one gives a rule to compare ours with.
    """

    def __init__(
        self,
        settings: Settings,
        robot: Robot,
        reach: Callable[[OccupiedSpace], Volume] = forecast_reach,
    ) -> None:
        self.settings, self.robot, self._reach = settings, robot, reach
        self.trajectory: Trajectory | None = None
        self.command: JointCommand | TwistCommand | None = None
        self.handover = Handover()
        self.state: ArmState | None = None
        """Where the arm was for the last scale."""
        self._seen, self._ramp = SeenMotion(), Ramp()

    def speed_scale(self, space: OccupiedSpace, now_ns: int) -> float:
        """Raises InputError if we are not told where the robot is. Call `stop` then."""
        settings, frame = self.settings, space.result.scene.frame_id
        self.robot.carry(settings.tool)
        # The end of the forecast is a breach at which the arm must be at rest.
        spare = space.known_for - settings.stopping_time
        scale = min(spare / (settings.horizon - settings.stopping_time), 1.0)
        self.state = None
        if frame or len(space.result.person_ids):  # some trackers name none until they see someone
            self.state = self.robot.state(frame, now_ns)
            self._seen.add(self.state, self._ramp.scale)
            scale = min(scale, self._stopping_scale(space, self.state, now_ns))
        return self._ramp.toward(max(scale, 0.0), now_ns)

    def stop(self, now_ns: int) -> float:
        """The scale when there is no answer, from which the next one rises."""
        self.state = None
        return self._ramp.toward(0.0, now_ns)

    def separation(self, space: OccupiedSpace) -> Separation:
        """Call it after `speed_scale`."""
        settings, state = self.settings, self.state
        time = space.known_for if space.known_for < settings.horizon else math.inf
        if state is None or not len(space.result.person_ids):
            return Separation(math.inf, time)
        gaps = space.volume.clearance(state.centres, state.cover.radii).min(1).tolist()
        for step, gap in enumerate(gaps):
            if gap < settings.protective_distance:  # it happens after the last step that is clear
                time = max(float(space.volume.times[max(step - 1, 0)]) - space.age, 0.0)
                break
        return Separation(min(gaps), time)

    def _stopping_scale(self, space: OccupiedSpace, state: ArmState, now_ns: int) -> float:
        settings, seen = self.settings, self._seen
        stops = Stops.of(settings, max(now_ns - state.stamp_ns, 0) / NANOSECONDS)
        people = self._reach(space).balls(space.age + np.array([0.0, *stops.times]))
        exempt = None
        if self.handover.running(now_ns, settings):
            exempt = self.handover.exempt(state.cover, space.result, space.skeleton, settings)

        def judge(path: Path, margin: float = 0.0) -> float:
            scale = highest_scale(path, people, settings.protective_distance + margin, exempt)
            if exempt is None:
                return scale
            return min(scale, settings.handover_speed / max(path.speed(stops), 1e-9))

        if self.command and abs(now_ns - self.command.stamp_ns) <= COMMAND_TIMEOUT_NS:
            with suppress(InputError):
                if (path := self.command.path(self.robot, state, stops)) and path.steps.any():
                    # A command can turn at once, and the arm cannot.
                    if (velocities := seen.velocities()) is None:
                        return judge(path)
                    return min(judge(path), judge(seen.path(velocities, stops, settings)))
        elif (trajectory := self.trajectory) and (kinematics := self.robot.kinematics):
            # A short one is part of a stream, and does not say where the arm will stop.
            whole = trajectory.duration > stops.times[-1] and not seen.base_moves()
            if whole and (path := trajectory.path(kinematics, state, stops, self._ramp.scale)):
                return judge(path)
        return seen.scale(judge, stops, settings)
