"""The launch file against Nav2's own collision monitor and lifecycle manager, in real time.

Usage: collision_monitor.py COLLISION_MONITOR LIFECYCLE_MANAGER NAV2_PARAMS [WAY...]

The first two are executables, and the third is Nav2's sample file. A way is lidar, zone or gate.
This package must be built and sourced. The base, the lidar and one gliding person are simulated.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml
from geometry_msgs.msg import Point32, PolygonStamped, TransformStamped, Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import LaserScan, PointCloud2
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from pose_forecast_node.cli import nav2
from pose_forecast_node.messages.cloud import write_cloud
from pose_forecast_node.ros.environment import ROS_FACTORY, ros_context, stay_on_loopback
from pose_forecast_node.simulation import mobile
from pose_forecast_node.skeleton.body import BODY_13

NAMESPACE, STEP, COURSE = "robot1", 0.05, 3.5
BEAMS = np.radians(np.arange(-180, 180.0))


class Case(NamedTuple):
    start: complex
    velocity: complex = 0
    wanted: float = mobile.SPEED
    seconds: float = 12
    odom_z: float = 0.0
    vanish_within: float = 0.0
    lidar: bool = True
    """False: the lidar misses them, so that only our outputs can stop the base."""


CASES = {
    "crossing": Case(2.2 + 4 * np.exp(-0.75j), -np.exp(-0.75j)),
    "head-on": Case(6 + 0.6j, -1),
    "overtaking": Case(-2 + 2.1j, np.exp(-0.25j)),
    "standing 1 m beside": Case(2 + 1j),
    "reversing from 0.6 m": Case(0.6, wanted=-mobile.SPEED, seconds=3),
    "the base 0.25 m up in odom": Case(2, odom_z=0.25, lidar=False, seconds=5),
    "the base 1.5 m up in odom": Case(2, odom_z=1.5, lidar=False, seconds=5),
    "vanishing at 0.8 m": Case(2, vanish_within=0.8 + mobile.RADIUS + 0.38, lidar=False, seconds=7),
    "legs 1.5 m ahead that only the lidar sees": Case(1.5, vanish_within=99, seconds=6),
}


class World:
    """Publishes what a robot's drivers would, and moves the base by `cmd_vel`."""

    def __init__(self, context):
        self.node = node = Node("world", namespace=NAMESPACE, context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(node)
        self.tf = node.create_publisher(TFMessage, "tf", 100)
        self.scan = node.create_publisher(LaserScan, "scan", qos_profile_sensor_data)
        self.skeletons = node.create_publisher(PointCloud2, "skeletons", 1)
        self.wanted = node.create_publisher(Twist, "cmd_vel_smoothed", 1)
        self.outline = node.create_publisher(
            PolygonStamped, "/local_costmap/published_footprint", 1
        )
        node.create_subscription(Twist, "cmd_vel", self._on_command, 1)
        services = ("lifecycle_manager/is_active", "pose_forecast/forget_lost")
        self.clients = {name: node.create_client(Trigger, name) for name in services}
        self.x = self.speed = self.command = 0.0
        self.stepped_at = time.monotonic()

    def _on_command(self, twist):
        self.command = twist.linear.x

    def step(self, case=None, pose=None, tracked=False, wanted=0.0):
        """`pose` is measured from the base's present place."""
        stamp, z = self.node.get_clock().now().nanoseconds, case.odom_z if case else 0.0
        links = [
            ("odom", "base_footprint", self.x, z),
            ("base_footprint", "base_link", 0.0, 0.0),
            ("base_link", "camera", 0.0, mobile.CAMERA_HEIGHT),
        ]
        transforms = []
        for parent, child, x, z in links:
            # Dated ahead, as slow clients of TF need; a base moves 1 cm in that time.
            header = ROS_FACTORY.header(stamp + 20_000_000, parent)
            transforms.append(link := TransformStamped(header=header, child_frame_id=child))
            link.transform.translation.x, link.transform.translation.z = x, z
        self.tf.publish(TFMessage(transforms=transforms))
        header = ROS_FACTORY.header(stamp, "base_link")
        outline = PolygonStamped(header=header)
        corners = mobile.RADIUS * np.exp(2j * np.pi * np.arange(16) / 16)
        outline.polygon.points = [Point32(x=c.real, y=c.imag) for c in corners.tolist()]
        self.outline.publish(outline)
        legs = mobile.shins(pose, 0) if pose is not None and case.lidar else np.empty((0, 2))
        self.scan.publish(scan_of(legs, header))
        if tracked is not None:
            seen = mobile.detect(pose, 0) if tracked else np.empty((0, 13, 3))
            points = seen.astype("<f4").ravel().view([(axis, "<f4") for axis in "xyz"])
            cloud = write_cloud(ROS_FACTORY, stamp, "camera", points.reshape(-1, 13), dense=False)
            self.skeletons.publish(cloud)
        command = Twist()
        command.linear.x = wanted
        self.wanted.publish(command)
        while (left := self.stepped_at + STEP - time.monotonic()) > 0:
            self.executor.spin_once(left)
        self.executor.spin_once(0)
        took, self.stepped_at = time.monotonic() - self.stepped_at, time.monotonic()
        change = mobile.ACCELERATION * took
        self.speed += min(max(self.command - self.speed, -change), change)
        self.x += self.speed * took
        return took

    def rest(self, seconds, **options):
        while seconds > 0:
            seconds -= self.step(**options)

    def until(self, condition, seconds=90, **options):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            self.step(**options)

    def call(self, name):
        if not (client := self.clients[name]).service_is_ready():
            self.until(client.service_is_ready)
            self.rest(1)  # the server must find us too, or its answer is lost
        self.until((future := client.call_async(Trigger.Request())).done)
        return future.result()

    def run(self, case):
        start, elapsed, tracked, gaps = self.x, 0.0, True, np.full(2, np.inf)
        while elapsed < case.seconds + 1 and self.x - start < COURSE:
            place = case.start + case.velocity * max(elapsed - 1, 0) - (self.x - start)
            heading = np.exp(1j * np.angle(case.velocity or -1))
            ground = place + heading * (BODY_13.rest_pose @ [1, 1j, 0])
            pose = np.column_stack([ground.real, ground.imag, BODY_13.rest_pose[:, 2] + 0.92])
            tracked &= abs(place) > case.vanish_within
            gap, cosine = mobile.gap_to(pose, 0)
            gaps = np.minimum(gaps, [gap, gap if self.speed * cosine > mobile.CLOSING else np.inf])
            elapsed += self.step(case, pose, tracked, case.wanted * (elapsed > 1))
        travel = f"{self.x - start:.2f} m in {elapsed - 1:.1f} s"
        return f"{travel}; gap {gaps[0]:.2f} m, and {gaps[1]:.2f} m while closing"


def scan_of(legs, header):
    along = legs @ [np.cos(BEAMS), np.sin(BEAMS)]
    inside = mobile.SHIN**2 - (legs**2).sum(1, keepdims=True) + along**2
    hits = np.where((inside > 0) & (along > 0), along - np.sqrt(np.abs(inside)), np.inf)
    angles = {"angle_min": float(BEAMS[0]), "angle_increment": float(BEAMS[1] - BEAMS[0])}
    ranges = hits.min(0, initial=np.inf).tolist()
    return LaserScan(header=header, range_max=10.0, ranges=ranges, **angles)


def start(stack, folder, way):
    """Nav2's sample parameters, for a base of our size, with people added as the docs say."""
    params = yaml.safe_load(Path(sys.argv[3]).read_text())
    params["local_costmap"]["local_costmap"]["ros__parameters"]["robot_radius"] = mobile.RADIUS
    (own := folder / "own.yaml").write_text(yaml.safe_dump(params))
    nodes, commands, added = ["collision_monitor"], [], own
    if way != "lidar":
        added = folder / "added.yaml"
        nav2.run(Namespace(input=own, output=added, namespace=NAMESPACE, zone=way == "zone"))
        (ours := folder / "ours.yaml").write_text("/**: {ros__parameters: {field_of_view: 87.0}}")
        launch = f"nav2.launch.py nav2_params:={added} params_file:={ours} namespace:={NAMESPACE}"
        commands.append(f"ros2 launch pose_forecast_node {launch} autostart:=false backend:=cpu")
        nodes += ["pose_forecast", "pose_forecast_gate"][: 1 + (way == "gate")]
    # Nav2's launch files put the file under the namespace, and give each node that one's TF.
    monitor = {"collision_monitor": yaml.safe_load(added.read_text())["collision_monitor"]}
    (rooted := folder / "rooted.yaml").write_text(yaml.safe_dump({NAMESPACE: monitor}))
    ros = f"--ros-args -r __ns:=/{NAMESPACE} -r /tf:=tf -r /tf_static:=tf_static"
    commands.append(f"{sys.argv[1]} {ros} --params-file {rooted}")
    commands.append(f"{sys.argv[2]} {ros} -p autostart:=true -p node_names:=[{','.join(nodes)}]")
    for command in commands:
        process = subprocess.Popen(command.split(), stdout=sys.stderr, start_new_session=True)
        stack.callback(process.wait, 30)
        stack.callback(os.killpg, process.pid, signal.SIGINT)


if "ROS_DOMAIN_ID" not in os.environ:
    stay_on_loopback()
for way in sys.argv[4:] or ["lidar", "zone", "gate"]:
    with ros_context() as context, tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        start(stack, Path(folder), way)
        world = World(context)
        world.until(lambda world=world: world.call("lifecycle_manager/is_active").success)
        for name, case in CASES.items():
            world.rest(1.5)
            if way != "lidar":
                world.call("pose_forecast/forget_lost")
            print(f"{way}, {name}: {world.run(case)}", flush=True)
        if way != "lidar":
            world.until(lambda world=world: world.speed == mobile.SPEED, wanted=mobile.SPEED)
            died = time.monotonic()
            world.until(lambda world=world: world.command == 0, wanted=mobile.SPEED, tracked=None)
            print(f"{way}, the tracker dies: zero after {time.monotonic() - died:.2f} s")
        print(
            f"{way}, the manager's bonds held: {world.call('lifecycle_manager/is_active').success}"
        )
