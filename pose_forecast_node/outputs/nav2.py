"""People on the robot's floor, for Nav2 and for the velocity gate."""

from contextlib import suppress
from functools import partial

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import footprints
from pose_forecast_node.messages.cloud import CLOUD, write_points
from pose_forecast_node.messages.common import frame_name
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.outputs.transport import Transport
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.robot.footprint import HEIGHT, FloorProjector
from pose_forecast_node.robot.view import Cameras

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"


class Nav2Obstacles:
    """`~/footprints`, `~/obstacles` and `~/obstacles_clearing`: clouds in metres."""

    def __init__(self, transport: Transport, pipeline: Pipeline) -> None:
        self._factory, self._pipeline = transport.factory, pipeline
        self._footprints = transport.publisher("~/footprints", CLOUD, 1)
        self._obstacles = transport.publisher("~/obstacles", CLOUD, 1)
        self._clearing = transport.publisher("~/obstacles_clearing", CLOUD, 10)
        self._projector = FloorProjector(pipeline.forecaster.skeleton)
        self._cameras = Cameras(pipeline.transforms)
        for topic in pipeline.settings.camera_info_topic.replace(",", " ").split():
            transport.subscribe(topic, CAMERA_INFO, partial(self._cameras.add_info, topic))

    def publish(self, space: OccupiedSpace) -> None:
        result, settings, factory = space.result, self._pipeline.settings, self._factory
        scene, publishers = result.scene, (self._footprints, self._obstacles, self._clearing)
        gating, marking, clearing = (p.get_subscription_count() for p in publishers)
        # A cloud that leaves someone out, or has no frame, would be taken for a clear floor.
        if space.unknown or (len(result.person_ids) and not scene.frame_id):
            return
        if not (gating or marking or clearing):
            return
        base, stamp_ns = self._base(scene), scene.stamp_ns
        wanted = clearing or result.unseen_for.any()
        views = self._cameras.views(scene, settings) if wanted else []
        discs = self._projector.project(result, base, views)
        if gating:
            zones = discs.footprints(settings.protective_distance)
            self._footprints.publish(footprints.encode(factory, zones))
        if marking:
            floor = discs.swept(space.age + min(space.horizon, space.known_for))
            frame = scene.frame_id or settings.base_frame
            self._obstacles.publish(write_points(factory, stamp_ns, frame, floor))
        if clearing:
            # A costmap traces its rays from the origin of the cloud's frame: here, the camera.
            people = space.skeleton.pelvis @ result.present[~result.lost]
            rays = [
                (v.frame_id, v.cleared(base, people, HEIGHT)) for v in views if base is not None
            ]
            for frame, ends in rays or [(settings.base_frame, np.empty((0, 3)))]:
                self._clearing.publish(write_points(factory, stamp_ns, frame, ends))

    def _base(self, scene: Scene) -> Floats | None:
        base_frame = frame_name(self._pipeline.settings.base_frame)
        with suppress(InputError):
            return self._pipeline.transforms.lookup(scene.frame_id, base_frame, scene.stamp_ns)
        return None
