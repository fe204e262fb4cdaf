"""The real node in another process, and a peer that talks to it over DDS on loopback."""

import itertools
import subprocess
import sys
import time
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import ListParameters
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from pose_forecast_node.outputs import forecast_cloud
from support.messages import serialize

NODE = [sys.executable, "-m", "pose_forecast_node.ros.main", "--ros-args"]
CAMERA = [
    sys.executable,
    str(Path(__file__).parents[2] / "scripts/pose_forecast_camera"),
    "--ros-args",
]
_namespaces = (f"/test{number}" for number in itertools.count())


class Peer:
    def __init__(self, context):
        self.namespace = next(_namespaces)
        self.node = Node("peer", namespace=self.namespace, context=context)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self.process, self._processes = None, []
        self.forecasts, self.statuses = [], []
        self.node.create_subscription(
            PointCloud2,
            "pose_forecast/forecast",
            lambda c: self.forecasts.append(forecast_cloud.decode(c)),
            1000,
        )
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _on_diagnostics(self, array):
        self.statuses += [s for s in array.status if s.name.startswith(self.namespace[1:] + "/")]

    def start(self, env=None, node=NODE, **parameters):
        flags = [
            word
            for k, v in {"backend": "cpu", **parameters}.items()
            for word in ("-p", f"{k}:={v}")
        ]
        self.process = subprocess.Popen([*node, "-r", f"__ns:={self.namespace}", *flags], env=env)
        self._processes.append(self.process)
        self.status()

    def close(self):
        for process in self._processes:
            process.terminate()  # a kill leaves shared memory behind, which slows later discovery
            process.wait(30)
        self._executor.shutdown()
        self.node.destroy_node()

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out; last status: {self.statuses[-1:]}"
            assert self.process.poll() is None, "the node has stopped"
            self._executor.spin_once(0.02)
        return value

    def status(self, saying=""):
        """The next diagnostic that says so, as its level and its values."""
        start = len(self.statuses)
        (found, *_) = self.until(lambda: [s for s in self.statuses[start:] if saying in s.message])
        return found.level[0], {item.key: item.value for item in found.values}

    def publisher(self, kind, topic="skeletons", qos=10):
        publisher = self.node.create_publisher(kind, topic, qos)
        self.until(publisher.get_subscription_count)
        self.status()
        while "Nothing publishes" in self.statuses[-1].message:  # it must have found us too
            self.status()
        self.status()
        return publisher

    def set_clock(self, publisher, now_ns):
        """Moves simulated time, and waits until the node has taken that in."""
        clock = Clock()
        clock.clock.sec, clock.clock.nanosec = divmod(now_ns, 10**9)
        publisher.publish(clock)
        assert publisher.wait_for_all_acked(Duration(seconds=30))
        self.call(ListParameters, "list_parameters")

    def ask(self, publisher, message):
        """Publishes a rosbags or rclpy message, and returns the forecast that answers it."""
        count = len(self.forecasts)
        publisher.publish(serialize(message) if hasattr(message, "__msgtype__") else message)
        return self.until(lambda: self.forecasts[count:])[0]

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, f"pose_forecast/{name}")
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()
