"""The arm's inputs and outputs, through `replay` and `evaluate`, with the shipped model."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node.outputs.drivers import SpeedSlider
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY, make_message
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation import arm as ur5e
from support import messages as m
from support.cell import Cell, person
from support.replay import replayed
from support.streams import stamp


def beside(pose, seconds):
    noise = np.random.default_rng(0).normal(0, 0.004, (25 * seconds, 1, 13, 3))
    return [
        ("/skeletons", stamp(i), m.cloud(stamp(i), "odom", pose + n)) for i, n in enumerate(noise)
    ]


def tool(start, velocity, seconds):
    for index in range(50 * seconds):
        now, at = stamp(index, 50), np.add(start, np.multiply(velocity, index / 50))
        yield "/tf", now, m.tf(now, ("odom", "tool0", at, Rotation.identity()))


def values(topics, name="speed_scale"):
    return np.array([message.data for message in topics[name].values()])


@pytest.mark.parametrize(
    ("start", "velocity", "low", "high"),
    [
        ((0.9, -0.45, 1.2), (0, 0.3, 0), 0.7, 1),
        ((0.6, 0, 1.2), (0.2, 0, 0), 0.7, 1),
        ((0.6, 0, 1.2), (0, 0, 0), 0.1, 0.7),
        ((0.6, 0, 1.2), (-0.2, 0, 0), 0, 0.1),
    ],
    ids=["sideways", "retreating", "standing", "approaching"],
)
def test_by_tf_alone(tmp_path, start, velocity, low, high):
    bag = [*beside(person(0), 3), *tool(start, velocity, 3)]
    assert (
        low
        <= values(replayed(tmp_path, bag, "--only", "speed_scale", robot="tool0:0.1")).mean()
        <= high
    )


def test_one_bad_frame_causes_no_stutter(forecaster):
    cell, spiked = Cell(forecaster), person(1.2)
    spiked[6] = [0.1, 0, 1.2]
    cell.watch(1.2, person(1.2))
    for bad in ((), (spiked,), (person(1.1),)):
        assert min([cell.see(*bad), *cell.watch(1, person(1.2))]) > 0


def working(seconds, planned=True):
    """An arm that backs away from someone inside the protective distance."""
    arm = ur5e.SimulatedArm(0, 0, progress=1.6)
    urdf = ur5e.urdf((0, 0, 0.75)).replace('"world"', '"odom"')
    yield "/robot_description", stamp(-1), make_message("std_msgs/msg/String", data=urdf)
    if planned:
        yield "/arm/joint_trajectory", stamp(-1), arm.message(BAG_FACTORY, 3)
    for index in range(25 * seconds):
        fields = {"header": m.header(stamp(index), ""), "name": ur5e.JOINTS, "position": arm.joints}
        yield (
            "/joint_states",
            stamp(index) - 1,
            make_message("sensor_msgs/msg/JointState", **fields),
        )
    yield from beside(person(0.45, -0.78), seconds)


def test_replay_hears_the_urdf_the_joints_and_the_trajectory_and_shows_the_cover(tmp_path):
    only = "--only", "speed_scale,separation,robot_markers,speed_scaling_input"
    told = replayed(tmp_path, working(2), *only, robot="urdf", scaled_controller="arm")
    assert values(told, "separation").max() < 0.2
    assert values(told)[-1] > 0.2
    factors = [message.factor for message in told["speed_scaling_input"].values()]
    assert factors == pytest.approx(values(told))
    markers = list(told["robot_markers"].values())[-1].markers
    assert {marker.ns for marker in markers} >= {"base_link", "forearm_link", "wrist_3_link"}
    assert not values(
        replayed(tmp_path, working(2, False), *only[:1], "speed_scale", robot="urdf")
    )[-20:].any()


def test_servo_commands_go_on_scaled_and_a_handover_is_heard(tmp_path):
    def commands():
        for index in range(50):
            header = m.header(now := stamp(index) + 9, "odom")
            twist = make_message("geometry_msgs/msg/Twist", linear=m.point((0.5, 0, 0), "Vector3"))
            yield (
                "/pose_forecast/delta_twist_cmds",
                now,
                make_message("geometry_msgs/msg/TwistStamped", header=header, twist=twist),
            )
        jog = {"joint_names": ["a"], "velocities": [2.0], "displacements": [9.0]}
        yield (
            "/pose_forecast/delta_joint_cmds",
            now + 1,
            make_message("control_msgs/msg/JointJog", **jog),
        )
        jog["velocities"] = [np.nan]
        yield (
            "/pose_forecast/delta_joint_cmds",
            now + 2,
            make_message("control_msgs/msg/JointJog", **jog),
        )
        yield "/pose_forecast/handover", stamp(35), make_message("std_msgs/msg/Int64", data=1)

    bag = [*beside(person(0), 2), *tool((0.8, 0, 1.2), (0, 0, 0), 2), *commands()]
    only = "--only", "delta_twist_cmds,delta_joint_cmds"
    told = replayed(tmp_path, bag, *only, robot="tool0:0.1", servo="servo", handover_links="tool0")
    speeds = [message.twist.linear.x for message in told["delta_twist_cmds"].values()]
    assert (speeds[34], speeds[-1]) == pytest.approx((0.5, 0.25))
    (jog,) = told["delta_joint_cmds"].values()
    assert (jog.velocities.tolist(), jog.displacements.tolist()) == (pytest.approx([1.0]), [])


def test_the_slider_gets_one_call_at_a_time_and_a_long_stop_pauses_the_arm():
    calls, clock = {"slider": [], "pause": []}, SimpleNamespace(now=0.0)

    def client(name, _):
        return SimpleNamespace(ready=lambda: True, call=lambda *call: not calls[name].append(call))

    settings = Settings(robot="a:1", ur_slider="slider", ur_pause="pause")
    slider = SpeedSlider(SimpleNamespace(client=client, steady=lambda: clock.now), settings)
    for scale in (0.999, 0.5, 0.0):
        slider.send(scale, settings)
    calls["slider"][0][1](SimpleNamespace(success=False))
    assert [fields["speed_slider_fraction"] for fields, _ in calls["slider"]] == [0.99, 0.01]
    assert "refused" in slider.problem
    for clock.now, pauses in ((9, 0), (11, 1), (12, 1)):
        slider.send(0.0, settings)
        assert len(calls["pause"]) == pauses


def test_evaluate_says_what_it_would_have_meant(tmp_path, command):
    messages = [*beside(person(0), 3), *tool((0.9, -0.45, 1.2), (0, 0.3, 0), 3)]
    bag = m.write_bag(tmp_path / "bag", sorted(messages, key=lambda message: message[1]))
    report = "--report", tmp_path / "r.html"
    robot = json.loads(command("evaluate", bag, "--robot", "tool0:0.1", "--json", *report)[1])[
        "robot"
    ]
    assert robot["forecast"]["production"] > 0.7 > robot["rule"]["production"] > 0
    assert robot["forecast"]["stops"] == 0
    assert robot["forecast"]["closest_m"] == pytest.approx(0.66, abs=0.03)
    assert f"{robot['rule']['production']:.1%}" in report[1].read_text()
    status, _, error = command("evaluate", bag, "--robot", "tool1:0.1")
    assert (status, "does not connect 'tool1'" in error) == (1, True)
