"""Stand-ins for both networks: this tests the searching and following, not the weights."""

from types import SimpleNamespace

import numpy as np
import pytest

from pose_forecast_node.camera.blazepose import Body
from pose_forecast_node.camera.boxes import share_within
from pose_forecast_node.camera.finder import PersonFinder
from pose_forecast_node.camera.keypoints import Certainty
from pose_forecast_node.camera.ssd import Ssd

RGB = np.zeros((480, 2000, 3), np.uint8)


def body_at(x, presence=1.0):
    heights = {11: 160, 13: 210, 15: 250, 23: 260, 25: 330, 27: 400, 31: 410}
    landmarks = np.tile([x, 120.0], (35, 1))
    for left, y in {**heights, 19: 260}.items():
        landmarks[left : left + 2] = (x + 20, y), (x - 20, y)
    landmarks[33:] = (x, 260), (x, 100)
    return Body(landmarks, np.ones(35), presence)


class World:
    """Both networks. `people` give skeletons; `scores` says what is detected where."""

    fair, likely, regions = Ssd.fair, Ssd.likely, Ssd.regions
    network = SimpleNamespace(runner=SimpleNamespace(name="cpu"))

    def __init__(self, *people):
        self.people, self.scores = list(people), dict.fromkeys(people, 0.5)
        self.presence, self.runs = 1.0, 0
        self.finder = PersonFinder(self, self)

    def detect(self, rgb, region):
        boxes = np.reshape([body_at(x).box for x in self.scores], (-1, 4))
        scores, inside = np.array(list(self.scores.values())), share_within(boxes, region) > 0.5
        self.runs += 1
        for _ in range(2):
            yield
            self.runs += 1
        return boxes[inside], scores[inside]

    def in_box(self, rgb, box, attempt):
        return self._nearest(box[[0, 2]].mean())

    def follow(self, rgb, body, crowded):
        return self._nearest(body.axis[0, 0])

    def _nearest(self, x):
        self.runs += 1
        near = [place for place in self.people if abs(place - x) < 30]
        return (
            body_at(min(near, key=lambda p: abs(p - x)), self.presence) if near else body_at(x, 0)
        )

    def after(self, frames):
        return [self.finder.find(RGB) for _ in range(frames)][-1]


def places(people):
    return [round(person.box[[0, 2]].mean()) for person in people]


def test_a_crowd_is_found_in_the_first_frame():
    crowd = range(100, 1900, 90)
    assert sorted(places(World(*crowd).after(1))) == list(crowd)


@pytest.mark.parametrize("phase", range(1, 10))
@pytest.mark.parametrize(("others", "frames"), [((), 4), ((1500,), 7), ((1300, 1500), 10)])
def test_a_newcomer_is_noticed_soon_and_no_frame_runs_more_than_three_networks(
    phase, others, frames
):
    world = World(*others)
    world.after(phase)
    world.people.append(200)
    world.scores[200] = 0.35
    for _ in range(frames):
        world.runs = 0
        if 200 in places(world.after(1)):
            return
        assert world.runs <= 3
    pytest.fail("The newcomer was not found.")


def test_searching_ahead_takes_that_work_out_of_the_next_frame():
    world = World(200, 500)
    world.after(1)
    world.finder.search()
    world.runs = 0
    assert places(world.after(1)) == [200, 500]
    assert world.runs == 2


def test_two_who_touch_are_both_kept_though_neither_is_detected():
    world = World(200, 500)
    labels, world.scores = [person.label for person in world.after(1)], {}
    for world.people[1] in range(490, 230, -10):
        found = world.after(1)
        assert ([person.label for person in found], places(found)) == (labels, world.people)


def test_two_crops_that_settle_on_one_person_give_one():
    world = World(200, 280)
    world.after(1)
    world.scores = {200: 0.5}
    for world.people[1] in (260, 240, 220):
        world.after(1)
    world.people.pop()
    assert places(world.after(1)) == [200]


def test_a_weak_skeleton_that_is_no_longer_detected_is_let_go():
    world = World(200)
    assert world.after(1)[0].certainty == Certainty.SURE
    world.presence = 0.6
    assert world.after(40)[0].certainty == Certainty.LIKELY
    world.scores = {}
    assert world.after(40) == []


@pytest.mark.parametrize(
    ("score", "expected"), [(0.27, []), (0.4, [Certainty.DOUBTFUL]), (0.8, [Certainty.LIKELY])]
)
def test_someone_who_gives_no_skeleton_is_reported_while_detected(score, expected):
    world = World()
    world.scores[200] = score
    for _ in range(10):
        found = world.after(1)
        assert [person.certainty for person in found] == expected
        assert not any(person.keypoints.any() for person in found)
    world.scores = {}
    assert world.after(6) == []


def test_furniture_does_not_use_up_the_search():
    world = World(1300, 1500)
    world.scores |= dict.fromkeys(range(100, 900, 100), 0.38)
    world.after(30)
    world.people.append(1000)
    world.scores[1000] = 0.35
    assert 1000 in places(world.after(10))
