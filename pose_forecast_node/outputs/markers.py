"""Forecasts as RViz markers."""

import colorsys
from collections.abc import Iterator
from functools import partial

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.pipeline import Result
from pose_forecast_node.skeleton.body import Skeleton

LINE_STRIP, LINE_LIST, DELETE_ALL = 4, 5, 3
LIFETIME_NS = 400_000_000  # a frozen picture would pass for a live one
PATH_STEPS = slice(4, None, 5)


class Markers:
    """`~/markers`: each person's present pose, their pose in one second, and the path between."""

    def __init__(self, transport: Transport, skeleton: Skeleton) -> None:
        self._factory, self._skeleton = transport.factory, skeleton
        self._publisher = transport.publisher("~/markers", MARKER_ARRAY, 1)

    def publish(self, result: Result) -> None:
        if self._publisher.get_subscription_count():
            markers = list(self._markers(result))
            self._publisher.publish(self._factory.make(MARKER_ARRAY, markers=markers))

    def _markers(self, result: Result) -> Iterator[Message]:
        factory, make = self._factory, self._factory.make
        header = factory.header(result.scene.stamp_ns, result.scene.frame_id)
        lifetime = make("builtin_interfaces/msg/Duration", nanosec=LIFETIME_NS)
        marker = partial(make, "visualization_msgs/msg/Marker", header=header, lifetime=lifetime)
        yield marker(action=DELETE_ALL)
        for index, person in enumerate(result.person_ids.tolist()):
            red, green, blue = colorsys.hsv_to_rgb(person * 0.382 % 1, 0.8, 1.0)
            now, future = result.scene.tracks.window[-1, index], result.positions[:, index]
            for name, kind, points, alpha in _drawing(self._skeleton, now, future):
                yield marker(
                    ns=name,
                    id=index,
                    type=kind,
                    points=[factory.point(*point) for point in points.tolist()],
                    scale=make("geometry_msgs/msg/Vector3", x=0.03 * alpha),
                    color=make("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=alpha),
                )


def _drawing(
    skeleton: Skeleton, now: Floats, future: Floats
) -> Iterator[tuple[str, int, Floats, float]]:
    lines = skeleton.edges.ravel()
    yield "now", LINE_LIST, now[lines], 1.0
    yield "in_1_s", LINE_LIST, future[-1, lines], 0.55
    yield "path", LINE_STRIP, skeleton.pelvis @ [now, *future[PATH_STEPS]], 0.55
