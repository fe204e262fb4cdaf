"""The velocity gate's node, beside the real forecasting node."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import Twist, TwistStamped
from sensor_msgs.msg import PointCloud2

from pose_forecast_node.ros.bond import Bond
from support import messages as m
from support.cell import person

GATE = [sys.executable, str(Path(__file__).parents[2] / "scripts/pose_forecast_gate"), "--ros-args"]


class Driver:
    """Sends `speed` 20 times a second, unless that is None."""

    def __init__(self, peer, kind):
        self.speed, self.heard, self._peer, self._kind = 0.5, [], peer, kind
        self._publisher = peer.node.create_publisher(kind, "cmd_vel", 1)
        peer.node.create_subscription(kind, "cmd_vel_gated", self.heard.append, 10)
        peer.node.create_timer(0.05, self._publish)

    def _publish(self):
        if self.speed is not None:
            twist = getattr(message := self._kind(), "twist", message)
            twist.linear.x, twist.angular.z = self.speed, 0.1
            if self._kind is TwistStamped:
                message.header.frame_id = "base"
            self._publisher.publish(message)

    def gets(self, x, turn):
        self.heard.clear()
        twists = lambda: (getattr(message, "twist", message) for message in self.heard)  # noqa: E731
        self._peer.until(lambda: any((t.linear.x, t.angular.z) == (x, turn) for t in twists()))


@pytest.mark.parametrize("kind", [Twist, TwistStamped])
def test_the_gate_passes_stops_lets_leave_and_is_zero_when_blind(peer, kind):
    peer.start(node=GATE, base_frame="odom", enable_stamped_cmd_vel=kind is TwistStamped)
    driver, room = Driver(peer, kind), SimpleNamespace(people=[person(5)])
    driver.gets(0, 0)
    assert peer.status("No recent footprints")[0] == 2
    peer.start()
    camera, clock = peer.node.create_publisher(PointCloud2, "skeletons", 1), peer.node.get_clock()

    def see():
        if room.people:
            camera.publish(
                m.serialize(m.cloud(clock.now().nanoseconds, "odom", np.array(room.people)))
            )

    peer.node.create_timer(0.05, see)
    driver.gets(0.5, 0.1)
    assert kind is Twist or driver.heard[-1].header.frame_id == "base"
    driver.speed = None  # a base may act on its last command for ever
    driver.gets(0, 0)
    driver.speed = 0.5
    driver.gets(0.5, 0.1)
    driver.speed = float("nan")
    peer.status("not finite")
    driver.gets(0, 0)
    driver.speed, room.people = 0.5, [person(5), person(0.6)]
    peer.until(lambda: len(peer.forecasts[-1].person_ids) == 2)
    peer.status("Checking commands")
    driver.heard.clear()
    peer.until(lambda: len(driver.heard) > 5)
    assert not any(getattr(message, "twist", message).linear.x for message in driver.heard[2:])
    driver.speed = -0.5
    driver.gets(-0.5, 0.1)
    room.people = None
    driver.gets(0, 0)


def test_a_gate_that_would_hear_itself_does_not_start():
    command = [*GATE, "-p", "cmd_vel_out_topic:=/cmd_vel"]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert process.returncode == 1
    assert "must not be cmd_vel_in_topic" in process.stderr


def test_a_bond_beats_while_active_and_says_when_it_ends():
    sent, timers = [], []
    transport = SimpleNamespace(
        name="/robot1/pose_forecast",
        factory=SimpleNamespace(make=lambda _, **fields: fields, header=lambda *_: None),
        publisher=lambda *_: SimpleNamespace(publish=sent.append),
        every=lambda _, callback: timers.append(callback),
        now_ns=int,
    )
    bond, (beat,) = Bond(transport), timers
    for active in (False, True, False, True):
        bond.set_active(active)
        beat()
    assert [(s["id"], s["active"]) for s in sent] == [("pose_forecast", a) for a in (1, 0, 1)]
    assert sent[0]["instance_id"] == sent[1]["instance_id"] != sent[2]["instance_id"]
