"""The topics of pose features and task progress."""

import json

from pose_forecast_node.features.extractor import FeatureExtractor, Features
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.outputs import features_cloud
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.perception.tracking.scene import Scene

STRING = "std_msgs/msg/String"


class FeatureTopics:
    """`~/features`, and `~/tasks` and `~/task_names` if there are tasks to recognise."""

    def __init__(self, transport: Transport, extractor: FeatureExtractor) -> None:
        self.extractor, self._factory = extractor, transport.factory
        self._features = transport.publisher("~/features", CLOUD, 10)
        if extractor.matcher:
            self._tasks = transport.publisher("~/tasks", CLOUD, 10)
            names = self._factory.make(STRING, data=json.dumps(extractor.matcher.names))
            transport.publisher("~/task_names", STRING, 1, latched=True).publish(names)

    def extract(self, scene: Scene) -> None:
        if self.extractor.matcher or self._features.get_subscription_count():
            self.publish(self.extractor.extract(scene))

    def publish(self, features: Features) -> None:
        self._features.publish(features_cloud.encode(self._factory, features))
        if features.progress is not None:
            self._tasks.publish(features_cloud.encode_tasks(self._factory, features))
