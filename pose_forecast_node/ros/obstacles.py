"""People's swept space for Nav2. Nothing is worked out unless someone subscribes."""

from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from pose_forecast_node.messages.cloud import write_points
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.pipeline import Result
from pose_forecast_node.robot.footprint import clearing_ring, swept_floor
from pose_forecast_node.ros.environment import ROS_FACTORY
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import Skeleton


class Nav2Obstacles:
    def __init__(self, node: Node, settings: Settings, skeleton: Skeleton) -> None:
        self._node, self._settings, self._skeleton = node, settings, skeleton
        self._obstacles = node.create_publisher(PointCloud2, "~/obstacles", 1)
        self._clearing = node.create_publisher(PointCloud2, "~/obstacles_clearing", 1)
        self._ring = clearing_ring()

    def close(self) -> None:
        self._node.destroy_publisher(self._obstacles)
        self._node.destroy_publisher(self._clearing)

    def publish(self, result: Result) -> None:
        scene = result.scene
        # Nav2 would take a cloud with no frame, or one that leaves someone out, for a clear floor.
        if not scene.frame_id or scene.unlocalized:
            return
        if self._obstacles.get_subscription_count():
            floor = swept_floor(Volume.of(result, self._skeleton, self._settings.horizon), scene)
            self._obstacles.publish(
                write_points(ROS_FACTORY, scene.stamp_ns, scene.frame_id, floor)
            )
        if self._clearing.get_subscription_count():
            base = self._settings.base_frame
            self._clearing.publish(write_points(ROS_FACTORY, scene.stamp_ns, base, self._ring))
