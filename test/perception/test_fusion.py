"""Several cameras make one scene."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node.diagnostics.calibration import format_results
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import stamp_of
from pose_forecast_node.observation import Observation, ReceivedMessage
from pose_forecast_node.settings import Settings, parse_settings
from pose_forecast_node.simulation.cameras import SimulatedCamera, film
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.geometry import norm, resample
from support import messages as m
from support.cell import Cell, person
from support.replay import replayed
from support.streams import pipeline_with

FRONT = SimulatedCamera("a", (4, 0, 1.2), noise=0.003)
BACK = SimulatedCamera("b", (-4, 0.5, 1.2), noise=0.003, skew=0.02, delay=0.07)
MEETING = two_people_meeting(7)


def still(seconds, *poses):
    return np.tile(np.reshape(poses, (-1, 13, 3)), (round(25 * seconds), 1, 1, 1))


def seconds(stamp_ns):
    return (stamp_ns - m.START) / 1e9


def watch(forecaster, clip, cameras, change=lambda time, seen: seen, **settings):
    """`change` may alter each frame, or drop it by giving None."""
    pipeline = pipeline_with(forecaster, input_topic=",".join(c.name for c in cameras), **settings)
    for camera in cameras:
        pipeline.transforms.add(camera.transform("odom"), static=True)
    frames = ((at, change(seconds(at), seen)) for at, seen in film(clip, cameras, m.START))
    return list(filter(None, [pipeline.step(seen, at) for at, seen in frames if seen])), pipeline


def errors(result, clip):
    (truth,) = resample(np.array([seconds(result.scene.stamp_ns)]), np.arange(len(clip)) / 25, clip)
    gaps = norm(truth[:, None] - result.present)
    return truth, gaps[np.arange(len(truth)), gaps.mean(2).argmin(1)]


@pytest.mark.parametrize(
    "other", [BACK, replace(BACK, rate=5, delay=0.25), replace(BACK, skew=0.1)]
)
def test_forecasts_keep_the_fastest_cameras_pace_with_one_track_a_person(forecaster, other):
    results = watch(forecaster, MEETING[:75], [other, FRONT])[0][10:-2]
    assert np.allclose(np.diff([seconds(r.scene.stamp_ns) for r in results]), 1 / 30, atol=0.002)
    assert {tuple(result.person_ids) for result in results} == {(1, 2)}
    assert np.mean([errors(result, MEETING)[1] for result in results]) < 0.04 + other.skew / 4


def test_someone_whom_only_a_slow_late_camera_sees_is_kept(forecaster):
    def change(_, seen):
        return replace(seen, poses=seen.poses[: seen.source])

    slow = replace(BACK, rate=5, delay=0.25)
    for result in watch(forecaster, still(2, person(0)), [FRONT, slow], change)[0][20:]:
        assert result.person_ids.tolist() == [1]
        assert 0.1 < result.unseen_for[0] < 0.45
        assert norm(result.present - person(0)).max() < 0.05


def test_a_biased_camera_that_swaps_sides_moves_nobody_as_it_joins_or_is_left_alone(forecaster):
    cameras = [replace(FRONT, bias=0.1), replace(BACK, bias=0.1, swaps=True)]

    def change(time, seen):
        return seen if (time < 3 if seen.source == 0 else time > 1) else None

    results = watch(forecaster, still(6, person(0)), cameras, change)[0][12:]
    assert {tuple(result.person_ids) for result in results} == {(1,)}
    assert min(result.scene.tracks.ages[0] for result in results) > 0.36
    assert max(norm(r.present - person(0)).max() for r in results) < 0.13
    assert max(norm(r.positions[-1] - r.present).mean() for r in results) < 0.1


def test_a_walker_keeps_their_id_from_one_view_into_the_next(forecaster):
    clip = np.array([[person(x)] for x in np.linspace(2, -2, 80)])

    def change(_, seen):
        return replace(seen, poses=seen.poses[seen.poses[:, 7, 0] < 3.95])  # they do not overlap

    cameras = [replace(FRONT, bias=0.1), replace(BACK, bias=0.1)]
    results = watch(forecaster, clip, cameras, change)[0]
    assert {tuple(result.person_ids) for result in results} == {(1,)}
    assert errors(results[-1], clip)[1].max() < 0.3


def test_a_second_camera_halves_the_error_on_hidden_joints(forecaster):
    first, side = replace(FRONT, occlusion=True), SimulatedCamera("b", (0, 4, 1.2), occlusion=True)

    def hidden_error(cameras):
        scored = (errors(result, MEETING) for result in watch(forecaster, MEETING, cameras)[0])
        return np.concatenate([gaps[first.hidden(truth)] for truth, gaps in scored]).mean()

    assert hidden_error([first, side]) < hidden_error([first]) / 2


def test_two_people_who_embrace_stay_two_though_each_camera_sees_only_one(forecaster):
    gaps = np.r_[np.linspace(0.6, 0.12, 25), [0.12] * 30, np.linspace(0.12, 0.6, 25)]
    clip = np.array([[person(gap), person(gap) * [-1, -1, 1]] for gap in gaps])

    def change(time, seen):
        return replace(seen, poses=seen.poses[[seen.source]]) if 0.9 < time < 2.4 else seen

    cameras = [replace(FRONT, bias=0.05), replace(BACK, bias=0.05)]
    for result in watch(forecaster, clip, cameras, change)[0]:
        assert result.person_ids.tolist() == [1, 2]
        assert result.unseen_for.max() < 0.1
        assert result.present[0, 7, 0] > result.present[1, 7, 0]


def test_a_skeleton_that_one_camera_throws_across_the_room_leaves_no_ghost(forecaster):
    def change(time, seen):
        return (
            replace(seen, poses=seen.poses - [2, 0, 0]) if seen.source and 1 < time < 1.13 else seen
        )

    results = watch(forecaster, still(2, person(0)), [FRONT, BACK], change)[0]
    assert sum(len(result.person_ids) != 1 for result in results) <= 4
    assert results[-1].person_ids.tolist() == [1]


@pytest.mark.parametrize("degrees", [0, 8, 15])
def test_a_knocked_camera_is_named(forecaster, degrees):
    def change(time, seen):
        turn = Rotation.from_euler("z", degrees * (seen.source and time > 1), degrees=True)
        return replace(seen, poses=seen.poses @ turn.as_matrix())

    cameras = [replace(camera, rate=15) for camera in (FRONT, BACK)]
    pipeline = watch(forecaster, still(5, person(0)), cameras, change)[1]
    assert [note[:23] for note in pipeline.notes()] == ["b may have been knocked"] * bool(degrees)


def drive(cell, clip, cameras, change):
    for camera in cameras:
        cell.pipeline.transforms.add(camera.transform("odom"), static=True)
    for at, seen in film(clip, cameras, m.START):
        cell.transport.advance(at)
        if seen := change(seconds(at), seen):
            cell.loop.receive(ReceivedMessage(at, seen, "", seen.source), cell.transport.steady())
        yield seconds(at), cell.scale


def test_those_whom_only_a_dead_camera_saw_are_lost_and_hold_the_arm(forecaster):
    def change(time, seen):
        return replace(seen, poses=seen.poses[:0]) if seen.source else seen if time < 1 else None

    cell = Cell(forecaster, input_topic="a,b")
    assert not any(scale for _, scale in drive(cell, still(3, person(0.4)), [FRONT, BACK], change))
    assert cell.forecast.unseen_for[0] == pytest.approx(2, abs=0.15)
    levels = {name: part.level for name, part in cell.status.parts.items()}
    assert (cell.status.level, levels) == (2, {"source a": 2, "source b": 0})


@pytest.mark.parametrize("shown", [True, False], ids=["covered", "not known to be covered"])
def test_the_arm_runs_beside_a_dead_camera_only_where_another_surely_watches(forecaster, shown):
    def change(time, seen):
        if seen.source:
            return seen if shown else replace(seen, poses=seen.poses[:0])
        return seen if time < 2 else None

    wide = {"field_of_view": 90, "camera_range": 8}
    cell, cameras = (
        Cell(forecaster, input_topic="a,b", **wide),
        [FRONT, replace(BACK, place=(-5, 0, 1))],
    )
    scales = list(drive(cell, still(3, person(-2.5, 1.5)), cameras, change))
    assert {scale for time, scale in scales if 1.5 < time < 2} == {1}
    assert {scale for time, scale in scales if time > 2.6} == {shown}


def test_an_empty_room_is_nobody_only_while_every_camera_works(forecaster):
    def change(time, seen):
        return seen if seen.source == 0 or 1 < time < 2 else None

    cell = Cell(forecaster, input_topic="a,b")
    scales = list(drive(cell, still(3.5), [FRONT, BACK], change))
    assert not any(scale for time, scale in scales if time < 1 or time > 2.55)
    assert max(scale or 0 for _, scale in scales) == 1
    stamps = [seconds(stamp_of(cloud.header)) for cloud in cell.heard["forecast"]]
    assert 0.9 < min(stamps) < max(stamps) < 2.5


def test_a_camera_that_tf_does_not_reach_is_named(forecaster):
    pipeline = pipeline_with(forecaster, input_topic="a,b")
    pipeline.step(Observation(m.START, "one", person(0)[None]))
    with pytest.raises(InputError, match="b: TF does not connect 'two' to 'one'"):
        pipeline.step(Observation(m.START, "two", person(0)[None], source=1))


def bag_of(clip, cameras, tf=True):
    """The first as a cloud in metres, and the second as a Kinect's markers in millimetres."""
    links = [("odom", camera.name, camera.place, camera.turn) for camera in cameras]
    yield "/tf_static", m.START, m.tf(m.START, *links[: 1 + tf])
    for at, seen in film(clip, cameras, m.START):
        encode, unit = ((m.cloud, 1), (m.kinect, 1000))[seen.source]
        yield f"/{seen.frame_id}", at, encode(seen.stamp_ns, seen.frame_id, seen.poses * unit)


