"""The separation topics. The speed scale never falls silent: when in doubt it is 0."""

import time

from rclpy.node import Node
from std_msgs.msg import Float32

from pose_forecast_node.errors import InputError
from pose_forecast_node.pipeline import Pipeline, Result
from pose_forecast_node.robot.separation import SeparationMonitor
from pose_forecast_node.ros.environment import wall_timer

PERIOD = 0.05  # seconds; between forecasts the robot moves, and the last one ages
TOPICS = ("~/separation", "~/time_to_breach", "~/speed_scale")


class SeparationTopics:
    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self._node, self._timeout = node, pipeline.settings.input_timeout
        self._monitor = SeparationMonitor(
            pipeline.settings, pipeline.forecaster.skeleton, pipeline.transforms
        )
        self._publishers = [node.create_publisher(Float32, topic, 1) for topic in TOPICS]
        self._timer = wall_timer(node, PERIOD, self._update)
        self._latest: Result | None = None
        self._latest_at = 0.0
        self.problem = ""

    def close(self) -> None:
        self.publish(None)
        self._node.destroy_timer(self._timer)
        for publisher in self._publishers:
            self._node.destroy_publisher(publisher)

    def publish(self, result: Result | None) -> None:
        self._latest, self._latest_at = result, time.monotonic()
        self._update()

    def _update(self) -> None:
        if not any(publisher.get_subscription_count() for publisher in self._publishers):
            self.problem = ""
            return
        try:
            # By the wall clock too: when simulated time stops, a stamp never looks old.
            if self._latest is None or time.monotonic() - self._latest_at > self._timeout:
                raise InputError("There is no recent forecast.")
            answer = self._monitor.assess(self._latest, self._node.get_clock().now().nanoseconds)
        except InputError as error:
            self.problem = f"The speed scale is 0. {error}"
            self._publishers[-1].publish(Float32(data=0.0))
            return
        self.problem = ""
        for publisher, value in zip(self._publishers, answer, strict=True):
            publisher.publish(Float32(data=value))
