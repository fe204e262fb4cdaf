"""A simulated UR5e on a pick-and-place cycle. It has that arm's joints, and plain cylinders."""

from collections import deque

import numpy as np
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.messages.common import Message, MessageFactory
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.outputs.arm_inputs import TRAJECTORY
from pose_forecast_node.robot.trajectory import Trajectory

BASE = "base_link"
JOINTS = tuple(
    f"{name}_joint"
    for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
)
_QUARTER = np.pi / 2
# Each link: its joint's place and roll in the link before; its cylinder's radius and two ends.
_LINKS = {
    "shoulder_link": ((0, 0, 0.1625), 0, 0.06, (0, 0, -0.06), (0, 0, 0.07)),
    "upper_arm_link": ((0, 0, 0), _QUARTER, 0.06, (0.06, 0, 0.138), (-0.485, 0, 0.138)),
    "forearm_link": ((-0.425, 0, 0), 0, 0.05, (0.05, 0, 0.007), (-0.43, 0, 0.007)),
    "wrist_1_link": ((-0.3922, 0, 0.1333), 0, 0.04, (0, 0, -0.08), (0, 0, 0.05)),
    "wrist_2_link": ((0, -0.0997, 0), _QUARTER, 0.04, (0, 0, -0.05), (0, 0, 0.05)),
    "wrist_3_link": ((0, 0.0996, 0), -_QUARTER, 0.04, (0, 0, -0.05), (0, 0, 0.15)),  # and gripper
}
# Seconds, the base's turn, and whether the tool is down. The tool's top speed is 1 m/s.
_CYCLE = np.array(
    [[0, -1, 0], [0.5, -1, 1], [1, -1, 0], [3, 1, 0], [3.5, 1, 1], [4, 1, 0], [6, -1, 0]]
)
CYCLE_TIME = 6.0
_UP, _DOWN = np.array([-1.2, 1.35]), np.array([-1.02, 1.6])  # shoulder and elbow
STEP = 0.01  # seconds


def urdf(place: tuple[float, ...] = (0, 0, 0), heading: float = 0.0) -> str:
    """The base is at that place in the root link `world`, and sweeps about that heading."""

    def link(name: str, radius: float, start: tuple[float, ...], end: tuple[float, ...]) -> str:
        pitch = _QUARTER * (start[0] != end[0])
        middle, length = np.add(start, end) / 2, np.linalg.norm(np.subtract(end, start))
        return (
            f'<link name="{name}"><collision><origin xyz="{_text(middle)}" rpy="0 {pitch} 0"/>'
            f'<geometry><cylinder radius="{radius}" length="{length}"/></geometry>'
            "</collision></link>"
        )

    parts, parent = [link(BASE, 0.075, (0, 0, 0), (0, 0, 0.1))], BASE
    parts += [
        f'<link name="world"/><joint name="mount" type="fixed"><parent link="world"/>'
        f'<child link="{BASE}"/><origin xyz="{_text(place)}" rpy="0 0 {heading}"/></joint>'
    ]
    for joint, (name, (at, roll, radius, start, end)) in zip(JOINTS, _LINKS.items(), strict=True):
        parts += [
            link(name, radius, start, end),
            f'<joint name="{joint}" type="continuous"><parent link="{parent}"/><axis xyz="0 0 1"/>'
            f'<child link="{name}"/><origin xyz="{_text(at)}" rpy="{roll} 0 0"/></joint>',
        ]
        parent = name
    return f'<robot name="ur5e">{"".join(parts)}</robot>'


def mounting(frame: str, place: Floats, heading: float) -> StampedTransform:
    """The base at that place, with the middle of its sweep at that angle from x."""
    turn = Rotation.from_euler("z", heading).as_quat()
    return StampedTransform(frame, BASE, 0, (*place.tolist(), *turn.tolist()))


def _waypoints() -> tuple[Floats, Floats]:
    """Times (T,) and joint positions (T, 6), at each of which the arm is at rest."""
    lift, elbow = (_UP + _CYCLE[:, 2:] * (_DOWN - _UP)).T
    level = 0 * lift - _QUARTER
    return _CYCLE[:, 0], np.column_stack(
        [np.pi + _CYCLE[:, 1], lift, elbow, level - lift - elbow, level, 0 * lift]
    )


class SimulatedArm:
    """Obeys a speed scale `delay` seconds late, and takes `stopping_time` from 1 to 0 or back."""

    def __init__(self, delay: float, stopping_time: float, progress: float = 0.0) -> None:
        self.progress, self.speed = progress, 0.0
        """Seconds into the cycle as run at full speed, and the share of that speed."""
        self._change = STEP / max(stopping_time, STEP)
        self._scales = deque([0.0] * round(delay / STEP))
        times, positions = _waypoints()
        self._curve = CubicHermiteSpline(times, positions, 0 * positions)

    @property
    def joints(self) -> Floats:
        positions: Floats = self._curve(self.progress % CYCLE_TIME)
        return positions

    def run(self, scale: float, seconds: float) -> None:
        for _ in range(round(seconds / STEP)):
            self._scales.append(scale)
            self.speed += min(max(self._scales.popleft() - self.speed, -self._change), self._change)
            self.progress += self.speed * STEP

    def trajectory(self, seconds: float, now_ns: int) -> Trajectory:
        """From here on."""
        return Trajectory(JOINTS, *self._plan(seconds), now_ns)

    def message(self, factory: MessageFactory, seconds: float) -> Message:
        """The same, as a JointTrajectory."""
        points = [
            factory.make(
                "trajectory_msgs/msg/JointTrajectoryPoint",
                positions=positions.tolist(),
                velocities=velocities.tolist(),
                time_from_start=factory.make(
                    "builtin_interfaces/msg/Duration", sec=int(time), nanosec=int(time % 1 * 1e9)
                ),
            )
            for time, positions, velocities in zip(*self._plan(seconds), strict=True)
        ]
        return factory.make(TRAJECTORY, joint_names=list(JOINTS), points=points)

    def _plan(self, seconds: float) -> tuple[Floats, Floats, Floats]:
        times = np.arange(0, seconds, 0.05)
        at = (self.progress + times) % CYCLE_TIME
        return times, self._curve(at), self._curve(at, 1)


def _text(numbers: Floats | tuple[float, ...]) -> str:
    return " ".join(str(float(number)) for number in numbers)