def test_the_commands_read_a_bag_of_two_kinds_of_tracker(tmp_path, command):
    messages = list(bag_of(MEETING[:50], [FRONT, BACK]))
    told = replayed(tmp_path, messages, "--topic", "/a, /b", "--only", "forecast,diagnostics")
    assert [cloud.height for cloud in told["forecast"].values()] == [2] * 59
    names = [entry.name for entry in list(told["diagnostics"].values())[-1].status]
    assert names == [f"pose_forecast: {part}" for part in ("forecast", "source /a", "source /b")]
    bag = m.write_bag(tmp_path / "bag", messages)
    assert "metres, millimetres" in command("doctor", bag, "--topic", "/a,/b")[1]
    assert json.loads(command("evaluate", bag, "--topic", "/a,/b", "--json")[1])["forecasts"] > 40


def test_calibrate_recovers_a_pose_and_a_clock(tmp_path, command):
    second = SimulatedCamera("b", (-2, 3.5, 2), rate=15, noise=0.015, skew=0.06, swaps=True)
    cameras = [replace(FRONT, noise=0.015, occlusion=True), second]
    bag = m.write_bag(tmp_path / "bag", bag_of(two_people_meeting(12), cameras, tf=False))
    (found,) = json.loads(command("calibrate", bag, "--topic", "/a,/b", "--json")[1])
    assert (found["frame_id"], found["child_frame_id"]) == ("odom", "b")
    assert norm(np.subtract(found["translation"], second.place)) < 0.03
    assert np.degrees((Rotation.from_quat(found["quaternion"]) * second.turn.inv()).magnitude()) < 1
    assert found["clock_offset_s"] == pytest.approx(0.06, abs=0.005)
    assert "--child-frame-id b" in format_results([found], 0)


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (still(8, person(0)), "one spot or one line"),
        (np.array([[person(x)] for x in np.linspace(-2, 2, 200)]), "one spot or one line"),
        (MEETING[:30], "at the same time in only"),
    ],
    ids=["standing", "one line", "brief"],
)
def test_calibrate_refuses_motion_that_cannot_fix_the_answer(tmp_path, command, clip, message):
    bag = m.write_bag(tmp_path / "bag", bag_of(clip, [FRONT, replace(BACK, rate=15)], tf=False))
    status, _, error = command("calibrate", bag, "--topic", "/a,/b")
    assert status == 1
    assert message in error
    assert "Walk about" in error


def test_values_for_each_topic(forecaster):
    settings = parse_settings({"input_topic": ["/a", "/b"], "latency": "0; 0.1"}, Settings())
    assert (settings.input_topics, settings.per_source("latency")) == (["/a", "/b"], ["0", "0.1"])
    for values in (
        {"latency": "soon"},
        {"latency": 300},
        {"latency": "0,1"},
        {"input_topic": "a,a"},
    ):
        with pytest.raises(InputError, match="Bad parameter"):
            parse_settings(values, Settings())
    with pytest.raises(InputError, match="2 values for 1 input topics"):
        pipeline_with(forecaster, latency="0, 0.1")
