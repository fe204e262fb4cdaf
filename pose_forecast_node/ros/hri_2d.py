"""Pose features from ROS4HRI's 2D skeletons, for a camera with no depth."""

from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node

from pose_forecast_node.features.extractor import FeatureExtractor, Features
from pose_forecast_node.features.keypoint_tracks import Keypoint2dTracks
from pose_forecast_node.messages import hri
from pose_forecast_node.messages.common import Message, frame_name, stamp_of
from pose_forecast_node.observation import MAX_PEOPLE
from pose_forecast_node.ros.subscriptions import NEWEST, subscribe_safely
from pose_forecast_node.settings import Settings

BODIES = "/humans/bodies"


class Hri2dSource:
    """Each body has a topic of its own, which comes and goes with the list of those tracked."""

    def __init__(
        self,
        node: Node,
        extractor: FeatureExtractor,
        settings: Settings,
        deliver: Callable[[Features], None],
    ) -> None:
        self._node, self._settings, self._deliver = node, settings, deliver
        self._people = Keypoint2dTracks(extractor)
        self._bodies: dict[str, Any] = {}
        self._list = subscribe_safely(
            node, "hri_msgs/msg/IdsList", f"{BODIES}/tracked", self._on_list, NEWEST
        )

    def close(self) -> None:
        for subscription in (self._list, *self._bodies.values()):
            self._node.destroy_subscription(subscription)

    def _on_list(self, tracked: Message) -> None:
        names = set(tracked.ids[:MAX_PEOPLE])
        for gone in self._bodies.keys() - names:
            self._node.destroy_subscription(self._bodies.pop(gone))
            self._people.remove(gone)
        for name in names - self._bodies.keys():
            topic, callback = f"{BODIES}/{name}/skeleton2d", partial(self._on_skeleton, name)
            if name.isidentifier() and name.isascii():  # ROS allows no other in a topic's name
                self._bodies[name] = subscribe_safely(
                    self._node, "hri_msgs/msg/Skeleton2D", topic, callback, NEWEST
                )
        if not names:
            self._deliver(
                self._people.features(self._stamp(tracked), frame_name(tracked.header.frame_id))
            )

    def _on_skeleton(self, name: str, skeleton: Message) -> None:
        settings, stamp = self._settings, self._stamp(skeleton)
        self._people.add(
            name,
            stamp,
            hri.keypoints(skeleton, settings.keypoints_2d_aspect, settings.min_confidence),
        )
        self._deliver(self._people.features(stamp, frame_name(skeleton.header.frame_id)))

    def _stamp(self, message: Message) -> int:
        return stamp_of(message.header) or int(self._node.get_clock().now().nanoseconds)
