"""The heartbeat that Nav2's lifecycle manager expects from each node that it activates."""

import logging
import uuid

from pose_forecast_node.errors import InputError
from pose_forecast_node.outputs.transport import Publisher, Transport

log = logging.getLogger(__name__)

BOND_STATUS = "bond/msg/Status"
HEARTBEAT_PERIOD, HEARTBEAT_TIMEOUT = 0.1, 4.0  # seconds, as in Nav2's own nodes


class Bond:
    """Our half of a bond. It only speaks: if the manager dies, the node carries on."""

    def __init__(self, transport: Transport) -> None:
        self._transport, self._instance = transport, ""
        self._publisher: Publisher | None = None
        try:
            self._publisher = transport.publisher("bond", BOND_STATUS, 100)
        except InputError:
            log.info("bond is not installed, so Nav2's lifecycle manager needs bond_timeout: 0.0.")
        else:
            transport.every(HEARTBEAT_PERIOD, lambda: self._publish(active=True))

    def set_active(self, active: bool) -> None:
        self._publish(active=False)
        self._instance = str(uuid.uuid4()) if active else ""

    def _publish(self, *, active: bool) -> None:
        if self._publisher is not None and self._instance:
            transport = self._transport
            status = transport.factory.make(
                BOND_STATUS,
                header=transport.factory.header(transport.now_ns(), ""),
                id=transport.name.rpartition("/")[2],
                instance_id=self._instance,
                active=active,
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                heartbeat_period=HEARTBEAT_PERIOD,
            )
            self._publisher.publish(status)
