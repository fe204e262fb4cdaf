"""A process of its own that stops the arm when the node hangs or dies.

The node writes a byte to its standard input for each speed scale. It answers with one when ready.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from pose_forecast_node.outputs.transport import Fallback
from pose_forecast_node.ros.environment import executor_for, message_class, new_node, ros_context
from pose_forecast_node.ros.services import ServiceClient

POLL, REPEAT = 0.02, 0.25  # seconds
LINGER = 1.0  # seconds for which it repeats itself after the node has gone


class Watchdog:
    """The node's end. `fallbacks` have full names."""

    def __init__(self, fallbacks: Sequence[Fallback], domain: int) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", __name__, json.dumps(fallbacks)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            env=os.environ | {"ROS_DOMAIN_ID": str(domain)},
            start_new_session=True,  # a signal to the node's group must not take it along
        )
        assert self._process.stdin
        assert self._process.stdout
        self._beats, self._answers, self._ready = self._process.stdin, self._process.stdout, False
        for pipe in (self._beats, self._answers):
            os.set_blocking(pipe.fileno(), False)

    def feed(self) -> bool:
        """Whether it is watching."""
        self._ready = self._ready or bool(self._answers.read(1))
        try:
            return self._ready and bool(self._beats.write(b"."))
        except OSError:
            return False

    def close(self) -> None:
        self._beats.close()
        try:
            self._process.wait(10 * LINGER)
        except subprocess.TimeoutExpired:
            self._process.kill()
        self._answers.close()


def _sender(node: Node, fallback: Fallback) -> Callable[[], object]:
    name, kind, fields, _ = fallback
    if "/srv/" in kind:
        return partial(ServiceClient(node, name, kind).call, fields)
    qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = node.create_publisher(message_class(kind), name, qos)
    return partial(publisher.publish, message_class(kind)(**fields))


def watch(fallbacks: Sequence[Fallback]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # it ends when the node has
        signal.signal(number, signal.SIG_IGN)
    with ros_context() as context:
        node = new_node(f"pose_forecast_watchdog_{os.getpid()}", context)
        senders = [_sender(node, fallback) for fallback in fallbacks]
        sent_at = [0.0] * len(senders)
        with executor_for(node) as executor:
            os.write(sys.stdout.fileno(), b".")
            if not os.read(0, 4096):  # the node has gone before it could move the arm
                return
            fed_at, end = time.monotonic(), float("inf")
            while (now := time.monotonic()) < end:
                alive = end == float("inf")
                if select.select([0] * alive, [], [], POLL)[0]:
                    fed_at, end = (now, end) if os.read(0, 4096) else (0.0, now + LINGER)
                for index, send in enumerate(senders):
                    if now - fed_at > fallbacks[index].after and now - sent_at[index] > REPEAT:
                        sent_at[index] = now
                        send()
                executor.spin_once(0.0)


if __name__ == "__main__":
    watch([Fallback(*fields) for fields in json.loads(sys.argv[1])])
