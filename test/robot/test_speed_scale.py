"""The speed scale in closed loop, beside people whose forecast is exact."""

from collections import deque
from dataclasses import replace

import numpy as np
import pytest

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.occupancy.occupancy import OccupiedSpace
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.robot.command import JointCommand, TwistCommand
from pose_forecast_node.robot.model import Robot
from pose_forecast_node.robot.ramp import Ramp
from pose_forecast_node.robot.separation import SeparationMonitor
from pose_forecast_node.robot.stopping import Stops
from pose_forecast_node.robot.trajectory import Trajectory
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation import arm as ur5e
from pose_forecast_node.skeleton.body import BODY_13
from support.cell import person
from support.streams import run

HEAD = person(0)[0]
SLIDE = (
    '<robot name="slide"><link name="world"/><link name="tool"><collision><geometry>'
    '<sphere radius="0.098"/></geometry></collision></link><joint name="x" type="prismatic">'
    '<parent link="world"/><child link="tool"/><origin xyz="0.34 0 1.6"/></joint></robot>'
)


@pytest.fixture(scope="module")
def standing(forecaster):
    """People who stand still, with radii that grow by 0.25 m/s."""

    def space(*poses):
        result = run(forecaster, [poses] * 12)[-1]
        radii = np.zeros((25, len(poses), 13)) + 0.01 * np.arange(1, 26)[:, None, None]
        exact = replace(result, positions=np.tile(result.present, (25, 1, 1, 1)), radii=radii)
        return OccupiedSpace(exact, BODY_13, 0.6, 0.0, "")

    return space


class Slide:
    """A tool that moves along x, `gap` from the head of someone at the origin. It obeys late."""

    def __init__(self, space, gap, robot="tool:0.1", **values):
        settings = Settings(robot=robot, **values)
        self.monitor = SeparationMonitor(settings, Robot(settings, TfBuffer()))
        if robot == "urdf":
            self.monitor.robot.describe(SLIDE)
        self.space, self.gap, self.least, self.now = space, gap, gap, 0
        self.speed, self._scales = 0.0, deque([0.0] * 2)

    def run(self, seconds, velocity, command=None, noise=None):
        scales, robot = [], self.monitor.robot
        for _ in range(round(25 * seconds)):
            self.now += 40_000_000
            at = HEAD + [0.28 + self.gap, 0, 0] + (noise.normal(0, 0.002, 3) if noise else 0)
            link = StampedTransform("world", "tool", self.now, (*at, 0, 0, 0, 1))
            robot.transforms.add(link, static=False)
            self.monitor.command = command and command._replace(stamp_ns=self.now)
            scales.append(self.monitor.speed_scale(self.space, self.now))
            self._scales.append(scales[-1])
            self.speed += np.clip(velocity * self._scales.popleft() - self.speed, -0.133, 0.133)
            self.gap += 0.04 * self.speed
            self.least = min(self.least, self.gap)
        return np.array(scales)

    def plan(self, seconds, *gaps):
        times = np.linspace(0, seconds, len(gaps) + 1)[1:]
        self.monitor.trajectory = Trajectory(["x"], times, np.c_[list(gaps)], None, self.now)


@pytest.mark.parametrize(("speed", "wait"), [(0.1, 3), (0.3, 20), (1.0, 5)])
def test_by_tf_a_stopped_arm_never_creeps_in_and_can_back_off(standing, speed, wait):
    slide = Slide(standing(person(0)), 0.8)
    slide.run(0.8 / speed + 2, -speed)
    assert slide.gap < 0.33
    assert slide.run(wait, -speed).max() <= 0.02
    assert slide.least > 0.2
    assert slide.run(wait / 4 + 4, speed)[-1] == 1


def test_by_tf_an_arm_that_is_held_for_a_minute_stays_outside(standing):
    slide = Slide(standing(person(0)), 0.5)
    slide.run(60, -1.0)
    assert slide.least > 0.2


def test_by_tf_the_arm_goes_on_when_the_way_is_free(standing):
    slide = Slide(standing(person(0)), 0.5)
    assert slide.run(3, -0.5)[-1] <= 0.02
    slide.space = standing(person(-3))
    assert slide.run(0.7, -0.5)[-1] == 1


def test_noise_in_tf_is_not_taken_for_a_retreat(standing):
    assert not Slide(standing(person(0)), 0.1).run(10, 0, noise=np.random.default_rng(0)).any()


def test_along_a_trajectory_the_arm_stops_at_the_distance_and_leaves_at_full_speed(standing):
    slide = Slide(standing(person(0)), 1.0, "urdf")
    slide.plan(1, 0.0)
    assert slide.run(0.3, -1).min() == 1
    slide.run(4, -1)
    assert 0.2 < slide.least < 0.23
    slide.plan(2, slide.gap + 1)
    assert slide.run(0.7, 0.5)[-1] == 1


def test_a_trajectory_that_turns_back_in_time_is_not_slowed(standing):
    slide = Slide(standing(person(0)), 0.8, "urdf")
    slide.plan(1, 0.3, 0.8)
    assert slide.run(0.7, -1).min() == 1


def test_the_end_of_a_pause_cannot_be_seen_so_what_follows_it_counts(standing):
    slide = Slide(standing(person(0)), 0.15, "urdf")
    slide.plan(4, 0.15, 0.0)
    assert not slide.run(1, 0).any()


def test_a_trajectory_that_is_not_being_executed_is_not_trusted(standing):
    slide = Slide(standing(person(0)), 0.15, "urdf")
    slide.plan(2, 1.0)
    scales = slide.run(3, 0)
    assert (scales[0], scales[-1]) == (1, 0)
    slide = Slide(standing(person(0)), 0.6, "urdf")
    slide.plan(2, 2.0)
    slide.run(3, -0.5)
    assert slide.least > 0.2
    slide = Slide(standing(person(0)), 0.15, "urdf")
    slide.plan(0.1, 0.2)  # one of a stream
    assert not slide.run(0.2, 0).any()


