"""The topics of pose features and task progress."""

import json
from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String

from pose_forecast_node.features.extractor import FeatureExtractor, Features
from pose_forecast_node.messages import features_cloud
from pose_forecast_node.pipeline import Result
from pose_forecast_node.ros.environment import ROS_FACTORY
from pose_forecast_node.ros.hri_2d import Hri2dSource
from pose_forecast_node.settings import Settings

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class FeatureTopics:
    def __init__(
        self,
        node: Node,
        extractor: FeatureExtractor,
        settings: Settings,
        active: Callable[[], bool],
    ) -> None:
        self._node, self._extractor, self._active = node, extractor, active
        self._flat = (
            Hri2dSource(node, extractor, settings, self._publish)
            if settings.keypoints_2d_aspect
            else None
        )
        self._publishers = {"features": node.create_publisher(PointCloud2, "~/features", 10)}
        if extractor.matcher:
            self._publishers["tasks"] = node.create_publisher(PointCloud2, "~/tasks", 10)
            self._publishers["names"] = node.create_publisher(String, "~/task_names", LATCHED)
            self._publishers["names"].publish(String(data=json.dumps(extractor.matcher.names)))

    def close(self) -> None:
        if self._flat:
            self._flat.close()
        for publisher in self._publishers.values():
            self._node.destroy_publisher(publisher)

    def publish(self, result: Result) -> None:
        wanted = self._extractor.matcher or self._publishers["features"].get_subscription_count()
        if wanted and not self._flat:
            self._publish(self._extractor.extract(result.scene))

    def _publish(self, features: Features) -> None:
        if self._active():
            self._publishers["features"].publish(features_cloud.encode(ROS_FACTORY, features))
            if features.progress is not None:
                self._publishers["tasks"].publish(
                    features_cloud.encode_tasks(ROS_FACTORY, features)
                )
