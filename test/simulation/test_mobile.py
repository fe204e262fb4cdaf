"""The closed loop: camera, pipeline, footprints, gate and base."""

import numpy as np
import pytest

from pose_forecast_node.simulation import encounters, mobile
from pose_forecast_node.skeleton.body import BODY_13
from support.streams import gliding, pipeline_with

TRACKED = np.ones(encounters.FRAMES, bool)


def passing(x, y, velocity=(0, 0), tracked=TRACKED):
    poses = gliding(encounters.FRAMES / 25, (*velocity, 0), (x - 1, y - 0.5, 0))[:, 0]
    return mobile.Encounter("", poses, tracked)


@pytest.fixture
def ours(forecaster):
    return mobile.GatedPolicy(pipeline_with(forecaster, field_of_view=mobile.FIELD_OF_VIEW))


def lidar_alone(*_):
    return 1.0


def test_it_passes_a_metre_beside_a_still_person(ours):
    assert mobile.drive(passing(2.5, 1), ours).seconds < 11


def test_it_reverses_from_someone_close(ours):
    assert mobile.drive(passing(0.6, 0), ours, -mobile.SPEED).seconds < 8.6


def test_it_gives_way_to_a_walker_whom_the_lidar_sees_too_late_and_drives_on(ours):
    crossing = passing(5.6, 2.8, (-0.8, -0.7))
    assert mobile.drive(crossing, lidar_alone).closing_gap < 0.1
    outcome = mobile.drive(crossing, ours)
    assert outcome.closing_gap > 0.2
    assert outcome.seconds < 13


def test_it_waits_for_someone_who_vanishes_in_its_way(ours):
    vanishing = passing(2.5, 0, tracked=np.arange(encounters.FRAMES) < 50)
    assert mobile.drive(vanishing, lidar_alone).gap < 0.05
    outcome = mobile.drive(vanishing, ours)
    assert outcome.seconds == mobile.TIME_LIMIT
    assert outcome.gap > 0.2


@pytest.mark.parametrize("kind", encounters.KINDS)
def test_an_encounter_is_a_smooth_track_that_meets_the_base(kind):
    walk, stand = gliding(3, (0.6, 0.8, 0))[:, 0] + [0, 0, 5], gliding(5, (0, 0, 0))[:, 0]
    assert (encounters.is_walk(walk), encounters.is_standing(stand)) == (True, True)
    assert (encounters.is_walk(stand), encounters.is_standing(walk)) == (False, False)
    encounter = encounters.make_encounter(kind, [walk], [stand], np.random.default_rng(0))
    speeds = np.linalg.norm(np.diff(BODY_13.pelvis @ encounter.poses, axis=0), axis=1) * 25
    assert speeds == pytest.approx(round(speeds[0]), abs=1e-6)
    assert encounter.poses[..., 2].min() == pytest.approx(0.08)
    assert mobile.drive(encounter, lidar_alone).gap < 1
