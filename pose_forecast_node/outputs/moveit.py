"""People's swept volumes for MoveIt 2."""

from pose_forecast_node.messages.common import Message
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.outputs.transport import Transport

COLLISION_OBJECT = "moveit_msgs/msg/CollisionObject"
ADD, REMOVE, SPHERE = b"\0", b"\1", 2
MOVEIT_PERIOD_NS = 95_000_000  # every update makes MoveIt check its plans again


class MoveItObjects:
    """An object of spheres per person. While we are blind the last stay: MoveIt expires nothing."""

    def __init__(self, transport: Transport) -> None:
        self._factory, self._make = transport.factory, transport.factory.make
        self._prefix = f"{transport.name}/person_".strip("/").replace("/", "_")
        self._publisher = transport.publisher("~/collision_objects", COLLISION_OBJECT, 256)
        self._added: set[int] = set()
        self._sent_ns = 0

    def publish(self, space: OccupiedSpace) -> None:
        if not self._publisher.get_subscription_count():
            return
        scene, ids = space.result.scene, space.result.person_ids.tolist()
        kept = set(ids) | (self._added if space.unknown else set())
        if kept == self._added and 0 <= scene.stamp_ns - self._sent_ns < MOVEIT_PERIOD_NS:
            return
        header = self._factory.header(scene.stamp_ns, scene.frame_id)
        for index, person in enumerate(ids):
            centres, radii = (part.tolist() for part in space.volume.spheres(index))
            shapes = [
                self._make("shape_msgs/msg/SolidPrimitive", type=SPHERE, dimensions=[radius])
                for radius in radii
            ]
            poses = [
                self._make("geometry_msgs/msg/Pose", position=self._factory.point(*centre))
                for centre in centres
            ]
            self._send(header, person, ADD, primitives=shapes, primitive_poses=poses)
        for person in self._added - kept:  # after the adds, so the scene is never too empty
            self._send(header, person, REMOVE)
        self._added, self._sent_ns = kept, scene.stamp_ns

    def _send(self, header: Message, person: int, operation: bytes, **shapes: object) -> None:
        name = f"{self._prefix}{person}"
        self._publisher.publish(
            self._make(COLLISION_OBJECT, header=header, id=name, operation=operation, **shapes)
        )
