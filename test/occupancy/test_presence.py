"""The robot is never told "clear" by mistake, and still gets work done."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node.errors import InputError
from pose_forecast_node.skeleton.geometry import norm
from support import messages as m
from support.cell import TOOL, Cell, person
from support.replay import replayed
from support.streams import stamp

OK, WARN, ERROR = range(3)
NEAR, FAR = person(0.35), person(5)
BLANK = NEAR * np.nan


def walk(cell, start, end, speed=1.2, beside=(), label=None):
    steps = round(25 * norm(np.subtract(end, start)) / speed)
    labels = (label, *[None] * len(beside))
    return [cell.see(person(*at), *beside, labels=labels) for at in np.linspace(start, end, steps)]


def test_someone_hidden_beside_the_arm_holds_it_until_an_operator_says_so(forecaster):
    cell = Cell(forecaster, "markers")
    cell.watch(1, NEAR, labels=(7,))
    assert not any(cell.watch(3, fps=5))
    early = cell.forecast
    assert not any(cell.watch(30, fps=3))
    held = cell.forecast
    assert held.person_ids.tolist() == [7]
    assert held.unseen_for[0] == pytest.approx(32.7, abs=0.1)
    assert np.allclose(held.positions, NEAR, atol=1e-3)
    assert np.array_equal(held.radii, early.radii)
    assert cell.status.level == WARN
    for words in ("Person 7", "33 s ago", "(0.4, 0.0, 0.9) in 'odom'", "~/forget_lost"):
        assert words in cell.status.message
    assert any("forget_lost" in marker.text for marker in cell.heard["markers"][-1].markers)
    assert cell.pipeline.forget_lost() == 1
    assert (cell.watch(0.7)[-1], cell.status.level) == (1, OK)


@pytest.mark.parametrize(("label", "place"), [(7, 0.35), (8, 1.1), (None, 0.6), (7, 2.0)])
def test_seen_again_they_have_their_id_and_leave_no_ghost(forecaster, label, place):
    cell = Cell(forecaster)
    cell.watch(0.4, NEAR, labels=(7,))
    cell.watch(4, fps=5)
    assert walk(cell, (place, 0), (4, 0), label=label)[-1] == 1
    assert (cell.forecast.person_ids.tolist(), cell.forecast.unseen_for.tolist()) == ([7], [0])


def test_someone_passing_by_is_no_evidence(forecaster):
    cell = Cell(forecaster)
    cell.watch(0.4, NEAR)
    assert not any(cell.watch(1) + walk(cell, (0.5, 3), (0.5, -3)) + cell.watch(12, fps=3))
    assert cell.forecast.person_ids.tolist() == [1]


def test_someone_who_walks_off_is_released_in_two_seconds_and_known_if_they_return(forecaster):
    cell = Cell(forecaster)
    walk(cell, (0.4, 0), (1.6, 0))
    assert cell.watch(2)[-1] == 1
    assert not len(cell.forecast.person_ids)
    cell.see(person(4))
    assert cell.forecast.person_ids.tolist() == [1]


def test_someone_who_vanishes_walking_at_the_robot_is_held_where_they_would_stop(forecaster):
    cell = Cell(forecaster)
    walk(cell, (3, 0), (1.5, 0), speed=1)
    assert cell.watch(12, fps=3)[-1] == 0
    assert np.allclose(cell.forecast.positions, person(1), atol=0.05)


def test_someone_who_vanishes_while_crossing_in_front_has_not_left(forecaster):
    cell = Cell(forecaster)
    walk(cell, (2, -1.5), (2, 0))
    cell.watch(4, fps=3)
    assert cell.forecast.person_ids.tolist() == [1]


def test_away_from_the_robot_the_lost_expire(forecaster):
    cell = Cell(forecaster, hold_lost=4)
    cell.watch(0.4, FAR)
    assert cell.watch(3.8, fps=5)[-1] == len(cell.forecast.person_ids) == 1
    assert cell.status.level == OK
    cell.watch(0.6, fps=5)
    assert not len(cell.forecast.person_ids)


def test_a_mobile_robot_holds_those_near_its_base_until_it_has_left(forecaster):
    cell = Cell(forecaster, robot="", hold_lost=2)
    for x, seconds, expected in ((0, 6, 1), (-5, 1.6, 1), (-5, 0.8, 0)):
        cell.link("odom", "base_link", (x, 0, 0))
        cell.watch(0.2 * (x == 0), person(0.8))
        cell.watch(seconds, fps=5)
        assert len(cell.forecast.person_ids) == expected


@pytest.mark.parametrize("phantom", [NEAR, BLANK], ids=["placed", "unplaced"])
def test_a_phantom_does_not_stop_the_cell_for_good(forecaster, phantom):
    cell = Cell(forecaster)
    assert cell.see() == 1
    assert not any(cell.watch(0.08, phantom))
    assert cell.watch(2.5)[-1] == 1


@pytest.mark.parametrize("max_hidden", [0, 0.75, 3])
def test_someone_detected_twice_a_second_is_never_nobody(forecaster, max_hidden):
    cell = Cell(forecaster, max_hidden=max_hidden)
    for frame in range(65):
        assert cell.see(*[NEAR] * (frame % 13 == 0)) == 0
        assert cell.forecast.person_ids.tolist() == [1]


@pytest.mark.parametrize("others", [(), (FAR,)], ids=["alone", "in company"])
@pytest.mark.parametrize("unreadable", [False, True])
def test_someone_who_cannot_be_placed_counts_as_present(forecaster, others, unreadable):
    cell = Cell(forecaster, "obstacles")
    assert cell.watch(1, *others)[-1] == 1
    clouds = len(cell.heard["obstacles"])
    for frame in range(30):
        if frame % 10 == 9:
            assert cell.see(*others) == 0
        elif unreadable and not others:
            assert cell.receive(InputError("It is damaged.")) == 0
        else:
            assert cell.see(*others, BLANK) == 0
    assert len(cell.heard["obstacles"]) == clouds
    assert cell.watch(1, *others, person(-5))[-1] == 1  # they are placed at last


@pytest.mark.parametrize("lag", [0, 0.025, 0.2])
@pytest.mark.parametrize("others", [(), (FAR,), (person(1.1),)], ids=["nobody", "far", "close"])
def test_a_slower_second_publisher_is_heard(forecaster, lag, others):
    cell = Cell(forecaster)
    for _ in range(30):
        cell.see(*others, takes=0)
        assert cell.see(NEAR, late=lag) == 0
        assert len(cell.forecast.person_ids) == 1 + len(others)
    assert cell.forecast.unseen_for.max() == pytest.approx(lag, abs=0.001)


def test_a_late_kinect_whose_empty_arrays_have_no_stamp_is_forecast_at_once(forecaster):
    cell = Cell(forecaster)
    for frame in range(20):
        poses = NEAR[None][: frame % 4]
        assert cell.message(m.kinect(cell.now - 150_000_000, "odom", poses)) == (frame == 0)
        assert len(cell.forecast.person_ids) == (frame > 0)
    assert cell.forecast.stamp_ns == stamp(19) - 150_000_000


@pytest.mark.parametrize(("gap", "late"), [(0, 0.6), (0.8, 0), (0, 3600), (60, 0)])
def test_one_odd_empty_frame_forgets_nobody(forecaster, gap, late):
    cell = Cell(forecaster)
    cell.watch(0.4, NEAR, labels=(7,))
    cell.wait(gap)
    for scale in (cell.see(late=late), cell.see(), cell.see(NEAR)):
        assert (scale, cell.forecast.person_ids.tolist()) == (0, [7])


@pytest.mark.parametrize("joints", [[1, 3, 5], [5], range(13)], ids=["arm", "hand", "body"])
@pytest.mark.parametrize("metre", [1000, 100, 3.281, 39.37], ids=["mm", "cm", "feet", "inches"])
def test_another_unit_gives_the_right_answer_or_none(forecaster, joints, metre):
    cell, pose = Cell(forecaster), BLANK.copy()
    cell.link("odom", "tool0", (2, 0, 1.2))
    pose[joints] = person(2.2)[joints]
    assert not any(cell.watch(0.6, pose * metre) + cell.watch(0.1))
    if metre >= 100 and len(joints) > 1:
        assert np.allclose(cell.forecast.positions[0, 0, joints], pose[joints], atol=0.02)
    else:
        assert cell.status.level > OK


def test_the_end_of_a_forecast_counts_as_a_breach(forecaster):
    cell = Cell(forecaster, input_timeout=5)
    assert cell.watch(0.6, FAR)[-1] == 1
    cell.wait(0.8)
    assert cell.scale == 0
    cell = Cell(forecaster, "time_to_breach", horizon=1)
    assert cell.watch(0.6, FAR, late=0.4, fps=20)[-1] == pytest.approx(0.25 / 0.7)
    assert cell.heard["time_to_breach"][-1].data == pytest.approx(0.55)


def test_latency_dates_a_forecast_from_its_capture(forecaster):
    def stopped_at(**values):
        cell = Cell(forecaster, **values)
        return walk(cell, (3.5, 0), (0.5, 0)).index(0), cell.now - cell.forecast.stamp_ns

    (plain, _), (sooner, age) = stopped_at(), stopped_at(latency=0.3)
    assert plain - sooner >= 0.3 * 25
    assert age == 340_000_000


def test_moveit_keeps_someone_who_loses_depth(forecaster):
    cell = Cell(forecaster, "collision_objects")
    cell.watch(0.4, FAR, person(-5), labels=(1, 2))
    before = len(cell.heard["collision_objects"])
    cell.watch(12, FAR, BLANK, labels=(1, 2), fps=3)
    assert {message.id[-1] for message in cell.heard["collision_objects"][before:]} == {"1", "2"}
    assert {message.operation for message in cell.heard["collision_objects"]} == {0}


@pytest.mark.parametrize("topic", ["/yolo/detections", "/yolo/tracking"])
def test_someone_whom_yolo_sees_only_in_2d_counts_as_present(tmp_path, topic):
    def bag():
        for frame in range(20):
            now, seen = stamp(frame), BLANK[None][: frame >= 10]
            yield topic, now, m.yolo(now, "odom", seen)
            yield "/yolo/detections_3d", now + 1, m.yolo(now, "odom", seen[:0], "odom")

    told = replayed(tmp_path, bag(), "--only", "speed_scale,forecast", robot="odom:0.1")
    assert len(told["forecast"]) == 10
    assert {s.data for time, s in told["speed_scale"].items() if time > stamp(10)} == {0}


@pytest.mark.parametrize("tracker", ["kinect", "hri"])
def test_an_empty_room_gives_full_speed_from_the_start(forecaster, tracker):
    cell, nobody = Cell(forecaster, "obstacles"), NEAR[None][:0]
    empty = m.kinect(0, "", nobody) if tracker == "kinect" else m.hri(cell.now, "", nobody)[1]
    assert (cell.message(empty), cell.status.level) == (1, OK)
    (cloud,) = cell.heard["obstacles"]
    assert (cloud.width, cloud.header.frame_id) == (0, "base_link")


def test_a_ros4hri_newcomer_with_one_frame_is_a_standing_body(forecaster):
    cell = Cell(forecaster, "obstacles")
    cell.link("odom", "body_ab0", (3, 0, 0.92), static=False)
    cell.message(m.hri(cell.now, "odom", NEAR[None])[1])
    assert np.allclose(cell.forecast.positions[0, 0], person(3), atol=0.1)
    assert (cell.forecast.radii[-1] > 0.6).all()
    assert cell.heard["obstacles"][-1].width > 0


def test_visitors_whose_frames_are_static_never_crowd_the_robot_out_of_tf(forecaster):
    cell = Cell(forecaster)
    cell.link("base_link", "camera")
    for visitor in range(700):
        cell.link("odom", "base_link", static=False)
        cell.link("camera", f"body_{visitor}", static=False)
        for joint in m.HRI_LINKS:
            cell.link(f"body_{visitor}", f"{joint}_{visitor}")
        assert cell.pipeline.transforms.ancestors(f"head_{visitor}")[-1] == "odom"
        cell.frames += 1
    assert cell.watch(0.2, NEAR, frame="camera")[-1] == 0
    assert cell.see(NEAR, frame="camera") == 0
    assert cell.forecast.frame_id == "odom"
    assert cell.pipeline.transforms.ancestors("tool0") == ["tool0", "odom"]


def test_stamps_on_another_clock_are_an_error_also_with_no_robot(forecaster):
    cell = Cell(forecaster, "obstacles", robot="")
    cell.watch(0.2, FAR, late=1.6e9)
    assert not cell.heard["obstacles"]
    assert cell.status.level == ERROR
    assert "behind the node's clock" in cell.status.message


def test_the_lost_move_with_a_change_of_frame(forecaster):
    cell = Cell(forecaster)
    cell.watch(0.2, NEAR - [1, 0, 0], frame="camera")
    cell.link("odom", "camera", (1, 0, 0))
    assert cell.watch(0.6, FAR - [1, 0, 0], frame="camera")[-1] == 0
    assert np.allclose(cell.forecast.positions[0, 0], NEAR, atol=1e-3)


@pytest.mark.parametrize("seed", [*range(60), 2338, 2399])
def test_no_mix_of_faults_frees_the_arm_while_someone_is_beside_it(forecaster, seed):
    rng = np.random.default_rng(seed)
    cell = Cell(
        forecaster,
        max_hidden=rng.choice([0, 0.3, 0.75, 2]).item(),
        hold_lost=rng.choice([0, 1, 10]).item(),
        input_timeout=rng.choice([0.5, 5]).item(),
    )
    camera, unit = np.array([0.0, -3, 1]), rng.choice([1, 1, 1000])
    cell.link("odom", "camera", camera)
    turn = Rotation.from_euler("z", rng.uniform(0, 7))
    beside = turn.apply(person(0.25)) + [0, 0, rng.uniform(-0.3, 0)]
    assert norm(beside - TOOL).min() < 0.45

    def see(*poses, labelled=True, **options):
        poses = [(pose + rng.normal(0, 0.005, pose.shape) - camera) * unit for pose in poses]
        labels = tuple(rng.permutation(len(poses)).tolist()) if labelled else ()
        return cell.see(*poses, labels=labels, frame="camera", **options)

    for step in range(rng.integers(3, 25))[::-1]:  # they walk up, and stop dead
        see(beside + turn.apply([0.04 * step, 0, 0]))
    scales, passer = [], np.array([rng.uniform(-1, 1), 4.0])
    for _ in range(8):
        fault, seen = rng.integers(9), rng.random() < 0.3
        for _ in range(rng.integers(1, 10)):
            passer[1] -= 0.1
            people = [beside] * seen + [person(*passer)] * bool(passer[1] > -3)
            if fault == 0:
                people = [np.where(rng.random((13, 1)) < 0.6, np.nan, pose) for pose in people]
            elif fault == 1:
                people.append(BLANK)
            elif fault == 2:
                scales.append(see(late=rng.choice([0.02, 0.6, 100, -100]), takes=0))
            elif fault == 3:
                scales.append(cell.receive(InputError("It is damaged."), takes=0))
            scales.append(see(*people, labelled=fault != 4))
        if fault == 5:
            cell.wait(rng.choice([0.8, 3, 20]))
            passer[1] = -9
        elif fault == 6:
            scales.append(see(person(*rng.uniform(-2, 2, 2))))  # a phantom
        elif fault == 7:
            scales += [see(takes=0.3) for _ in range(10)]
            passer[1] = -9
    assert not any(scales)
