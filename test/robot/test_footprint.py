import numpy as np

from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.robot.footprint import swept_floor
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.messages import OPTICAL_TURN, seen_from
from support.streams import gliding, run

SCENE = two_people_meeting(6)


def test_the_floor_cloud_passes_nav2s_sample_filters_where_someone_will_be(forecaster):
    result = run(forecaster, SCENE[:60], frame="odom")[-1]
    floor = swept_floor(Volume.of(result, BODY_13, 0.6), result.scene)
    assert np.allclose(floor[:, 2], 0.3)
    for place in SCENE[59:75].reshape(-1, 3):  # a 30 cm zone on any joint holds four points
        assert (np.abs(floor[:, :2] - place[:2]) < 0.15).all(1).sum() >= 4
    assert norm(floor[:, None, :2] - SCENE[59, :, 7, :2]).min(1).max() < 2.2


def test_in_a_cameras_frame_the_floor_is_under_the_feet(forecaster):
    result = run(forecaster, seen_from(OPTICAL_TURN, gliding(0.5, (0, 0, 0))), frame="optical")[-1]
    floor = swept_floor(Volume.of(result, BODY_13, 0.6), result.scene)
    assert np.allclose(
        (floor - seen_from(OPTICAL_TURN, np.zeros(3))) @ OPTICAL_TURN.inv().apply([0, 0, 1]),
        0.3,
        atol=0.01,
    )
