"""Prints each collision object, until one is removed. Needs the generated message types."""

import json
import sys

import rclpy
from moveit_msgs.msg import CollisionObject


def show(message):
    pairs = zip(message.primitives, message.primitive_poses, strict=True)
    spheres = [
        [round(v, 3) for v in (at.position.x, at.position.y, at.position.z, *s.dimensions)]
        for s, at in pairs
        if s.type == 2
    ]
    print(json.dumps({"id": message.id, "operation": message.operation[0], "spheres": spheres}))
    if message.operation == message.REMOVE:
        sys.exit()


rclpy.init()
node = rclpy.create_node("planning_scene")
node.create_subscription(CollisionObject, "pose_forecast/collision_objects", show, 10)
rclpy.spin(node)
