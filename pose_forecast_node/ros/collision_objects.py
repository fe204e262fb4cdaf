"""People's swept volumes for MoveIt 2. Nothing is worked out unless someone subscribes."""

from contextlib import suppress
from typing import Any

from geometry_msgs.msg import Point, Pose
from rclpy.node import Node

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.pipeline import Result
from pose_forecast_node.ros.environment import ROS_FACTORY, message_class
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton

MOVEIT_PERIOD_NS = 95_000_000  # every update makes MoveIt check its plans again


class MoveItObjects:
    """While the node is blind the last objects stay, since MoveIt expires nothing."""

    def __init__(self, node: Node, settings: Settings, skeleton: Skeleton) -> None:
        self._node, self._horizon, self._skeleton = node, settings.horizon, skeleton
        self._publisher: Any = None
        self._added: set[int] = set()
        self._sent_ns = 0
        with suppress(InputError):  # without MoveIt's messages there is nobody to tell
            self._object = message_class("moveit_msgs/msg/CollisionObject")
            self._primitive = message_class("shape_msgs/msg/SolidPrimitive")
            self._publisher = node.create_publisher(self._object, "~/collision_objects", 256)

    def close(self) -> None:
        if self._publisher:
            self._node.destroy_publisher(self._publisher)

    def publish(self, result: Result) -> None:
        if not self._publisher or not self._publisher.get_subscription_count():
            return
        scene, ids = result.scene, result.person_ids.tolist()
        if set(ids) == self._added and 0 <= scene.stamp_ns - self._sent_ns < MOVEIT_PERIOD_NS:
            return
        header = ROS_FACTORY.header(scene.stamp_ns, scene.frame_id)
        volume = Volume.of(result, self._skeleton, self._horizon)
        for index, person in enumerate(ids):
            added = self._message(header, person, self._object.ADD)
            for (x, y, z), radius in zip(
                *(part.tolist() for part in volume.spheres(index)), strict=True
            ):
                added.primitives.append(
                    self._primitive(type=self._primitive.SPHERE, dimensions=[radius])
                )
                added.primitive_poses.append(Pose(position=Point(x=x, y=y, z=z)))
            self._publisher.publish(added)
        for person in self._added - set(ids):  # after the adds, so the scene is never too empty
            self._publisher.publish(self._message(header, person, self._object.REMOVE))
        self._added, self._sent_ns = set(ids), scene.stamp_ns

    def _message(self, header: Message, person: int, operation: bytes) -> Message:
        name = f"{self._node.get_fully_qualified_name()}/person_{person}".strip("/").replace(
            "/", "_"
        )
        return self._object(header=header, id=name, operation=operation)
