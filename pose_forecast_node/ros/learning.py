"""Keeps what the node has learned in its learning_file, and offers to save and reset it."""

from concurrent.futures import Future, ThreadPoolExecutor

from rclpy.node import Node
from std_srvs.srv import Trigger

from pose_forecast_node.learning.learning_file import snapshot
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.ros.environment import wall_timer

SAVE_PERIOD = 300.0  # seconds; robots are often switched off rather than shut down


class LearningServices:
    """`~/save_learning` and `~/reset_learning`, and a save every five minutes."""

    def __init__(self, node: Node, pipeline: Pipeline) -> None:
        self._node, self._pipeline = node, pipeline
        self._path = pipeline.learning.path
        if pipeline.learning.learner.samples:
            node.get_logger().info(
                f"Restored {pipeline.learning.learner.samples} samples from {self._path}."
            )
        self._saved_samples = pipeline.learning.learner.samples
        self._writer = ThreadPoolExecutor(1)  # in order, and without holding up a forecast
        self._services = [
            node.create_service(Trigger, "~/save_learning", self._on_save),
            node.create_service(Trigger, "~/reset_learning", self._on_reset),
        ]
        self._timer = wall_timer(node, SAVE_PERIOD, self._save_if_new)

    def close(self) -> None:
        self._save_if_new()
        self._writer.shutdown()
        self._node.destroy_timer(self._timer)
        for service in self._services:
            self._node.destroy_service(service)

    def _save_if_new(self) -> None:
        if self._path and self._pipeline.learning.learner.samples != self._saved_samples:
            self._save()

    def _save(self) -> Future[tuple[bool, str]]:
        learner, path = self._pipeline.learning.learner, self._path
        samples, write = learner.samples, snapshot(learner, self._pipeline.forecaster)

        def finish() -> tuple[bool, str]:
            if path is None:
                return False, "There is nowhere to save to. Set learning_file, and leave learn on."
            try:
                write(path)
            except OSError as error:
                message = f"Cannot save to {path}: {error.strerror}. Any earlier file is intact."
                self._saved_samples = -1
                self._node.get_logger().error(message)
                return False, message
            return True, f"Saved {samples} samples to {path}."

        self._saved_samples = samples
        return self._writer.submit(finish)

    def _on_save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = self._save().result()
        return response

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._pipeline.learning.reset()
        self._save().result()
        response.success, response.message = True, "Forgot what was learned."
        return response
