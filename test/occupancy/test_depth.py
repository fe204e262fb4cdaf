"""Depth finds people who have no skeleton, and releases the lost only on what it measures."""

from dataclasses import replace

import numpy as np
import pytest

from pose_forecast_node.camera.coarse_depth import coarse_depth
from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame
from pose_forecast_node.diagnostics.health import Health
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import depth_image, skeleton_cloud, tf
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.observation import DEPTH_FOCAL, MAX_DEPTH_SHAPE
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY
from support import depth_scenes as scenes
from support.depth import Room, body, box, walk
from support.replay import replayed

PLACE = (-0.5, 0)


def arrive(room, end=PLACE):
    room.watch(0.7)
    return [room.see(pose) for pose in walk((end[0], end[1] + 1.5), end)][-1]


@pytest.mark.parametrize("seed", range(5))
def test_someone_with_no_skeleton_is_present_however_they_come_and_stay(forecaster, seed):
    assert scenes.intruder(Room(forecaster, seed, hold_lost=0), still=2) == 0


@pytest.mark.parametrize("seed", [*range(16), 1003])
def test_someone_who_is_still_there_is_never_released(forecaster, seed):
    assert scenes.hider(Room(forecaster, seed)) == 0


@pytest.mark.parametrize("max_hidden", [0, 0.75])
def test_someone_who_recedes_within_their_own_outline_is_followed(forecaster, max_hidden):
    assert scenes.receder(Room(forecaster, 2, max_hidden=max_hidden)) == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_lost_are_released_once_they_have_gone(forecaster, seed):
    assert scenes.phantom(Room(forecaster, seed)) < 2
    assert scenes.leaver(Room(forecaster, seed)) < 2


@pytest.mark.parametrize("obstacle", ["screen", "edge", "holes", "motion", "use_depth"])
def test_an_empty_place_that_is_not_wholly_seen_releases_nobody(forecaster, obstacle):
    room = Room(forecaster, 0, use_depth=obstacle != "use_depth")
    if obstacle == "screen":
        room.furnish(box(-0.5, 0.5, 0.05, 0.6, 1))
    elif obstacle == "edge":
        room.aim(room.eye, np.arctan(70 / room.camera.focal))
    elif obstacle == "holes":
        room.camera.dull[60:75, 70:90] = 9
    elif obstacle == "motion":
        observe = room.observe
        room.observe = lambda **k: room.aim(room.eye, room.frames % 2 / 50) or observe(**k)
    assert scenes.phantom(room, patience=2) == np.inf


@pytest.mark.parametrize(
    ("scene", "seed"),
    [(scenes.worker, 3), (scenes.pair, 1), *((scenes.driving, s) for s in range(4))],
)
def test_a_load_a_partner_and_furniture_leave_no_ghost(forecaster, scene, seed):
    assert scene(Room(forecaster, seed)) == 0


@pytest.mark.parametrize(("robot", "shapes"), [("tool0:0.3", 0), ("", 1)])
def test_the_robots_own_bulk_is_not_a_person(forecaster, robot, shapes):
    room = Room(forecaster, 0, robot=robot)
    for frame in range(25):
        room.link("tool0", at := (0, max(frame - 10, 0) / 15, 1.2))
        scene = room.see(balls=[[*at, 0.3]])
    assert scenes.present(scene) == shapes


def test_a_working_arm_is_not_a_person(forecaster):
    assert scenes.empty(Room(forecaster, 0, ur5e=True)) == 0


def test_a_still_shape_outlasts_hold_lost_and_someone_who_stands_in_front(forecaster):
    room, still = Room(forecaster, 0, robot="", hold_lost=0.5), body(PLACE)
    (person,) = arrive(room).lost.ids
    for pose in [*walk((-1.7, 1.5), (-1.7, 0)), *walk((-1.7, 0), (-1.7, -1.5))]:
        passer = room.see(still, found=[pose]).tracks.window[-1, 0]
    scene = room.watch(2, still, found=[passer])[-1]
    assert (scene.lost.ids.tolist(), scene.lost.undetected_for.tolist()) == ([person], [0])


def test_a_shape_keeps_its_id_when_it_gets_a_skeleton(forecaster):
    room = Room(forecaster, 0)
    shape = arrive(room).lost
    (person,) = shape.ids
    assert shape.unseen_for[0] > room.pipeline.settings.max_hidden  # nobody may trust its hands
    scene = room.watch(0.5, found=[body(PLACE)])[-1]
    assert (scene.tracks.ids.tolist(), len(scene.lost.ids)) == ([person], 0)


