"""A configured node's subscriptions, joined to its outputs."""

from contextlib import ExitStack, closing

from rclpy.node import Node
from std_srvs.srv import Trigger

from pose_forecast_node.diagnostics.health import Level, Status
from pose_forecast_node.features.extractor import Features
from pose_forecast_node.observation import ReceivedMessage
from pose_forecast_node.outputs.loop import OutputLoop
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.sequences import load_extractor
from pose_forecast_node.ros.hri_2d import Hri2dSource
from pose_forecast_node.ros.inputs import Inputs
from pose_forecast_node.ros.presence_file import PresenceFile
from pose_forecast_node.ros.subscriptions import subscribe_tf
from pose_forecast_node.ros.transport import NodeTransport

OVERTAKEN = "A newer frame came before the node was free. Lower the rate, or free a core."


class Forecasting:
    """The topics of a configured node. It always hears TF, but answers only while active."""

    def __init__(
        self, node: Node, pipeline: Pipeline, stack: ExitStack, file: PresenceFile | None
    ) -> None:
        """All that it creates is destroyed when `stack` is closed."""
        self._active, self._file, settings = False, file, pipeline.settings
        extractor = load_extractor(settings, pipeline.forecaster.skeleton)
        self._loop = OutputLoop(stack.enter_context(NodeTransport(node)), pipeline, extractor)
        stack.callback(self._loop.go_blind)
        if settings.keypoints_2d_aspect:
            stack.enter_context(closing(Hri2dSource(node, extractor, settings, self._on_features)))
        self._inputs = [
            stack.enter_context(
                closing(Inputs(node, source.topic, source, self._on_received, index))
            )
            for index, source in enumerate(pipeline.source.sources)
        ]
        self._pipeline = pipeline
        service = node.create_service(Trigger, "~/forget_lost", self._on_forget_lost)
        stack.callback(node.destroy_service, service)
        for subscription in (tf := subscribe_tf(node, pipeline.transforms)):
            stack.callback(node.destroy_subscription, subscription)
        if not tf:
            node.get_logger().warning("tf2_msgs is not installed, so TF is not used.")

    def set_active(self, active: bool) -> None:
        self._active = active
        self._loop.go_blind()

    def status(self) -> Status | None:
        """None while inactive."""
        if not self._active:
            return None
        origin = f"{self._inputs[0].name} {self._inputs[0].type}"
        advice = " ".join(filter(None, (inputs.advice() for inputs in self._inputs)))
        status = self._loop.status(origin, advice)
        if problem := self._file and self._file.problem:
            return status._replace(level=Level.ERROR, message=f"{status.message} {problem}")
        return status

    def _on_received(self, received: ReceivedMessage) -> None:
        if self._active:
            inputs = self._inputs[received.source]
            if inputs.skipped:
                self._loop.health.dropped(inputs.arrived_at, OVERTAKEN, inputs.skipped)
            self._loop.receive(received, inputs.arrived_at)

    def _on_forget_lost(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = True, f"Forgot {self._pipeline.forget_lost()} lost."
        return response

    def _on_features(self, features: Features) -> None:
        if self._active:
            self._loop.features.publish(features)