@pytest.mark.parametrize(
    ("robot", "command"),
    [
        ("tool:0.1", lambda v: TwistCommand(0, "world", np.array([[v, 0, 0], [0, 0, 0]]))),
        ("urdf", lambda v: JointCommand(0, {"x": v})),
    ],
    ids=["twist", "jog"],
)
def test_a_command_takes_the_arm_away_from_inside_the_distance_and_never_nearer(
    standing, robot, command
):
    slide = Slide(standing(person(0)), 0.12, robot)
    assert not slide.run(1, -0.4, command(-0.4)).any()
    assert slide.run(1, 0.4, command(0.4))[-1] == 1
    slide.least = slide.gap
    slide.run(3, -0.4, command(-0.4))
    assert 0.2 < slide.least < 0.26


def test_a_twist_moves_the_tool_of_a_urdf_as_asked():
    robot = Robot(settings := Settings(robot="urdf", tool="wrist_3_link:0"), TfBuffer())
    robot.describe(ur5e.urdf(heading=1))
    robot.hear_joints(zip(ur5e.JOINTS, ur5e.SimulatedArm(0, 0).joints, strict=True), 0)
    stops = Stops.of(settings, 0)
    twist = np.array([[0.1, -0.05, 0.02], [0, 0, 0.3]])
    path = TwistCommand(0, "world", twist).path(robot, robot.state("world", 0), stops)
    moved = path.centres[:, -1] - path.centres[0, -1]
    assert np.allclose(moved, np.outer(stops.progress, twist[0]), atol=0.002)
    assert not path.steps[:, 0].any()


def test_nobody_can_say_which_way_is_away_from_inside_someones_radius(standing):
    slide = Slide(standing(person(0)), -0.05, "urdf")
    slide.plan(2, 1.0)
    assert not slide.run(0.5, 0.5).any()


def test_a_longer_delay_or_braking_stops_the_arm_sooner(standing):
    def first(**values):
        return Slide(standing(person(0)), 0.45, **values).run(0.04, 0)[0]

    assert (
        0 < first(reaction_time=0.3) < first(stopping_time=0.55) < first() < first(robot_speed=0.5)
    )


@pytest.fixture
def offering(standing):
    """Person 1 holds a hand out in front of their head. Person 2 is far off."""
    pose = person(0)
    pose[[4, 6]] = HEAD + np.array([[0.22, 0, -0.05], [0.5, 0, 0]])
    return standing(pose, person(-4))


def test_a_handover_reaches_the_hand_slowly_and_spares_the_head(offering):
    slide = Slide(offering, 1.0, "urdf", handover_links="tool", handover_time=20)
    slide.plan(1, 0.0)
    slide.monitor.handover.request(2, slide.now, slide.monitor.settings)
    slide.run(3, -1)
    assert slide.least > 0.7
    slide.monitor.handover.request(1, slide.now, slide.monitor.settings)
    assert slide.run(4, -1).max() == pytest.approx(0.24, abs=0.015)
    assert 0.2 < slide.least < 0.4  # the hand is at 0.5


def test_a_handover_ends_in_time_however_often_it_is_asked_for(offering):
    slide = Slide(offering, 0.55, handover_links="tool", handover_time=2)
    ask, scales = slide.monitor.handover.request, []
    for _ in range(10):
        ask(1, slide.now, slide.monitor.settings)
        scales.append(slide.run(0.48, 0)[-1] > 0)
    assert scales == [True] * 4 + [False] * 6
    for person_id in (-1, 1):
        ask(person_id, slide.now, slide.monitor.settings)
    assert slide.run(0.48, 0)[-1] > 0
    slide.monitor.settings = Settings(robot="tool:0.1", handover_links="gripper")
    with pytest.raises(InputError, match="no sphere is on 'gripper'"):
        slide.run(0.04, 0)


def test_the_scale_falls_at_once_rises_in_half_a_second_and_does_not_flicker():
    ramp = Ramp()
    scales = [
        ramp.toward(t, i * 50_000_000) for i, t in enumerate([1, 0.4, 0, 1, 0, 1, 0] + [1] * 13)
    ]
    assert scales == pytest.approx([1, 0.4] + [0] * 7 + [*np.arange(1, 11) / 10, 1])
    assert Ramp().toward(1, 0) == 1
    ramp.toward(0.1, 10**9)
    assert ramp.toward(1, 99 * 10**9) < 0.31  # a stall is not a rise


def test_a_whole_arm_works_beside_someone_and_stops_short_of_someone_in_its_way(standing):
    def work(pose):
        space, settings = standing(pose), Settings(robot="urdf")
        robot, arm = Robot(settings, TfBuffer()), ur5e.SimulatedArm(0.08, 0.3)
        robot.describe(ur5e.urdf((0, 0, 0.75)))
        monitor, body = SeparationMonitor(settings, robot), Volume.of(space.result, BODY_13, 0)
        monitor.trajectory, gaps = arm.trajectory(7, 0), []
        for now in range(0, 6 * 10**9, 40_000_000):
            robot.hear_joints(zip(ur5e.JOINTS, arm.joints, strict=True), now)
            arm.run(monitor.speed_scale(space, now), 0.04)
            gaps.append(body.clearance(*robot.locate("world", now)).min())
        return arm.progress / 6, min(gaps)

    production, gap = work(person(1.15))
    assert production > 0.9
    assert 0.2 < gap < 0.4
    production, gap = work(person(0.75, 0.3))
    assert production < 0.4
    assert 0.2 < gap < 0.26