def test_an_operator_is_told_of_a_shape_and_can_make_it_furniture(forecaster):
    room = Room(forecaster, 0)
    arrive(room)
    health = Health(room.pipeline)
    health.answered(0, 0, room.pipeline.step(room.observe(body(PLACE))))
    status = health.report(0, "")
    assert "is a shape with no skeleton" in status.message
    assert status.values["depth: skeletons"] == "in use"
    assert room.pipeline.forget_lost() == 1
    assert not any(map(scenes.present, room.watch(1.5, body(PLACE))))


def test_a_shape_stands_upright_in_a_camera_with_no_tf(forecaster):
    room = Room(forecaster, 0, robot="", fixed_frame="optical")
    (pose,) = arrive(room).lost.poses
    assert pose[-1, 1] - pose[0, 1] > 1.4


def test_two_cameras_make_one_person_of_a_shape(forecaster):
    left, right = (Room(forecaster, seed, input_topic="a,b") for seed in range(2))
    right.pipeline, right.optical = left.pipeline, "other"
    right.aim(right.eye + [1, -2.5, 0], 0.8)
    results = []
    for poses in [[]] * 12 + [[pose] for pose in walk((-0.5, 1), PLACE)]:
        for source, room in enumerate((left, right)):
            results.append(left.pipeline.step(replace(room.observe(*poses), source=source)))
    assert len((results[-1] or results[-2]).person_ids) == 1
    assert left.pipeline.people.depth.states() == {"a": "in use", "b": "in use"}


@pytest.mark.parametrize("delay_ns", [-1, 1, None], ids=["before", "after", "no depth"])
def test_replay_stops_the_arm_for_a_shape(forecaster, tmp_path, delay_ns):
    room = Room(forecaster, 0)
    links = [room.links[name] for name in ("optical", "tool0")]
    bag = [("/tf_static", room.now - 9, tf.encode(BAG_FACTORY, links, room.now))]
    for poses in [[]] * 15 + [[pose] for pose in walk((-0.5, 1), PLACE)]:
        seen = room.observe(*poses)
        bag.append(("/cam/skeletons", seen.stamp_ns, skeleton_cloud.encode(BAG_FACTORY, seen)))
        if delay_ns:
            image = depth_image.encode(BAG_FACTORY, seen.depth)
            bag.append(("/cam/skeletons/coarse_depth", seen.stamp_ns + delay_ns, image))
    told = replayed(tmp_path, bag, "--only", "speed_scale", robot="tool0:0.1")["speed_scale"]
    scales = [message.data for message in told.values()]
    assert (max(scales), scales[-1]) == (1, delay_ns is None)


@pytest.mark.parametrize(
    "change", [{"encoding": "32FC1"}, {"height": 0}, {"width": 5}, {"height": 4800, "width": 1}]
)
def test_another_kind_of_image_is_refused(forecaster, change):
    room = Room(forecaster, 0)
    (side,) = room.pipeline.source.sources[0].side_inputs("/skeletons", CLOUD)
    depth = room.observe().depth._replace(millimetres=np.ones((60, 80), "u2"))
    with pytest.raises(InputError, match="16UC1"):
        side.take(replace(depth_image.encode(BAG_FACTORY, depth), **change))


def test_no_depth_image_breaks_the_pipeline(forecaster):
    room, rng = Room(forecaster, 0), np.random.default_rng(0)
    for shape in [(1, 1), (2, 128), MAX_DEPTH_SHAPE]:
        for frame, top in enumerate([65536] * 9 + [1, 2, 300, 3000, 3000]):
            seen = room.observe(found=[body(PLACE)] * (frame == 0))
            noise = rng.integers(0, top, shape, "u2")
            assert room.pipeline.step(replace(seen, depth=seen.depth._replace(millimetres=noise)))


@pytest.mark.parametrize("focal", [200, 610])
def test_the_coarse_image_has_the_rays_that_it_claims(focal):
    lens = Intrinsics(
        np.array([[focal, 0, 300], [0, focal * 1.02, 250], [0, 0, 1]]), np.array([0.01, 0, 0, 0])
    )
    rays = lens.rays(np.mgrid[:480:4, :640:4][::-1].reshape(2, -1).T + 1.5).reshape(120, 160, 3)
    depth = (5 + rays @ [1, 0.5, 0]).repeat(4, 0).repeat(4, 1)
    depth[:40], depth[-40:] = np.nan, np.inf
    image = coarse_depth(RgbdFrame(0, "", np.empty((480, 640, 0)), depth, lens)).millimetres
    down, right = (np.indices(image.shape).T - (np.array(image.shape) - 1) / 2).T / DEPTH_FOCAL
    assert np.abs(image / 1000 - (5 + right + down / 2))[image > 0].max() < 0.02
    assert np.mean(image > 0) > 0.7
    assert np.less_equal(image.shape, MAX_DEPTH_SHAPE).all()
