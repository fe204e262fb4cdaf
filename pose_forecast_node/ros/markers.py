"""Forecasts as RViz markers."""

import colorsys
from collections.abc import Iterator

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point
from rclpy.node import Node
from visualization_msgs.msg import Marker, MarkerArray

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.pipeline import Result
from pose_forecast_node.ros.environment import ROS_FACTORY
from pose_forecast_node.skeleton.body import Skeleton

# A frozen picture would pass for a live one, so markers expire when forecasts stop.
LIFETIME = Duration(nanosec=400_000_000)
PATH_STEPS = slice(4, None, 5)


class Markers:
    def __init__(self, node: Node, skeleton: Skeleton) -> None:
        self._node, self._skeleton = node, skeleton
        self._publisher = node.create_publisher(MarkerArray, "~/markers", 1)

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)

    def publish(self, result: Result) -> None:
        if self._publisher.get_subscription_count():
            self._publisher.publish(_markers(result, self._skeleton))


def _markers(result: Result, skeleton: Skeleton) -> MarkerArray:
    header = ROS_FACTORY.header(result.scene.stamp_ns, result.scene.frame_id)
    markers = [Marker(header=header, action=Marker.DELETEALL)]
    for index, person in enumerate(result.person_ids.tolist()):
        red, green, blue = colorsys.hsv_to_rgb(person * 0.382 % 1, 0.8, 1.0)
        now = result.scene.tracks.window[-1, index]
        for name, kind, points, alpha in _drawing(skeleton, now, result.positions[:, index]):
            marker = Marker(header=header, ns=name, id=index, type=kind, lifetime=LIFETIME)
            marker.points = [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
            marker.scale.x = 0.03 * alpha
            color = marker.color
            color.r, color.g, color.b, color.a = red, green, blue, alpha
            markers.append(marker)
    return MarkerArray(markers=markers)


def _drawing(
    skeleton: Skeleton, now: Floats, future: Floats
) -> Iterator[tuple[str, int, Floats, float]]:
    lines = skeleton.edges.ravel()
    yield "now", Marker.LINE_LIST, now[lines], 1.0
    yield "in_1_s", Marker.LINE_LIST, future[-1, lines], 0.55
    yield "path", Marker.LINE_STRIP, skeleton.pelvis @ [now, *future[PATH_STEPS]], 0.55
