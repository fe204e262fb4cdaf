"""A message in, and every output out. The node and `replay` share this."""

import logging
import traceback
from contextlib import suppress

from pose_forecast_node.diagnostics.health import Health, Level, Status, source_status
from pose_forecast_node.errors import InputError
from pose_forecast_node.features.extractor import FeatureExtractor
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.observation import ReceivedMessage
from pose_forecast_node.outputs import forecast_cloud
from pose_forecast_node.outputs.features import FeatureTopics
from pose_forecast_node.outputs.markers import Markers
from pose_forecast_node.outputs.moveit import MoveItObjects
from pose_forecast_node.outputs.nav2 import Nav2Obstacles
from pose_forecast_node.outputs.separation import SeparationTopics
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.pipeline import Pipeline, Result

log = logging.getLogger(__name__)

TICK = 0.05  # seconds without a forecast, in which the robot moves and the last one ages


class OutputLoop:
    """Steps the pipeline and publishes. An output is worked out only while someone listens."""

    def __init__(
        self, transport: Transport, pipeline: Pipeline, extractor: FeatureExtractor
    ) -> None:
        self._transport, self._pipeline, settings = transport, pipeline, pipeline.settings
        self.health, self._problem = Health(pipeline), ""
        self._forecasts = transport.publisher("~/forecast", CLOUD, 10)
        self._separation = SeparationTopics(transport, pipeline) if settings.robot else None
        self._consumers = [Nav2Obstacles(transport, pipeline).publish]
        with suppress(InputError):  # without MoveIt's messages there is nobody to tell
            self._consumers.append(MoveItObjects(transport).publish)
        self.features = FeatureTopics(transport, extractor)
        self._markers = Markers(transport, pipeline.forecaster.skeleton)
        self._postpone_tick = transport.every(TICK, self._tick)

    def receive(self, received: ReceivedMessage, arrived: float) -> None:
        """`arrived` is on the transport's steady clock."""
        try:
            if result := self._pipeline.step(received.observation(), received.received_ns):
                self._publish(result, arrived)
        except InputError as error:
            if self.health.dropped(arrived, error):
                log.warning("Dropped a frame. %s", error)
            if self._separation:
                self._separation.publish()
        except OSError:  # a full disk, in `replay`
            raise
        except Exception as error:  # no message may stop the node
            if self.health.dropped(arrived, f"Internal error: {type(error).__name__}."):
                log.error("Please report this.\n%s", traceback.format_exc())

    def go_blind(self) -> None:
        self._pipeline.occupancy.update(None)
        self._problem = ""
        if self._separation:
            self._separation.publish()

    def status(self, origin: str, input_problem: str = "") -> Status:
        level, message, values, _ = self.health.report(self._transport.steady(), input_problem)
        if problem := (self._separation and self._separation.problem) or self._problem:
            level, message = Level.ERROR, f"{message} {problem}"
        states = self._pipeline.source.states(self._transport.now_ns())
        if failed := [state.topic for state in states if state.failure]:
            level, message = Level.ERROR, f"{message} Not watching: {', '.join(failed)}."
        parts = {f"source {state.topic}": source_status(state) for state in states}
        origin = ", ".join(state.topic for state in states) or origin
        return Status(level, message, values | {"input": origin}, parts)

    def _publish(self, result: Result, arrived: float) -> None:
        transport, pipeline = self._transport, self._pipeline
        if len(result.person_ids) or result.scene.blind is None:  # empty would mean nobody
            self._forecasts.publish(forecast_cloud.encode(transport.factory, result))
        self.health.answered(now := transport.steady(), now - arrived, result)
        self._postpone_tick()  # it would repeat what follows, and might hold up the next frame
        # The robot has its forecast. The rest uses the wait for the next frame, most urgent first.
        if self._separation:
            self._separation.publish()
        try:
            space, self._problem = pipeline.occupancy.known_at(transport.now_ns()), ""
        except InputError as error:  # silence is how the others say that we cannot see
            self._problem = f"The robot is told that nothing is clear. {error}"
        else:
            for publish in self._consumers:
                publish(space)
        if not pipeline.settings.keypoints_2d_aspect:
            self.features.extract(result.scene)
        self._markers.publish(result)
        pipeline.learning.learn()

    def _tick(self) -> None:
        # By the steady clock: when simulated time stops, a stamp never looks old.
        if not self.health.seeing(self._transport.steady()):
            self.go_blind()
        elif self._separation:
            self._separation.publish()
