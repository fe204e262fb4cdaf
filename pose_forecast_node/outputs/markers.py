"""Forecasts, and the robot's cover, as RViz markers."""

import colorsys
from collections.abc import Iterator
from functools import partial

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.perception.tracking.lost import LOST_RADIUS
from pose_forecast_node.pipeline import Result
from pose_forecast_node.robot.model import ArmState
from pose_forecast_node.skeleton.body import Skeleton

SPHERE, LINE_STRIP, LINE_LIST, TEXT, DELETE_ALL = 2, 4, 5, 9, 3
LIFETIME_NS = 400_000_000  # a frozen picture would pass for a live one
COVER_PERIOD = 0.095  # seconds
PATH_STEPS = slice(4, None, 5)


class Markers:
    """`~/markers`: each person's pose now and in one second, the path between, and the lost."""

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
        lost, present = result.scene.lost, result.present
        for index, person in enumerate(lost.ids.tolist()):
            centre = factory.point(*lost.poses[index].mean(0).tolist())
            held = partial(marker, id=index, pose=make("geometry_msgs/msg/Pose", position=centre))
            how = "a shape, seen" if lost.shape[index] else "lost"
            text = f"Person {person}: {how} {lost.undetected_for[index]:.0f} s ago"
            text += "\nIf nobody is here, call ~/forget_lost" * bool(lost.near_robot[index])
            size, red = 2 * LOST_RADIUS, float(lost.near_robot[index])
            yield held(
                ns="lost",
                type=SPHERE,
                scale=make("geometry_msgs/msg/Vector3", x=size, y=size, z=size),
                color=make("std_msgs/msg/ColorRGBA", r=1.0, g=0.7 * (1 - red), a=0.2),
            )
            yield held(
                ns="lost_label",
                type=TEXT,
                text=text,
                scale=make("geometry_msgs/msg/Vector3", z=0.12),
                color=make("std_msgs/msg/ColorRGBA", r=1.0, g=1.0, b=1.0, a=1.0),
            )
        for index, person in enumerate(result.person_ids.tolist()):
            red, green, blue = colorsys.hsv_to_rgb(person * 0.382 % 1, 0.8, 1.0)
            now, future = present[index], result.positions[:, index]
            for name, kind, points, alpha in _drawing(self._skeleton, now, future):
                yield marker(
                    ns=name,
                    id=index,
                    type=kind,
                    points=[factory.point(*point) for point in points.tolist()],
                    scale=make("geometry_msgs/msg/Vector3", x=0.03 * alpha),
                    color=make("std_msgs/msg/ColorRGBA", r=red, g=green, b=blue, a=alpha),
                )


class CoverMarkers:
    """`~/robot_markers`: the spheres that stand for the robot, from green at full speed to red."""

    def __init__(self, transport: Transport) -> None:
        self._transport, self._sent_at = transport, -COVER_PERIOD
        self._publisher = transport.publisher("~/robot_markers", MARKER_ARRAY, 1)

    @property
    def wanted(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def publish(self, state: ArmState, scale: float) -> None:
        if (now := self._transport.steady()) - self._sent_at < COVER_PERIOD or not self.wanted:
            return
        self._sent_at, factory = now, self._transport.factory
        make, sizes = factory.make, (2 * state.cover.radii).tolist()
        marker = partial(
            make,
            "visualization_msgs/msg/Marker",
            header=factory.header(state.stamp_ns, state.frame),
            type=SPHERE,
            lifetime=make("builtin_interfaces/msg/Duration", nanosec=LIFETIME_NS),
            color=make("std_msgs/msg/ColorRGBA", r=1 - scale, g=scale, a=0.35),
        )
        markers = [
            marker(
                ns=state.cover.links[index],
                id=index,
                pose=make("geometry_msgs/msg/Pose", position=factory.point(*centre)),
                scale=make("geometry_msgs/msg/Vector3", x=size, y=size, z=size),
            )
            for index, (centre, size) in enumerate(zip(state.centres.tolist(), sizes, strict=True))
        ]
        self._publisher.publish(make(MARKER_ARRAY, markers=markers))


def _drawing(
    skeleton: Skeleton, now: Floats, future: Floats
) -> Iterator[tuple[str, int, Floats, float]]:
    lines = skeleton.edges.ravel()
    yield "now", LINE_LIST, now[lines], 1.0
    yield "in_1_s", LINE_LIST, future[-1, lines], 0.55
    yield "path", LINE_STRIP, skeleton.pelvis @ [now, *future[PATH_STEPS]], 0.55
