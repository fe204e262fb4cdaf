"""What the node does while active: a message in, a forecast out."""

import time
import traceback
from contextlib import ExitStack, closing

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from pose_forecast_node.errors import InputError
from pose_forecast_node.health import Health, Report
from pose_forecast_node.messages import forecast_cloud
from pose_forecast_node.messages.sources import decoding_context
from pose_forecast_node.observation import Arrival
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.performances import load_describer
from pose_forecast_node.ros.environment import ROS_FACTORY
from pose_forecast_node.ros.features import FeatureTopics
from pose_forecast_node.ros.inputs import Inputs
from pose_forecast_node.ros.markers import forecast_markers

OUTPUT_DEPTH = 10  # reliable, which serves best-effort subscribers too


class Forecasting:
    """The topics of a configured node. It always hears TF, but answers only while active."""

    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.active = False
        self._node, self._health = node, Health(pipeline)
        settings = pipeline.settings
        context = decoding_context(pipeline.forecaster.skeleton, settings, pipeline.transforms)
        describer = load_describer(settings, pipeline.forecaster.skeleton)
        with ExitStack() as stack:
            inputs = Inputs(node, settings.input_topic, context, self._on_arrival)
            self._inputs = stack.enter_context(closing(inputs))
            features = FeatureTopics(node, describer, settings, lambda: self.active)
            self._features = stack.enter_context(closing(features))
            self._parts = stack.pop_all()
        self._forecasts = node.create_publisher(PointCloud2, "~/forecast", OUTPUT_DEPTH)
        self._markers = node.create_publisher(MarkerArray, "~/markers", 1)
        if not self._inputs.hears_tf:
            node.get_logger().warning("tf2_msgs is not installed, so TF is not used.")

    def close(self) -> None:
        self._parts.close()
        self._node.destroy_publisher(self._forecasts)
        self._node.destroy_publisher(self._markers)

    def report(self) -> Report:
        report = self._health.report(time.monotonic(), self._inputs.advice())
        report.values["input"] = f"{self._inputs.name} {self._inputs.type}"
        return report

    def _on_arrival(self, arrival: Arrival) -> None:
        if not self.active:
            return
        try:
            self._answer(arrival)
        except InputError as error:
            if self._health.dropped(time.monotonic(), error):
                self._node.get_logger().warning(f"Dropped a frame. {error}")
        except Exception as error:  # no message may stop the node
            if self._health.dropped(time.monotonic(), f"Internal error: {type(error).__name__}."):
                self._node.get_logger().error(f"Please report this.\n{traceback.format_exc()}")

    def _answer(self, arrival: Arrival) -> None:
        result = self.pipeline.step(arrival.observation(), arrival.received_ns)
        self._forecasts.publish(forecast_cloud.encode(ROS_FACTORY, result))
        now = time.monotonic()
        self._health.answered(now, now - self._inputs.arrived_at, result)
        # The robot has its forecast. What follows uses the wait for the next frame.
        self._features.on_scene(result.scene)
        if self._markers.get_subscription_count():
            self._markers.publish(forecast_markers(result, self.pipeline.forecaster.skeleton))
        self.pipeline.learn()
