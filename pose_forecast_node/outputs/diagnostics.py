"""A node's status on /diagnostics."""

import logging
from collections.abc import Callable

from pose_forecast_node.diagnostics.health import Status
from pose_forecast_node.outputs.transport import Transport

log = logging.getLogger(__name__)

DIAGNOSTIC_ARRAY = "diagnostic_msgs/msg/DiagnosticArray"
DIAGNOSTICS_PERIOD = 0.5


class Diagnostics:
    """Publishes what `status` says twice a second, and logs it when it changes."""

    def __init__(self, transport: Transport, subject: str, status: Callable[[], Status]) -> None:
        self._transport, self._status = transport, status
        self._name = f"{transport.name.lstrip('/')}: {subject}"
        self._publisher = transport.publisher("/diagnostics", DIAGNOSTIC_ARRAY, 10)
        self._logged = ""
        transport.every(DIAGNOSTICS_PERIOD, self._publish)

    def _publish(self) -> None:
        (level, message, values), factory = self._status(), self._transport.factory
        pairs = values.items()
        status = factory.make(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=bytes([level]),
            name=self._name,
            message=message,
            hardware_id=values.get("backend", ""),
            values=[factory.make("diagnostic_msgs/msg/KeyValue", key=k, value=v) for k, v in pairs],
        )
        header = factory.header(self._transport.now_ns(), "")
        self._publisher.publish(factory.make(DIAGNOSTIC_ARRAY, header=header, status=[status]))
        # Each problem once, though its figures may change while it lasts.
        if (gist := "".join(c for c in message if not c.isdigit())) != self._logged:
            self._logged = gist
            log.log(logging.WARNING if level else logging.INFO, message)
