"""A recording plays once, and DDS can take seconds to connect those who want it."""

import math
import time

from pose_forecast_node.outputs.transport import Publisher

# We see a subscriber before it sees us, and a best-effort one misses what is sent in between.
SETTLE = 0.5


class Audience:
    """Says when a publisher's first subscriber can hear it."""

    def __init__(self, publisher: Publisher) -> None:
        self._publisher, self._ready_at = publisher, math.inf

    def ready(self) -> bool:
        if self._ready_at == math.inf and self._publisher.get_subscription_count():
            self._ready_at = time.monotonic() + SETTLE
        return time.monotonic() >= self._ready_at
