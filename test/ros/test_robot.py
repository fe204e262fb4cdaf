"""The robot's topics and the examples, against the real node."""

import json
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from geometry_msgs.msg import PointStamped, Twist
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float32
from std_srvs.srv import Trigger

from support import messages as m
from support.streams import STANDING

EXAMPLES = Path(__file__).parents[2] / "examples"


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
def running(peer, script, env=None):
    command = [sys.executable, script, "--ros-args", "-r", f"__ns:={peer.namespace}"]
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
    with running(peer, Path(__file__).parents[1] / "support/moveit_process.py", env) as scene:
        peer.until(
            lambda: peer.node.count_subscribers(f"{peer.namespace}/pose_forecast/collision_objects")
        )
        peer.status(), peer.status(), peer.status()
        room.people = STANDING[None][:0]
        peer.until(lambda: scene.poll() is not None)
        *_, added, removed = map(json.loads, scene.stdout)
    assert (added["operation"], removed["operation"], removed["spheres"]) == (0, 1, [])
    assert added["id"] == removed["id"] == f"{peer.namespace[1:]}_pose_forecast_person_1"
    spheres = np.array(added["spheres"])
    assert (np.linalg.norm(STANDING[:, None] - spheres[:, :3], axis=2) < spheres[:, 3]).any(1).all()
