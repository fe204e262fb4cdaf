"""What the node does while active: a message in, a forecast out."""

import math
import time
import traceback
from contextlib import ExitStack, closing, suppress

from rclpy.node import Node
from rclpy.serialization import serialize_message
from sensor_msgs.msg import PointCloud2

from pose_forecast_node.cadence import Cadence
from pose_forecast_node.diagnostics.health import Health, Level, Status
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import forecast_cloud
from pose_forecast_node.messages.codecs import decoding_context
from pose_forecast_node.observation import ReceivedMessage
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.sequences import load_extractor
from pose_forecast_node.ros.collision_objects import MoveItObjects
from pose_forecast_node.ros.environment import ROS_FACTORY
from pose_forecast_node.ros.features import FeatureTopics
from pose_forecast_node.ros.inputs import Inputs
from pose_forecast_node.ros.markers import Markers
from pose_forecast_node.ros.obstacles import Nav2Obstacles
from pose_forecast_node.ros.separation import SeparationTopics

OVERTAKEN = "A newer frame came before the node was free. Lower the rate, or free a core."
OUTPUT_DEPTH = 10  # reliable, which serves best-effort subscribers too


class Forecasting:
    """The topics of a configured node. It always hears TF, but answers only while active."""

    def __init__(self, node: Node, pipeline: Pipeline, stack: ExitStack) -> None:
        """All that it creates is destroyed when `stack` is closed."""
        self._node, self._pipeline, self._health = node, pipeline, Health(pipeline)
        self._active, self._cadence = False, Cadence()
        settings, skeleton = pipeline.settings, pipeline.forecaster.skeleton
        context = decoding_context(skeleton, settings, pipeline.transforms)
        extractor = load_extractor(settings, skeleton)
        self._forecasts = node.create_publisher(PointCloud2, "~/forecast", OUTPUT_DEPTH)
        stack.callback(node.destroy_publisher, self._forecasts)
        self._separation = None
        if settings.robot:
            self._separation = stack.enter_context(closing(SeparationTopics(node, pipeline)))
        # In order of urgency.
        self._outputs = (
            stack.enter_context(closing(Nav2Obstacles(node, settings, skeleton))),
            stack.enter_context(
                closing(FeatureTopics(node, extractor, settings, lambda: self._active))
            ),
            stack.enter_context(closing(MoveItObjects(node, settings, skeleton))),
            stack.enter_context(closing(Markers(node, skeleton))),
        )
        inputs = Inputs(node, settings.input_topic, context, self._on_received)
        self._inputs = stack.enter_context(closing(inputs))
        if not inputs.hears_tf:
            node.get_logger().warning("tf2_msgs is not installed, so TF is not used.")

    def set_active(self, active: bool) -> None:
        self._active = active
        if self._separation:
            self._separation.publish(None)

    def report(self) -> Status | None:
        """None while inactive."""
        if not self._active:
            return None
        level, message, values = self._health.report(time.monotonic(), self._inputs.advice())
        values["input"] = f"{self._inputs.name} {self._inputs.type}"
        if self._separation and self._separation.problem:
            level, message = Level.ERROR, f"{message} {self._separation.problem}"
        return Status(level, message, values)

    def warm_up(self) -> float:
        """Rehearses the last frame if the next is nearly due. Returns the seconds until it must."""
        if self._active and (started := time.monotonic()) >= self._cadence.due:
            with suppress(Exception):  # what is wrong with that frame was reported when it came
                received = self._inputs.latest()
                result = self._pipeline.rehearse(received.observation(), received.received_ns)
                serialize_message(forecast_cloud.encode(ROS_FACTORY, result))
            self._cadence.rehearsed(started, time.monotonic())
        return max(self._cadence.due - time.monotonic(), 0) if self._active else math.inf

    def _on_received(self, received: ReceivedMessage) -> None:
        if not self._active:
            return
        if self._inputs.skipped:
            self._health.dropped(time.monotonic(), OVERTAKEN, self._inputs.skipped)
        try:
            self._answer(received)
        except InputError as error:
            if self._health.dropped(time.monotonic(), error):
                self._node.get_logger().warning(f"Dropped a frame. {error}")
        except Exception as error:  # no message may stop the node
            if self._health.dropped(time.monotonic(), f"Internal error: {type(error).__name__}."):
                self._node.get_logger().error(f"Please report this.\n{traceback.format_exc()}")

    def _answer(self, received: ReceivedMessage) -> None:
        result = self._pipeline.step(received.observation(), received.received_ns)
        self._forecasts.publish(forecast_cloud.encode(ROS_FACTORY, result))
        now = time.monotonic()
        self._health.answered(now, now - self._inputs.arrived_at, result)
        # The robot has its forecast. What follows uses the wait for the next frame.
        if self._separation:
            self._separation.publish(result)
        for output in self._outputs:
            output.publish(result)
        self._pipeline.learn()
        if self._pipeline.settings.warm_up:
            self._cadence.answered(self._inputs.arrived_at, now)
