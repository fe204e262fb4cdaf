"""Keeps what the node has learned in its learning_file, and offers to save and reset it."""

from rclpy.node import Node
from std_srvs.srv import Trigger

from pose_forecast_node.learning.learning_file import save_learning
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
        self._services = [
            node.create_service(Trigger, "~/save_learning", self._on_save),
            node.create_service(Trigger, "~/reset_learning", self._on_reset),
        ]
        self._timer = wall_timer(node, SAVE_PERIOD, self._save_if_new)

    def close(self) -> None:
        self._save_if_new()
        self._node.destroy_timer(self._timer)
        for service in self._services:
            self._node.destroy_service(service)

    def _save_if_new(self) -> None:
        if (
            self._path is not None
            and self._pipeline.learning.learner.samples != self._saved_samples
        ):
            saved, message = self._save()
            if not saved:
                self._node.get_logger().error(message)

    def _save(self) -> tuple[bool, str]:
        if self._path is None:
            return False, "There is nowhere to save to. Set learning_file, and leave learn on."
        try:
            save_learning(self._path, self._pipeline.learning.learner, self._pipeline.forecaster)
        except OSError as error:
            return (
                False,
                f"Cannot save to {self._path}: {error.strerror}. Any earlier file is intact.",
            )
        self._saved_samples = self._pipeline.learning.learner.samples
        return True, f"Saved {self._saved_samples} samples to {self._path}."

    def _on_save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = self._save()
        return response

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._pipeline.learning.reset()
        self._save_if_new()
        response.success, response.message = True, "Forgot what was learned."
        return response
