"""People's swept space for Nav2."""

from pose_forecast_node.messages.cloud import CLOUD, write_points
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.robot.footprint import clearing_ring, swept_floor


class Nav2Obstacles:
    """`~/obstacles` and `~/obstacles_clearing`: clouds of x, y and z in metres."""

    def __init__(self, transport: Transport, pipeline: Pipeline) -> None:
        self._factory, self._base_frame = transport.factory, pipeline.settings.base_frame
        self._obstacles = transport.publisher("~/obstacles", CLOUD, 1)
        self._clearing = transport.publisher("~/obstacles_clearing", CLOUD, 1)
        self._ring = clearing_ring()

    def publish(self, space: OccupiedSpace) -> None:
        scene, factory = space.result.scene, self._factory
        # Nav2 would take a cloud that leaves someone out, or has no frame, for a clear floor.
        if space.unknown or (len(space.result.person_ids) and not scene.frame_id):
            return
        frame = scene.frame_id or self._base_frame
        if self._obstacles.get_subscription_count():
            floor = swept_floor(space.volume, scene)
            self._obstacles.publish(write_points(factory, scene.stamp_ns, frame, floor))
        if self._clearing.get_subscription_count():
            ring = write_points(factory, scene.stamp_ns, self._base_frame, self._ring)
            self._clearing.publish(ring)
