"""The arm's path, when it is driven by velocity commands as MoveIt Servo takes them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.robot.model import ArmState, Robot
from pose_forecast_node.robot.stopping import Path, Stops
from pose_forecast_node.skeleton.geometry import norm

COMMAND_TIMEOUT_NS = 200_000_000
UNSURE = 0.25  # the share of its travel by which Servo's solution may differ from ours
NUDGE = 1e-5  # radians or metres, for the Jacobian
DAMPING = 1e-4  # near a singularity


class JointCommand(NamedTuple):
    """Radians or metres a second, by joint."""

    stamp_ns: int
    velocities: Mapping[str, float]

    def path(self, robot: Robot, state: ArmState, stops: Stops) -> Path | None:
        if robot.kinematics is None:
            return None
        rates = np.array([self.velocities.get(name, 0.0) for name in robot.kinematics.names])
        return Path.through(state.moved(np.outer(stops.progress, rates)), state.cover.radii)


class TwistCommand(NamedTuple):
    """The tool's linear and angular velocity (2, 3), along the axes of `frame`."""

    stamp_ns: int
    frame: str
    twist: Floats

    def path(self, robot: Robot, state: ArmState, stops: Stops) -> Path | None:
        """Raises InputError if TF does not have the command's frame."""
        axes = robot.transforms.lookup(state.frame, self.frame, state.stamp_ns)[:3, :3]
        twist, kinematics = self.twist @ axes.T, robot.kinematics
        if kinematics is None:
            # With no joints known, all of it goes with the tool, and may swing about any part.
            size = norm(state.centres[:, None] - state.centres).max(1) + state.cover.radii
            linear, angular = norm(twist)
            centres = state.centres + stops.progress[:, None, None] * twist[0]
            radii = state.cover.radii + np.outer(stops.progress, UNSURE * linear + angular * size)
            return Path(centres, radii, np.outer(np.diff(stops.progress), linear + angular * size))
        count = len(state.joints)
        nudged = state.joints + NUDGE * np.eye(count + 1, count, -1)
        poses = kinematics.bodies(nudged, state.root)[kinematics.wrist]
        change = (poses[1:] - poses[0]) / NUDGE
        spin = (change[:, :3, :3] @ poses[0, :3, :3].T)[:, (2, 0, 1), (1, 2, 0)]
        jacobian = np.hstack([change[:, :3, 3], spin])
        rates = jacobian @ np.linalg.solve(
            jacobian.T @ jacobian + DAMPING * np.eye(6), twist.ravel()
        )
        centres = state.moved(np.outer(stops.progress, rates))
        return Path.through(centres, state.cover.radii, UNSURE)
