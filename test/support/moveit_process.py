"""Prints each collision object, until person 1 is removed. Needs the generated message types.

Its arguments are the objects that are in the scene from the start.
"""

import json
import sys

import rclpy
from moveit_msgs.msg import CollisionObject
from moveit_msgs.srv import GetPlanningScene
from rclpy.utilities import remove_ros_args


def show(message):
    pairs = zip(message.primitives, message.primitive_poses, strict=True)
    spheres = [
        [round(v, 3) for v in (at.position.x, at.position.y, at.position.z, *s.dimensions)]
        for s, at in pairs
        if s.type == 2
    ]
    shown = {"id": message.id, "operation": message.operation[0], "spheres": spheres}
    print(json.dumps(shown), flush=True)
    if message.operation == message.REMOVE and message.id.endswith("person_1"):
        sys.exit()


def names(request, response):
    if request.components.components & 8:
        ids = remove_ros_args()[1:]
        response.scene.world.collision_objects = [CollisionObject(id=name) for name in ids]
    return response


rclpy.init()
node = rclpy.create_node("planning_scene")
node.create_subscription(CollisionObject, "pose_forecast/collision_objects", show, 10)
node.create_service(GetPlanningScene, "get_planning_scene", names)
rclpy.spin(node)
