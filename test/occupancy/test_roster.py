"""A pipeline that follows another knows who was there."""

import numpy as np
import pytest
from msgspec import json, structs

from pose_forecast_node.errors import InputError
from pose_forecast_node.perception.tracking.roster import Roster
from support import depth_scenes as scenes
from support.cell import Cell, person
from support.depth import Room

NEAR, FAR = person(0.35), person(5)


def restarted(cell, down_for=4, change=lambda roster: roster, **settings):
    roster = json.decode(json.encode(cell.pipeline.people.roster()), type=Roster)
    after = Cell(cell.pipeline.forecaster, **settings)
    after.frames = cell.frames + 25 * down_for
    after.pipeline.people.inherit(change(roster), after.pipeline.transforms)
    return after


def seen(forecaster, *poses, labels=(), hidden_for=0, **settings):
    cell = Cell(forecaster, **settings)
    cell.watch(0.4, *poses, labels=labels)
    cell.watch(hidden_for, fps=2)
    return cell


@pytest.mark.parametrize("frame", ["odom", ""])
@pytest.mark.parametrize("hidden_for", [0, 0.5, 30])
def test_someone_hidden_holds_the_robot_through_any_restarts(forecaster, hidden_for, frame):
    cell = restarted(restarted(seen(forecaster, NEAR, labels=(7,), hidden_for=hidden_for)))
    assert not any(cell.watch(1, fps=2, frame=frame))
    cell = restarted(cell)
    assert not any(cell.watch(15, fps=2, frame=frame))
    assert (cell.forecast.person_ids.tolist(), cell.forecast.frame_id) == ([7], "odom")
    assert np.allclose(cell.forecast.positions, NEAR, atol=1e-3)
    assert cell.forecast.unseen_for[0] == pytest.approx(hidden_for + 28, abs=1)
    assert cell.pipeline.forget_lost() == 1
    assert restarted(cell).watch(0.2)[-1] == 1


def test_someone_seen_once_before_the_restart_is_no_phantom(forecaster):
    (cell := Cell(forecaster)).see(NEAR)
    assert not any(restarted(cell).watch(15, fps=2))


@pytest.mark.parametrize(("before", "after"), [(7, 7), (7, 1), (None, None), ("ab", "ab")])
@pytest.mark.parametrize("place", [0.35, 3.5])
def test_someone_who_is_still_in_view_leaves_no_ghost(forecaster, before, after, place):
    cell = seen(forecaster, NEAR, FAR + [0, 3, 0], labels=(before, None))
    ids, cell = cell.forecast.person_ids.tolist(), restarted(cell)
    cell.watch(0.4, person(place), FAR + [0, 5, 0], labels=(after, None))
    assert cell.forecast.person_ids.tolist() == ids
    assert not cell.forecast.unseen_for.any()


@pytest.mark.parametrize(
    ("hidden_for", "others", "labels", "wait", "place"),
    [
        pytest.param(3, (), (7, 7), 0, 2, id="they were already hidden"),
        pytest.param(0, (), (7, 8), 0, 3, id="the tracker has a new id"),
        pytest.param(0, (), ("ab", "cd"), 0, 3, id="or a new name"),
        pytest.param(0, (FAR,), (None, None), 0, 2, id="it may be someone else from before"),
        pytest.param(0, (), (None, None), 1.5, 3, id="they come later"),
        pytest.param(0, (), (None, None), 0, 5, id="they are too far"),
    ],
)
def test_someone_else_does_not_release_them(forecaster, hidden_for, others, labels, wait, place):
    before = (labels[0], *[None] * len(others))
    cell = restarted(seen(forecaster, NEAR, *others, labels=before, hidden_for=hidden_for))
    cell.watch(wait, fps=2)
    assert not any(cell.watch(12, person(place), labels=labels[1:], fps=2))
    assert cell.pipeline.forget_lost() == 1


def test_away_from_the_robot_they_expire_but_not_before_its_tf_can_come(forecaster):
    cell = restarted(seen(forecaster, NEAR, FAR), down_for=60, robot="", hold_lost=3)
    cell.watch(2, fps=2)
    assert len(cell.forecast.person_ids) == 2
    cell.link("odom", "base_link")
    cell.watch(2, fps=2)
    assert cell.forecast.person_ids.tolist() == [1]


def test_depth_releases_them(forecaster):
    before, room = Room(forecaster, 0), Room(forecaster, 0)
    before.watch(0.4, imagined=[person(-0.5)])
    room.frames = 60
    room.pipeline.people.inherit(before.pipeline.people.roster(), room.pipeline.transforms)
    assert scenes.present(room.see())
    assert not scenes.present(room.watch(3)[-1])


@pytest.mark.parametrize("unreadable", [False, True])
def test_someone_who_could_not_be_placed_is_still_present(forecaster, unreadable):
    others = () if unreadable else (FAR,)
    cell = seen(forecaster, *others)
    cell.receive(InputError("It is damaged.")) if unreadable else cell.see(FAR, NEAR * np.nan)
    cell = restarted(cell, hold_lost=3)
    assert not any(cell.watch(2.8, *others, fps=5))
    assert cell.watch(2, *others, fps=5)[-1] == 1


def test_they_wait_for_tf_and_move_to_the_new_frame(forecaster):
    cell = restarted(seen(forecaster, NEAR), fixed_frame="map")
    assert not any(cell.watch(15, FAR, fps=2, frame="map"))
    assert "'odom', which TF does not place in 'map'" in cell.status.message
    cell.link("map", "odom", (0, 9, 0))
    cell.watch(0.2, frame="map")
    assert np.allclose(cell.forecast.positions, NEAR + [0, 9, 0], atol=1e-3)
    cell.watch(0.2, NEAR, frame="odom")
    assert cell.forecast.unseen_for.tolist() == [0]


def test_a_first_frame_that_tf_has_not_placed_yet_loses_nobody(forecaster):
    cell = restarted(seen(forecaster, NEAR, hidden_for=2))
    cell.watch(0.2, frame="")
    assert not any(cell.watch(15, FAR, fps=2, frame="camera"))
    cell.link("odom", "camera")
    assert not any(cell.watch(15, FAR, fps=2, frame="camera"))
    assert cell.pipeline.forget_lost() == 1


@pytest.mark.parametrize("change", ["fault", "frame_id", "people"])
def test_what_cannot_be_restored_stops_the_robot_until_an_operator_says_so(forecaster, change):
    cell = seen(forecaster, NEAR)
    (entry,) = cell.pipeline.people.roster().people
    value = [structs.replace(entry, sure_pose=entry.sure_pose[1:])] if change == "people" else "x"
    cell = restarted(restarted(cell, change=lambda old: structs.replace(old, **{change: value})))
    assert not any(cell.watch(15, fps=2))
    assert not cell.heard["forecast"]
    assert "~/forget_lost" in cell.status.message
    cell.pipeline.forget_lost()
    assert cell.watch(1.2, FAR, fps=10)[-1] == 1
    assert cell.forecast.unseen_for.tolist() == [0]


def test_the_roster_changes_only_with_the_people(forecaster):
    cell = seen(forecaster, NEAR, hidden_for=2)
    before = cell.pipeline.people.roster()
    cell.watch(1, fps=5)
    assert cell.pipeline.people.roster().same_people(before)
    cell.see(FAR)
    assert not cell.pipeline.people.roster().same_people(before)
