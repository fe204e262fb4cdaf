"""The separation topics."""

from pose_forecast_node.errors import InputError
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.robot.separation import SeparationMonitor

FLOAT = "std_msgs/msg/Float32"
TOPICS = ("~/separation", "~/time_to_breach", "~/speed_scale")


class SeparationTopics:
    """Metres, seconds, and a share of full speed. That is never silent: unless known, it is 0."""

    def __init__(self, transport: Transport, pipeline: Pipeline) -> None:
        self._transport, self._occupancy = transport, pipeline.occupancy
        self._monitor = SeparationMonitor(pipeline.settings, pipeline.robot)
        self._publishers = [transport.publisher(topic, FLOAT, 1) for topic in TOPICS]
        self._float = transport.factory.type_of(FLOAT)
        self.problem = ""

    def publish(self) -> None:
        self.problem, now_ns = "", self._transport.now_ns()
        if not any(publisher.get_subscription_count() for publisher in self._publishers):
            return
        try:
            answer = self._monitor.assess(self._occupancy.at(now_ns), now_ns)
        except InputError as error:
            self.problem = f"The speed scale is 0. {error}"
            self._publishers[-1].publish(self._float(data=0.0))
            return
        for publisher, value in zip(self._publishers, answer, strict=True):
            publisher.publish(self._float(data=value))
