"""The simulated arm on the topics of a real one."""

import time

from rclpy.node import Node

from pose_forecast_node.messages.common import Message
from pose_forecast_node.outputs.arm_inputs import TRAJECTORY
from pose_forecast_node.outputs.separation import FLOAT
from pose_forecast_node.ros.environment import ROS_FACTORY, message_class
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.arm import JOINTS, STEP, SimulatedArm

JOINT_STATE = "sensor_msgs/msg/JointState"
STATE_PERIOD, PLAN_PERIOD, PLAN_LENGTH = 0.02, 1.0, 2.5  # seconds


class ArmDriver:
    """Publishes its joint states and its trajectory, and obeys the speed scale."""

    def __init__(self) -> None:
        self.arm, self.scale = SimulatedArm(Settings().reaction_time, Settings().stopping_time), 0.0

    def attach(self, node: Node) -> None:
        self._node, self._ran_until = node, time.monotonic()
        self._states = node.create_publisher(message_class(JOINT_STATE), "joint_states", 1)
        self._plans = node.create_publisher(message_class(TRAJECTORY), "joint_trajectory", 1)
        node.create_timer(STATE_PERIOD, self._move)
        node.create_timer(PLAN_PERIOD, self._plan)

    def start(self) -> None:
        """Until then it stands still."""
        topic = "pose_forecast/speed_scale"
        self._node.create_subscription(message_class(FLOAT), topic, self._obey, 1)

    def _obey(self, scale: Message) -> None:
        self.scale = scale.data

    def _move(self) -> None:
        seconds = (time.monotonic() - self._ran_until) // STEP * STEP
        self.arm.run(self.scale, seconds)
        self._ran_until += seconds
        header = ROS_FACTORY.header(self._node.get_clock().now().nanoseconds, "")
        joints = self.arm.joints.tolist()
        self._states.publish(
            ROS_FACTORY.make(JOINT_STATE, header=header, name=JOINTS, position=joints)
        )

    def _plan(self) -> None:
        self._plans.publish(self.arm.message(ROS_FACTORY, PLAN_LENGTH))
