"""A node's status on /diagnostics."""

import logging
from collections.abc import Callable

from pose_forecast_node.diagnostics.health import Status
from pose_forecast_node.messages.common import Message
from pose_forecast_node.outputs.transport import Transport

log = logging.getLogger(__name__)

DIAGNOSTIC_ARRAY = "diagnostic_msgs/msg/DiagnosticArray"
DIAGNOSTICS_PERIOD = 0.5


class Diagnostics:
    """Publishes what `status` says twice a second, and logs it when it changes."""

    def __init__(self, transport: Transport, subject: str, status: Callable[[], Status]) -> None:
        self._transport, self._status = transport, status
        self._subject = subject
        self._publisher = transport.publisher("/diagnostics", DIAGNOSTIC_ARRAY, 10)
        self._logged = ""
        transport.every(DIAGNOSTICS_PERIOD, self._publish)

    def _publish(self) -> None:
        status, factory = self._status(), self._transport.factory
        parts = {self._subject: status, **(status.parts or {})}
        entries = [self._entry(subject, part) for subject, part in parts.items()]
        header = factory.header(self._transport.now_ns(), "")
        self._publisher.publish(factory.make(DIAGNOSTIC_ARRAY, header=header, status=entries))
        # Each problem once, though its figures may change while it lasts.
        if (gist := "".join(c for c in status.message if not c.isdigit())) != self._logged:
            self._logged = gist
            log.log(logging.WARNING if status.level else logging.INFO, status.message)

    def _entry(self, subject: str, status: Status) -> Message:
        make, pairs = self._transport.factory.make, status.values.items()
        return make(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=bytes([status.level]),
            name=f"{self._transport.name.lstrip('/')}: {subject}",
            message=status.message,
            hardware_id=status.values.get("backend", ""),
            values=[make("diagnostic_msgs/msg/KeyValue", key=k, value=v) for k, v in pairs],
        )
