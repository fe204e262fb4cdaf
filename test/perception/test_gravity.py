"""Gravity is the robot's to say, and a jump in TF is not motion."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node.skeleton.geometry import norm
from support.cell import Cell, person
from support.streams import run


def leaning(degrees, speed, seconds, y=0):
    pose = Rotation.from_euler("y", degrees, degrees=True).apply(person(0))
    return [pose + [3 + speed * frame / 25, y, 0] for frame in range(round(25 * seconds))]


@pytest.mark.parametrize(
    ("frame", "degrees", "speed"),
    [("odom", 25, 3), ("world", 25, 3), ("odom", 43, 0.6), ("odom", 85, 0.5), ("cell", 43, 0.6)],
    ids=["running", "running, no robot", "pushing", "crawling", "pushing, tied by TF"],
)
def test_one_persons_posture_does_not_tilt_a_robots_frame(forecaster, frame, degrees, speed):
    cell, poses = Cell(forecaster), leaning(degrees, speed, 2)
    cell.link("cell", "tool0")
    for pose in poses:
        cell.see(pose, frame=frame)
    expected = run(forecaster, np.array(poses)[:, None], up="z")[-1]
    assert np.allclose(cell.forecast.positions, expected.positions, atol=1e-4)
    assert "degrees" not in cell.status.message


def test_a_robot_that_hangs_below_its_camera_in_tf_says_which_way_is_up(forecaster):
    cell, turn = Cell(forecaster), Rotation.from_euler("y", -30, degrees=True)
    cell.link("camera_link", "base_link", turn=turn)
    cell.see(turn.apply(leaning(40, 0, 1)[0]), frame="camera_link")
    assert np.allclose(cell.pipeline.people.gravity.up, turn.apply([0, 0, 1]))


@pytest.mark.parametrize(("people", "degrees", "level"), [(5, 25, 2), (5, 5, 0), (1, 25, 0)])
def test_many_people_who_long_disagree_with_tf_are_an_error(forecaster, people, degrees, level):
    cell = Cell(forecaster, hold_lost=0)
    for visitor in range(people):
        cell.watch(60 / people, leaning(degrees, 0, 1, 3 * visitor)[0], fps=3)
    assert cell.status.level == level
    assert ("25 degrees off the robot's vertical" in cell.status.message) == bool(level)
    assert cell.pipeline.people.gravity.rotation is None


@pytest.mark.parametrize("speed", [0, 0.5])
@pytest.mark.parametrize(
    ("shift", "yaw", "frames"), [(0.2, 0, 1), (0.2, 0, 3), (0, 4, 1), (2, 0, 1)]
)
def test_a_step_in_tf_is_not_motion(forecaster, speed, shift, yaw, frames):
    cell = Cell(forecaster)
    for frame in range(45):
        share, travel = np.clip((frame - 30) / frames, 0, 1), np.array([speed * frame / 25, 0, 0])
        turn = Rotation.from_euler("z", yaw * share, degrees=True)
        cell.link("odom", "camera", turn.apply(travel) + [0, shift * share, 0], turn, static=False)
        cell.see(person(3) - travel, frame="camera")
        truth = turn.apply(person(3)) + [0, shift * share, 0]
        assert norm(cell.forecast.positions - truth).max() < 0.02
    assert cell.forecast.person_ids.tolist() == [1]


def test_a_camera_that_really_jerks_moves_nobody(forecaster):
    cell = Cell(forecaster)
    for frame in range(30):
        at = np.array([0, 0.2 * (frame > 20), 0])
        cell.link("odom", "camera", at, static=False)
        cell.see(person(3) - at, frame="camera")
        assert norm(cell.forecast.positions - person(3)).max() < 0.02


@pytest.mark.parametrize("hidden", [slice(9, 13), slice(7, 13)], ids=["legs", "hips and legs"])
@pytest.mark.parametrize("turn", [(90, 0), (-90, 0), (90, 90), (100, 30)])
def test_someone_lying_down_is_within_their_radii(forecaster, hidden, turn):
    lying = Rotation.from_euler("yx", turn, degrees=True).apply(person(0)) + [3, 0, 0.2]
    seen = lying.copy()
    seen[hidden] = np.nan
    for result in run(forecaster, [[seen]] * 20, frame="odom")[::6]:
        assert (norm(result.positions - lying) < result.radii).all()
