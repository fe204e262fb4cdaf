"""What the arm says of itself: its URDF, joints and trajectory, and requests for a handover."""

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message, stamp_of
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.robot.separation import SeparationMonitor
from pose_forecast_node.robot.trajectory import Trajectory

TRAJECTORY = "trajectory_msgs/msg/JointTrajectory"


def hear_arm(transport: Transport, monitor: SeparationMonitor) -> None:
    """Subscribes, and tells the monitor and its robot."""
    robot, settings, now_ns = monitor.robot, monitor.settings, transport.now_ns

    def on_handover(message: Message) -> None:
        monitor.handover.request(int(message.data), now_ns(), monitor.settings)

    def on_urdf(message: Message) -> None:
        robot.describe(message.data)

    def on_joints(message: Message) -> None:
        positions = zip(message.name, message.position.tolist(), strict=False)
        robot.hear_joints(positions, stamp_of(message.header) or now_ns())

    def on_trajectory(message: Message) -> None:
        monitor.trajectory = None  # also if the new one is empty, which cancels, or is unusable
        if message.points:
            monitor.trajectory = _trajectory(message, now_ns())

    def on_plan(message: Message) -> None:
        monitor.trajectory = None
        if message.trajectory:
            on_trajectory(message.trajectory[0].joint_trajectory)

    transport.subscribe("~/handover", "std_msgs/msg/Int64", on_handover)
    if settings.robot_is_on_topic:
        transport.subscribe("robot_description", "std_msgs/msg/String", on_urdf, latched=True)
    if not robot.has_urdf:
        return
    transport.subscribe("joint_states", "sensor_msgs/msg/JointState", on_joints)
    if settings.trajectory_topic:
        transport.subscribe(settings.trajectory_topic, TRAJECTORY, on_trajectory)
    if settings.planned_path_topic:
        transport.subscribe(
            settings.planned_path_topic, "moveit_msgs/msg/DisplayTrajectory", on_plan
        )


def _trajectory(message: Message, now_ns: int) -> Trajectory:
    names, points = message.joint_names, message.points
    if any(len(point.positions) != len(names) for point in points):
        raise InputError("A trajectory needs a position for each joint at each point.")
    times = np.array([p.time_from_start.sec + 1e-9 * p.time_from_start.nanosec for p in points])
    smooth = all(len(point.velocities) == len(names) for point in points)
    velocities = np.array([point.velocities for point in points]) if smooth else None
    return Trajectory(names, times, np.array([p.positions for p in points]), velocities, now_ns)
