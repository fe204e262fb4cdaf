"""Publishes a node's health on /diagnostics, and logs it when it changes."""

import logging
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from pose_forecast_node.diagnostics.health import Status
from pose_forecast_node.ros.environment import wall_timer

log = logging.getLogger(__name__)

PERIOD = 0.5


class Diagnostics:
    def __init__(self, node: Node, subject: str, report: Callable[[], Status]) -> None:
        self._node, self._report = node, report
        self._name = f"{node.get_fully_qualified_name().lstrip('/')}: {subject}"
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged = ""
        wall_timer(node, PERIOD, self._publish)

    def _publish(self) -> None:
        level, message, values = self._report()
        status = DiagnosticStatus(
            level=bytes([level]),
            name=self._name,
            message=message,
            hardware_id=values.get("backend", ""),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        diagnostics = DiagnosticArray(status=[status])
        diagnostics.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(diagnostics)
        # Each problem once, though its figures may change while it lasts.
        if (gist := "".join(c for c in message if not c.isdigit())) != self._logged:
            self._logged = gist
            log.log(logging.WARNING if level else logging.INFO, message)
