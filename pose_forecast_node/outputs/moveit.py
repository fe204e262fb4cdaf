"""People's swept volumes for MoveIt 2."""

import math
from functools import partial

from pose_forecast_node.messages.common import Message
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.outputs.transport import Transport

COLLISION_OBJECT = "moveit_msgs/msg/CollisionObject"
GET_SCENE, OBJECT_NAMES = "moveit_msgs/srv/GetPlanningScene", 8
CLEAN_PERIOD = 5.0  # seconds
ADD, REMOVE, SPHERE = b"\0", b"\1", 2
MOVEIT_PERIOD_NS = 95_000_000  # every update makes MoveIt check its plans again


class MoveItObjects:
    """An object of spheres per person. While we are blind the last stay: MoveIt expires nothing."""

    def __init__(self, transport: Transport) -> None:
        self._factory, self._make = transport.factory, transport.factory.make
        self._steady = transport.steady
        self._prefix = f"{transport.name}/person_".strip("/").replace("/", "_")
        self._publisher = transport.publisher("~/collision_objects", COLLISION_OBJECT, 256)
        self._added: set[int] = set()
        self._sent_ns = 0
        self._scene = transport.client("get_planning_scene", GET_SCENE)
        self._asked_at = -math.inf

    def publish(self, space: OccupiedSpace) -> None:
        if not self._publisher.get_subscription_count():
            return
        scene, ids = space.result.scene, space.result.person_ids.tolist()
        kept = set(ids) | (self._added if space.unknown else set())
        if kept == self._added and 0 <= scene.stamp_ns - self._sent_ns < MOVEIT_PERIOD_NS:
            return
        header = self._factory.header(scene.stamp_ns, scene.frame_id)
        upright = self._make("geometry_msgs/msg/Quaternion", w=1.0)
        pose = partial(self._factory.type_of("geometry_msgs/msg/Pose"), orientation=upright)
        for index, person in enumerate(ids):
            centres, radii = (part.tolist() for part in space.volume.spheres(index))
            shapes = [
                self._make("shape_msgs/msg/SolidPrimitive", type=SPHERE, dimensions=[radius])
                for radius in radii
            ]
            poses = [pose(position=self._factory.point(*centre)) for centre in centres]
            self._send(header, person, ADD, primitives=shapes, primitive_poses=poses)
        for person in self._added - kept:  # after the adds, so the scene is never too empty
            self._send(header, person, REMOVE)
        self._added, self._sent_ns = kept, scene.stamp_ns
        if not space.unknown and self._steady() - self._asked_at > CLEAN_PERIOD:
            self._ask_for_names()

    def _ask_for_names(self) -> None:
        """Only MoveIt knows which people an earlier run of this node has left in its scene."""
        if self._scene.ready():
            names = self._make("moveit_msgs/msg/PlanningSceneComponents", components=OBJECT_NAMES)
            self._scene.call({"components": names}, self._on_names)
            self._asked_at = self._steady()

    def _on_names(self, response: Message) -> None:
        for item in response.scene.world.collision_objects:
            number = item.id.removeprefix(self._prefix)
            if number != item.id and number.isdecimal() and int(number) not in self._added:
                self._added.add(int(number))  # so that the next update removes it

    def _send(self, header: Message, person: int, operation: bytes, **shapes: object) -> None:
        name = f"{self._prefix}{person}"
        self._publisher.publish(
            self._make(COLLISION_OBJECT, header=header, id=name, operation=operation, **shapes)
        )
