"""The velocity gate's node."""

import math
from contextlib import ExitStack
from typing import Any

from rclpy.node import Node

from pose_forecast_node.diagnostics.health import Level, Status
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import footprints
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import Message, stamp_of
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.robot.gate import Command, VelocityGate
from pose_forecast_node.robot.gate_settings import GateSettings
from pose_forecast_node.ros.lifecycle import ManagedNode
from pose_forecast_node.ros.parameters import declare_settings, settings_of
from pose_forecast_node.ros.subscriptions import (
    NEWEST,
    check_topic_name,
    subscribe_safely,
    subscribe_tf,
)
from pose_forecast_node.ros.transport import NodeTransport

TWIST, VECTOR = "geometry_msgs/msg/Twist", "geometry_msgs/msg/Vector3"
TICK = 0.05  # seconds between checks of a command that the base may still be acting on
COMMAND_TIMEOUT = 1.0  # seconds after which such a command is cancelled


class GateNode(ManagedNode):
    """Passes velocity commands on, slowed for people, and as zero when it cannot know of them."""

    def __init__(self, **options: Any) -> None:
        super().__init__("pose_forecast_gate", "gate", **options)
        declare_settings(self, GateSettings(), self.in_use)

    def autostarts(self) -> bool:
        return settings_of(self, GateSettings()).autostart

    def build(self, stack: ExitStack) -> "Gating":
        return Gating(self, settings_of(self, GateSettings()), stack)


class Gating:
    """The topics of a configured gate. It answers each command, but only while active."""

    def __init__(self, node: Node, settings: GateSettings, stack: ExitStack) -> None:
        for name in ("cmd_vel_in_topic", "cmd_vel_out_topic", "footprints_topic"):
            check_topic_name(name, getattr(settings, name))
        source, sink = settings.cmd_vel_in_topic, settings.cmd_vel_out_topic
        if node.resolve_topic_name(source) == node.resolve_topic_name(sink):
            raise InputError("Bad parameter cmd_vel_out_topic: it must not be cmd_vel_in_topic.")
        self._node, self._settings, transforms = node, settings, TfBuffer()
        self._gate, self._active = VelocityGate(settings, transforms), False
        self._transport = transport = stack.enter_context(NodeTransport(node))
        self._type = f"{TWIST}Stamped" if settings.enable_stamped_cmd_vel else TWIST
        self._publisher = transport.publisher(sink, self._type, 1)
        self._command, self._commanded_at, self._scale = Command(0.0), -math.inf, 0.0
        self._frame_id = ""
        for subscription in (
            subscribe_safely(node, self._type, source, self._on_command, NEWEST),
            subscribe_safely(node, CLOUD, settings.footprints_topic, self._on_footprints, NEWEST),
            *subscribe_tf(node, transforms),
        ):
            stack.callback(node.destroy_subscription, subscription)
        transport.every(TICK, self._tick)
        stack.callback(self.set_active, False)

    def set_active(self, active: bool) -> None:
        if self._moving:
            self._publish(0.0)
        self._active = active

    def status(self) -> Status | None:
        if not self._active:
            return None
        topic = self._node.resolve_topic_name(self._settings.cmd_vel_in_topic)
        offered = {p.topic_type for p in self._node.get_publishers_info_by_topic(topic)}
        values = {"scale": f"{self._scale:.2f}", "input": f"{topic} {self._type}"}
        if other := offered - {self._type}:
            advice = f"{topic} carries {min(other)}. Check enable_stamped_cmd_vel."
            return Status(Level.ERROR, advice, values)
        try:
            self._gate.scale(self._command, self._transport.now_ns(), self._transport.steady())
        except InputError as error:
            return Status(Level.ERROR, f"The robot is stopped. {error}", values)
        return Status(Level.OK, "Checking commands.", values)

    @property
    def _moving(self) -> bool:
        return self._scale > 0 and any(self._command)

    def _on_footprints(self, cloud: Message) -> None:
        self._gate.update(footprints.decode(cloud), self._transport.steady())

    def _on_command(self, message: Message) -> None:
        if not self._active:
            return
        twist, stamp_ns = message, None
        if self._settings.enable_stamped_cmd_vel:
            twist, stamp_ns = message.twist, stamp_of(message.header)
            self._frame_id = message.header.frame_id
        self._command = Command(twist.linear.x, twist.linear.y, twist.angular.z)
        self._commanded_at = self._transport.steady()
        self._publish(self._allowed(), stamp_ns)

    def _tick(self) -> None:
        if self._moving:
            recent = self._transport.steady() - self._commanded_at < COMMAND_TIMEOUT
            if (scale := self._allowed() * recent) < self._scale:
                self._publish(scale)

    def _allowed(self) -> float:
        try:
            transport = self._transport
            return self._gate.scale(self._command, transport.now_ns(), transport.steady())
        except InputError:  # `status` gives the reason
            return 0.0

    def _publish(self, scale: float, stamp_ns: int | None = None) -> None:
        self._scale, factory = scale, self._transport.factory
        x, y, turn = (scale * part if scale else 0.0 for part in self._command)  # 0 x NaN is NaN
        linear, angular = factory.make(VECTOR, x=x, y=y), factory.make(VECTOR, z=turn)
        message = factory.make(TWIST, linear=linear, angular=angular)
        if self._settings.enable_stamped_cmd_vel:
            stamp_ns = self._transport.now_ns() if stamp_ns is None else stamp_ns
            header = factory.header(stamp_ns, self._frame_id)
            message = factory.make(self._type, header=header, twist=message)
        self._publisher.publish(message)
