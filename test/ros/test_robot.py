"""The robot's topics and the examples, against the real node."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Twist, TwistStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Float32, String
from std_srvs.srv import Trigger

from pose_forecast_node.simulation import arm as ur5e
from support import messages as m
from support.streams import STANDING

EXAMPLES = Path(__file__).parents[2] / "examples"
SUPPORT = Path(__file__).parents[1] / "support"


class Room:
    """Publishes whoever is in `people`, stamped now. None: the camera has failed."""

    def __init__(self, peer):
        self.people = STANDING[None]
        self._peer, self._publisher = peer, peer.node.create_publisher(PointCloud2, "skeletons", 1)
        peer.node.create_timer(0.05, self._publish)

    def _publish(self):
        if self.people is not None:
            self._publisher.publish(
                m.serialize(
                    m.cloud(self._peer.node.get_clock().now().nanoseconds, "odom", self.people)
                )
            )


def latest(peer, kind, topic):
    heard = []
    peer.node.create_subscription(kind, topic, heard.append, 1)

    def next_where(condition=lambda _: True):
        heard.clear()
        return peer.until(lambda: [message for message in heard if condition(message)])[0]

    return next_where


@contextmanager
def running(peer, script, env=None, *arguments):
    command = [sys.executable, script, *arguments, "--ros-args", "-r", f"__ns:={peer.namespace}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_speed_scale_slows_a_robot_and_is_zero_when_blind(peer):
    peer.start(robot="odom:0.1")  # a sphere at the origin, which needs no TF
    scale, moved = (
        latest(peer, Float32, "pose_forecast/speed_scale"),
        latest(peer, Twist, "cmd_vel"),
    )
    wanted, command = peer.node.create_publisher(Twist, "cmd_vel_wanted", 1), Twist()
    command.linear.x = 0.5
    peer.node.create_timer(0.05, lambda: wanted.publish(command))
    assert scale().data == 0
    with running(peer, EXAMPLES / "slow_robot.py"):
        assert moved().linear.x == 0
        room = Room(peer)
        moved(lambda twist: twist.linear.x == 0.5)
        latest(peer, Float32, "pose_forecast/separation")(lambda gap: 0.3 < gap.data < 0.85)
        room.people = None
        moved(lambda twist: twist.linear.x == 0)
        room.people = STANDING[None] - [0.7, 0.4, 0]
        peer.status("Forecasting")
        assert scale().data == latest(peer, Float32, "pose_forecast/time_to_breach")().data == 0


def test_a_robot_frame_that_tf_lacks_gives_zero_and_a_reason(peer):
    peer.start(robot="tool0:0.1")
    scale, _ = latest(peer, Float32, "pose_forecast/speed_scale"), Room(peer)
    assert peer.status("does not connect 'tool0'")[0] == 2
    assert scale().data == 0


def test_the_obstacle_clouds_and_two_examples(peer):
    peer.start()
    room, obstacles = Room(peer), latest(peer, PointCloud2, "pose_forecast/obstacles")
    with (
        running(peer, EXAMPLES / "subscribe.py") as shown,
        running(peer, EXAMPLES / "meet_hand.py"),
    ):
        target = latest(peer, PointStamped, "handover_target")().point
        assert (target.x, target.y, target.z) == pytest.approx(STANDING[6], abs=1e-3)
        peer.until(
            lambda: peer.node.count_subscribers(f"{peer.namespace}/pose_forecast/forecast") == 3
        )
        peer.status(), peer.status()
        assert shown.stdout.readline().startswith("person 1: (1.06, 0.50, 1.60) within")
    points = np.frombuffer(obstacles().data, "f4").reshape(-1, 3)
    assert points.mean(0) == pytest.approx([1, 0.5, 0.3], abs=0.1)
    assert (
        latest(peer, PointCloud2, "pose_forecast/obstacles_clearing")().header.frame_id
        == "base_link"
    )
    room.people = STANDING[None][:0]
    peer.until(lambda: peer.status()[1].get("lost") == "1")
    assert obstacles().width > 0
    assert peer.call(Trigger, "forget_lost").message == "Forgot 1 lost."
    assert [field.name for field in obstacles(lambda cloud: cloud.width == 0).fields] == [
        "x",
        "y",
        "z",
    ]


def test_moveit_gets_an_object_that_is_removed_when_they_leave(peer, env):
    peer.start(env, hold_lost=1)
    room = Room(peer)
    stale = f"{peer.namespace[1:]}_pose_forecast_person_77"  # from before a restart
    with running(peer, SUPPORT / "moveit_process.py", env, stale, "table", f"x{stale}") as scene:
        lines = []  # read beside this thread, which must keep the room publishing
        reader = Thread(target=lambda: lines.extend(map(json.loads, scene.stdout)))
        reader.start()
        removals = peer.until(lambda: [line for line in lines if line["operation"] == 1])
        assert removals[0]["id"] == stale
        peer.until(lambda: lines[-1]["operation"] == 0)
        room.people = STANDING[None][:0]
        peer.until(lambda: not reader.is_alive())
        *earlier, added, removed = lines
    assert {line["id"] for line in earlier} <= {added["id"], stale}
    assert (added["operation"], removed["operation"], removed["spheres"]) == (0, 1, [])
    assert added["id"] == removed["id"] == f"{peer.namespace[1:]}_pose_forecast_person_1"
    spheres = np.array(added["spheres"])
    assert (np.linalg.norm(STANDING[:, None] - spheres[:, :3], axis=2) < spheres[:, 3]).any(1).all()


def test_a_urdf_and_joint_states_let_servo_commands_through(peer):
    peer.start(robot="urdf", servo="servo_node", fixed_frame="odom")
    room = Room(peer)
    room.people = STANDING[None] + [3, 0, 0]
    command, joints = TwistStamped(), JointState(name=ur5e.JOINTS, position=[0.5] * 6)
    command.header.frame_id, command.twist.linear.x = "odom", 0.25
    for message, topic in ((command, "pose_forecast/delta_twist_cmds"), (joints, "joint_states")):
        publisher = peer.node.create_publisher(type(message), topic, 1)
        peer.node.create_timer(0.05, partial(publisher.publish, message))
    passed = latest(peer, TwistStamped, "servo_node/delta_twist_cmds")
    assert peer.status("No URDF has come")[0] == 2
    assert passed().twist.linear.x == 0
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    description = peer.node.create_publisher(String, "robot_description", latched)
    description.publish(String(data=ur5e.urdf().replace('"world"', '"odom"')))
    assert passed(lambda twist: twist.twist.linear.x == 0.25).header.frame_id == "odom"


def test_the_drivers_are_stopped_when_the_node_hangs_or_is_killed(peer, env):
    names = {"scaled_controller": "controller", "ur_slider": "io/set_speed_slider"}
    peer.start(env, robot="odom:0.1", **names)
    room, heard = Room(peer), {}
    room.people = STANDING[None] + [3, 0, 0]
    with running(peer, SUPPORT / "driver_process.py", env) as drivers:

        def listen():
            for line in drivers.stdout:
                heard.update(json.loads(line))

        Thread(target=listen, daemon=True).start()
        full, stopped = {"factor": 1, "slider": 1}, {"factor": 0, "slider": 0.01}
        peer.until(lambda: heard.items() >= full.items())
        peer.process.send_signal(signal.SIGSTOP)
        try:
            peer.until(lambda: heard.items() >= stopped.items())
        finally:
            peer.process.send_signal(signal.SIGCONT)
        peer.until(lambda: heard.items() >= full.items())
        heard.pop("paused", None)
        peer.process.kill()
        peer.process = drivers  # what `until` needs alive
        peer.until(lambda: heard == stopped | {"paused": True})
