"""Publishes a recording's coarse depth beside the skeletons that a `Player` publishes."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from rclpy.node import Node
from scipy.spatial.transform import Rotation

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import depth_image, tf
from pose_forecast_node.messages.images import IMAGE
from pose_forecast_node.observation import Observation, StampedTransform
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.ros.environment import ROS_FACTORY, message_class

log = logging.getLogger(__name__)


class DepthPlayer:
    """Each image goes out in a frame named after its topic, which cannot clash with a live one."""

    def __init__(self, node: Node, topics: str, transforms: TfBuffer) -> None:
        """`topics` are the skeletons', with commas. `transforms` are the recording's."""
        names = (node.resolve_topic_name(topic.strip()) for topic in topics.split(","))
        self._publishers = [
            node.create_publisher(message_class(IMAGE), depth_image.topic_beside(name), 10)
            for name in names
        ]
        self._tf: Any = None
        with suppress(InputError):  # only the PyPI wheels of ROS lack tf2_msgs
            self._tf = node.create_publisher(message_class(tf.TF_MESSAGE), "/tf", 100)
        self._transforms, self._warned = transforms, False
        self._next: Observation

    def following(
        self, frames: Iterable[tuple[int, Observation]]
    ) -> Iterator[tuple[int, Observation]]:
        for frame in frames:
            self._next = frame[1]
            yield frame

    def publish(self, stamp_ns: int) -> None:
        """The depth of the frame last taken from `following`, whose new stamp that is."""
        seen = self._next
        if (image := seen.depth) is None:
            return
        if self._tf is None:
            if not self._warned:
                log.warning("tf2_msgs is not installed, so the recording's depth is not played.")
            self._warned = True
            return
        try:
            pose = self._transforms.lookup(seen.frame_id, image.frame_id, image.stamp_ns)
        except InputError:  # `replay` could not use it either
            return
        publisher = self._publishers[seen.source]
        frame, stamp_ns = publisher.topic_name.strip("/"), stamp_ns + image.stamp_ns - seen.stamp_ns
        place = (*pose[:3, 3].tolist(), *Rotation.from_matrix(pose[:3, :3]).as_quat().tolist())
        link = StampedTransform(seen.frame_id, frame, stamp_ns, place)
        self._tf.publish(tf.encode(ROS_FACTORY, [link], stamp_ns))
        image = image._replace(stamp_ns=stamp_ns, frame_id=frame)
        publisher.publish(depth_image.encode(ROS_FACTORY, image))
