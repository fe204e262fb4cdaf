"""The arm's outputs: the separation topics, and the speed scale in each driver's own form."""

from pose_forecast_node.errors import InputError
from pose_forecast_node.outputs.arm_inputs import hear_arm
from pose_forecast_node.outputs.drivers import drivers_for
from pose_forecast_node.outputs.markers import CoverMarkers
from pose_forecast_node.outputs.servo import ServoRelay
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.robot.separation import SeparationMonitor

FLOAT = "std_msgs/msg/Float32"
TOPICS = ("~/separation", "~/time_to_breach", "~/speed_scale")
NO_WATCHDOG = "The watchdog that would stop the arm if this node died is not running."


class SeparationTopics:
    """Metres, seconds, and a share of full speed. That is never silent: unless known, it is 0."""

    def __init__(self, transport: Transport, pipeline: Pipeline) -> None:
        self._transport, self._pipeline, settings = transport, pipeline, pipeline.settings
        self._monitor = SeparationMonitor(settings, pipeline.robot)
        *self._distances, self._scales = (transport.publisher(t, FLOAT, 1) for t in TOPICS)
        self._float, self._cover = transport.factory.type_of(FLOAT), CoverMarkers(transport)
        hear_arm(transport, self._monitor)
        self._servo = ServoRelay(transport, self._monitor) if settings.servo else None
        self._drivers = drivers_for(transport, settings)
        fallbacks = [fallback for driver in self._drivers for fallback in driver.fallbacks]
        self._feed_watchdog = transport.watchdog(fallbacks) if fallbacks else lambda: True
        self._problem = ""

    @property
    def problem(self) -> str:
        """Why the arm is held, or would not hear us."""
        return " ".join(filter(None, [self._problem, *(d.problem for d in self._drivers)]))

    def publish(self) -> None:
        monitor, now_ns, self._problem = self._monitor, self._transport.now_ns(), ""
        monitor.settings = self._pipeline.settings
        measured = any(publisher.get_subscription_count() for publisher in self._distances)
        driven = self._servo or self._drivers or self._scales.get_subscription_count()
        if not (driven or measured or self._cover.wanted):
            return
        scale, space = 0.0, None
        try:
            if not self._feed_watchdog():
                raise InputError(NO_WATCHDOG)
            known = self._pipeline.occupancy.at(now_ns)
            scale, space = monitor.speed_scale(known, now_ns), known
        except InputError as error:
            self._problem = f"The speed scale is 0. {error}"
        finally:  # a fault of our own must stop the arm too
            self._send(scale if space else monitor.stop(now_ns))
        if space and measured:
            for publisher, value in zip(self._distances, monitor.separation(space), strict=True):
                publisher.publish(self._float(data=value))
        if monitor.state:
            self._cover.publish(monitor.state, scale)

    def _send(self, scale: float) -> None:
        self._scales.publish(self._float(data=scale))
        for driver in self._drivers:
            driver.send(scale, self._monitor.settings)
        if self._servo:
            self._servo.scale = scale
