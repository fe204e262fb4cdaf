"""What Nav2 and the gate are told of the floor."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import footprints
from pose_forecast_node.robot.footprint import FloorProjector
from pose_forecast_node.simulation.mobile import detect
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.cell import Cell, person
from support.messages import OPTICAL_TURN, seen_from
from support.streams import gliding, run

SCENE = two_people_meeting(6)
CAMERA = np.array([0, 0, 0.9])
OPTICAL = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5])


def swept(result):
    return FloorProjector(BODY_13).project(result, None, []).swept(0.6)


def robot(forecaster, **settings):
    cell = Cell(forecaster, "obstacles", "obstacles_clearing", "footprints", robot="", **settings)
    cell.link("odom", "base_link")
    cell.link("base_link", "camera", CAMERA)
    return cell


def points(cell, topic="obstacles"):
    return cell.heard[topic][-1].data.view("f4").reshape(-1, 3)


def reach(cell, x, y=0):
    return norm(points(cell)[:, :2] - [x, y]).max()


def bearings(cell):
    ends = points(cell, "obstacles_clearing")
    if "optical" in cell.heard["obstacles_clearing"][-1].header.frame_id:
        ends = OPTICAL.apply(ends)
    return np.degrees(np.arctan2(ends[:, 1], ends[:, 0])), norm(ends[:, :2])


def test_the_floor_cloud_passes_nav2s_sample_filters_where_someone_will_be(forecaster):
    floor = swept(run(forecaster, SCENE[:60], frame="odom")[-1])
    assert np.allclose(floor[:, 2], 0.3)
    for place in SCENE[59:75].reshape(-1, 3):  # a 30 cm zone on any joint holds four points
        assert (np.abs(floor[:, :2] - place[:2]) < 0.15).all(1).sum() >= 4
    assert norm(floor[:, None, :2] - SCENE[59, :, 7, :2]).min(1).max() < 2.2


def test_in_a_cameras_frame_the_floor_is_under_the_feet(forecaster):
    result = run(forecaster, seen_from(OPTICAL_TURN, gliding(0.5, (0, 0, 0))), frame="optical")[-1]
    assert np.allclose(
        (swept(result) - seen_from(OPTICAL_TURN, np.zeros(3)))
        @ OPTICAL_TURN.inv().apply([0, 0, 1]),
        0.3,
        atol=0.01,
    )


@pytest.mark.parametrize(
    ("height", "slope", "ladder"), [(-1.2, 0, 0), (0.25, 0, 0), (0, 0, 1.5), (2, 8, 0)]
)
def test_obstacles_lie_on_the_robots_floor(forecaster, height, slope, ladder):
    cell, turn = robot(forecaster), Rotation.from_euler("y", slope, degrees=True)
    cell.link("odom", "base_link", (4, 0, height), turn)
    cell.watch(0.2, person(2) - CAMERA + [0, 0, ladder], frame="camera")
    header = cell.heard["obstacles"][-1].header
    assert (header.frame_id, header.stamp) == ("odom", cell.heard["forecast"][-1].header.stamp)
    assert turn.inv().apply(points(cell) - [4, 0, height])[:, 2] == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("legs", [1, np.nan])
def test_a_still_person_is_small(forecaster, legs):
    cell, pose = robot(forecaster), person(2)
    pose[BODY_13.legs > 0] *= legs
    cell.watch(1.2, pose)
    assert 0.38 < reach(cell, 2) < 0.8


def test_someone_too_close_to_see_whole_leaves_the_way_back_free(forecaster):
    cell = robot(forecaster)
    cell.watch(1.2, *detect(person(0.6), 0), frame="camera")
    assert points(cell)[:, 0].min() > -0.2  # where the monitor's zone for reversing starts


def test_the_hidden_legs_of_someone_lying_down_are_covered(forecaster):
    cell, lying = robot(forecaster), BODY_13.rest_pose[:, ::-1] + [2, 0, 0.15]
    cell.watch(1, np.where(BODY_13.legs[:, None] > 0, np.nan, lying))
    assert norm(points(cell)[:, None, :2] - lying[:, :2]).min(0).max() < 0.08


def test_a_walkers_footprint_lies_ahead_and_counts_from_now(forecaster):
    extents = []
    for late in (0, 0.3):
        cell = robot(forecaster)
        for poses in gliding(1):
            cell.see(*poses, late=late)
        along = points(cell)[:, 0] - poses[0, 7, 0]
        extents.append(along.max())
        assert -0.6 < along.min() < -0.1
    assert extents[0] > 0.7
    assert extents[1] > extents[0] + 0.15


@pytest.mark.parametrize("tf_delay", [0, 2])
def test_someone_the_robot_turns_from_stays_put_and_small(forecaster, tf_delay):
    cell, place = robot(forecaster, field_of_view=87), person(1.2)
    turns = Rotation.from_euler("z", np.clip(np.arange(-15, 65) * 0.04, 0, 2)[:, None])
    for frame, turn in enumerate(turns):
        cell.frames -= tf_delay
        cell.link("odom", "base_link", turn=turns[max(frame - tf_delay, 0)], static=False)
        cell.frames += tf_delay
        cell.see(*detect(turn.inv().apply(place), 0), frame="camera")
        if frame > 12:
            assert norm(points(cell)[:, :2] - [1.2, 0]).min() < 0.1
            assert reach(cell, 1.2) < 1.4
    assert cell.forecast.unseen_for[0] > 1
    assert reach(cell, 1.2) < 0.8


def test_a_walker_who_vanishes_in_view_may_have_stopped_there(forecaster):
    cell = robot(forecaster)
    for poses in gliding(1, (0, 1.2, 0), (1, -2.2, 0)):
        cell.see(*poses - CAMERA, frame="camera")
    for _ in range(40):
        cell.see(frame="camera")
        assert norm(points(cell)[:, None, :2] - poses[0, :, :2]).min(0).max() < 0.1
    assert reach(cell, 2) < 1.3
    zones = footprints.decode(cell.heard["footprints"][-1])
    assert (norm(zones.centres[0, 0, :, :2] - poses[0, :, :2]) < zones.stop_radii[0, 0] - 0.2).all()


@pytest.mark.parametrize("frame", ["camera", "optical", "rgb_camera_link"])
def test_only_floor_in_view_is_cleared(forecaster, frame):
    cell = robot(forecaster, field_of_view=87, camera_range=4)
    cell.link("camera", "optical", turn=OPTICAL)
    cell.link("camera", "rgb_camera_link", turn=OPTICAL)  # a Kinect's, which is optical too
    turn = Rotation.identity() if frame == "camera" else OPTICAL
    cell.see(turn.inv().apply(person(2, 1) - CAMERA), frame=frame)
    assert cell.heard["obstacles_clearing"][-1].header.frame_id == frame
    ends = turn.apply(points(cell, "obstacles_clearing")) + CAMERA
    angles, ranges = np.degrees(np.arctan2(ends[:, 1], ends[:, 0])), norm(ends[:, :2])
    assert (angles.min(), angles.max()) == pytest.approx((-43.5, 43.5), abs=0.6)
    assert ends[:, 2] == pytest.approx(0.3, abs=1e-5)
    assert ranges[np.abs(angles - 26.5) < 5].max() < 2.3  # not behind the person
    assert 3.5 < ranges[angles < 15].min() <= ranges.max() <= 4


def test_camera_info_gives_the_view_and_a_bad_one_is_refused(forecaster):
    cell = robot(forecaster, camera_info_topic="/info")
    cell.link("camera", "optical", turn=OPTICAL)
    (take,) = [side.take for side in cell.transport.subscriptions if side.topic == "/info"]
    info = SimpleNamespace(header=SimpleNamespace(frame_id="optical"), width=640, height=480)
    with pytest.raises(InputError, match="not calibrated"):
        take(SimpleNamespace(**vars(info), k=np.zeros(9)))
    cell.see(frame="camera")
    assert bearings(cell)[0].max() == pytest.approx(35, abs=0.6)
    take(SimpleNamespace(**vars(info), k=[320, 0, 320, 0, 320, 240, 0, 0, 1]))
    cell.see(frame="camera")
    assert bearings(cell)[0].max() == pytest.approx(45, abs=0.6)
    cell.link("base_link", "camera", (0, 0, 2), Rotation.from_euler("y", 60, degrees=True))
    cell.see(frame="camera")  # looking down, it cannot see anyone's waist beyond 2.3 m
    ends = Rotation.from_euler("y", 60, degrees=True) * OPTICAL
    assert 1.5 < ends.apply(points(cell, "obstacles_clearing"))[:, 0].max() < 2.4


def test_with_no_known_view_nothing_is_cleared(forecaster):
    cell = robot(forecaster)
    cell.see(person(2), frame="odom")
    assert not len(points(cell, "obstacles_clearing"))


def test_footprints_are_silent_while_someone_cannot_be_placed(forecaster):
    cell = robot(forecaster)
    cell.see(person(3))
    cell.see(person(3), np.full((13, 3), np.nan))
    assert (len(cell.heard["forecast"]), len(cell.heard["footprints"])) == (2, 1)


def test_footprints_read_back_and_other_clouds_are_refused(forecaster):
    cell = robot(forecaster)
    cell.see()
    assert footprints.decode(cell.heard["footprints"][-1]).centres.size == 0
    for topic in ("obstacles", "forecast"):  # an empty one must not pass for a clear floor
        with pytest.raises(InputError, match="footprints_topic"):
            footprints.decode(cell.heard[topic][-1])
    cell.see(person(2), person(4))
    zones = footprints.decode(cloud := cell.heard["footprints"][-1])
    assert zones.times == pytest.approx(np.arange(26) / 25)
    assert zones.centres[0, 1] == pytest.approx(person(4) * [1, 1, 0], abs=1e-5)
    cloud.data = cloud.data.copy()
    cloud.data.view("f4")[3] = np.nan
    with pytest.raises(InputError, match="finite"):
        footprints.decode(cloud)
