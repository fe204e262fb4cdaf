"""Commands for MoveIt Servo, passed on at the speed scale."""

import math
from contextlib import suppress

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message, frame_name, stamp_of
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.robot.command import JointCommand, TwistCommand
from pose_forecast_node.robot.separation import SeparationMonitor

TWIST, JOG = "geometry_msgs/msg/TwistStamped", "control_msgs/msg/JointJog"


class ServoRelay:
    """Stands between an application and Servo, which halts when its commands stop coming."""

    def __init__(self, transport: Transport, monitor: SeparationMonitor) -> None:
        self._transport, self._monitor, servo = transport, monitor, monitor.settings.servo
        self.scale = 0.0
        self._twists = transport.publisher(f"{servo}/delta_twist_cmds", TWIST, 1)
        transport.subscribe("~/delta_twist_cmds", TWIST, self._on_twist)
        with suppress(InputError):  # without control_msgs, nobody here can send one
            self._jogs = transport.publisher(f"{servo}/delta_joint_cmds", JOG, 1)
            transport.subscribe("~/delta_joint_cmds", JOG, self._on_jog)

    def _on_twist(self, message: Message) -> None:
        parts = message.twist.linear, message.twist.angular
        twist, make = (
            np.array([[part.x, part.y, part.z] for part in parts]),
            self._transport.factory.make,
        )
        _refuse_wild(twist.ravel().tolist())
        frame = frame_name(message.header.frame_id)
        self._monitor.command = TwistCommand(self._transport.now_ns(), frame, twist)
        linear, angular = (
            make("geometry_msgs/msg/Vector3", x=x, y=y, z=z)
            for x, y, z in (self.scale * twist).tolist()
        )
        scaled = make("geometry_msgs/msg/Twist", linear=linear, angular=angular)
        self._twists.publish(make(TWIST, header=self._header(message), twist=scaled))

    def _on_jog(self, message: Message) -> None:
        names, velocities = list(message.joint_names), message.velocities.tolist()
        _refuse_wild(velocities)
        if len(names) != len(velocities):
            raise InputError("A JointJog needs a velocity for each joint that it names.")
        rates = dict(zip(names, velocities, strict=True))
        self._monitor.command = JointCommand(self._transport.now_ns(), rates)
        scaled = [self.scale * velocity for velocity in velocities]
        fields = {"joint_names": names, "velocities": scaled, "duration": message.duration}
        self._jogs.publish(
            self._transport.factory.make(JOG, header=self._header(message), **fields)
        )

    def _header(self, message: Message) -> Message:
        """With the application's stamp, by which Servo drops a command that is too old."""
        return self._transport.factory.header(stamp_of(message.header), message.header.frame_id)


def _refuse_wild(velocities: list[float]) -> None:
    if not math.hypot(*velocities) < 100:
        raise InputError("A command's velocities must be finite, and under 100.")
