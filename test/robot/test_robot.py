from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_forecast_node.errors import InputError
from pose_forecast_node.occupancy.occupancy import Occupancy
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.perception.frames.tf_buffer import StampedTransform, TfBuffer
from pose_forecast_node.robot.model import Robot
from pose_forecast_node.robot.separation import SeparationMonitor
from pose_forecast_node.settings import Settings, parse_capsules
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.streams import STANDING, gliding, run

SCENE = two_people_meeting(6)


def random_volume(seed):
    rng, start = np.random.default_rng(seed), seed % 100
    return Volume.around(
        BODY_13, SCENE[start : start + 8], rng.uniform(0, 0.6, (8, 2, 13)) ** 2
    ), rng


def balls_along(volume, count):
    """(S, P, edges, count, 4): the capsules, sampled."""
    ends = np.concatenate([volume.positions, volume.radii[..., None]], -1)[:, :, BODY_13.edges]
    return ends[..., :1, :] + np.diff(ends, axis=-2) * np.linspace(0, 1, count)[:, None]


@given(st.integers(0, 9999))
def test_clearance_is_the_distance_to_the_nearest_capsule(seed):
    volume, rng = random_volume(seed)
    centres, balls = (
        volume.positions[0, 0, :4] + rng.normal(0, 0.7, (4, 3)),
        balls_along(volume, 200),
    )
    sampled = [
        (norm(balls[..., :3] - centre) - balls[..., 3]).min((1, 2, 3)) - 0.1 for centre in centres
    ]
    assert np.allclose(volume.clearance(centres, np.full(4, 0.1)), np.transpose(sampled), atol=1e-3)


@given(st.integers(0, 9999))
def test_the_spheres_hold_the_whole_volume_and_little_more(seed):
    volume, rng = random_volume(seed)
    balls, outward = balls_along(volume, 9)[:, 1].reshape(-1, 4), rng.normal(size=(8 * 14 * 9, 3))
    surface = balls[:, :3] + balls[:, 3:] * outward / norm(outward)[:, None]
    centres, radii = volume.spheres(1)
    assert (norm(surface[:, None] - centres) - radii).min(1).max() < 0.005
    assert radii.max() < balls[:, 3].max() + 0.12


@pytest.fixture
def assess(forecaster):
    """Someone known exactly to be gliding at 1 m/s toward a tool at the height of their head."""
    result = run(forecaster, gliding(0.4))[-1]
    exact = replace(result, positions=gliding(1.4)[10:], radii=0 * result.radii)

    def assessed(gap, late=0.0, tf_late=0.0, result=exact):
        now, tree = result.scene.stamp_ns + round(late * 1e9), TfBuffer()
        tool = gliding(0.4)[-1, 0, 0] + [0.18 + 0.1 + gap, 0, 0]
        for before in (0.1, 0):
            tree.add(
                StampedTransform(
                    "world", "tool", now - round((tf_late + before) * 1e9), (*tool, 0, 0, 0, 1)
                ),
                static=False,
            )
        occupancy = Occupancy(BODY_13, Settings())
        occupancy.update(result)
        settings = Settings(robot="tool:0.1")
        monitor, space = SeparationMonitor(settings, Robot(settings, tree)), occupancy.at(now)
        scale = monitor.speed_scale(space, now)
        return *monitor.separation(space), scale

    return assessed


@pytest.mark.parametrize(
    ("gap", "late", "expected"),
    [
        (2.0, 0, (1.4, np.inf, 1)),
        # At scale s they come 0.13 + 0.3 s metres until the tool rests. At up to 1 m/s, that
        # comes 0.08 (s + 0.133) while it reacts, and then 0.05 s + 0.15 s * s.
        (0.7, 0, (0.1, 0.48, 0.676)),
        (0.7, 0.08, (0.02, 0.4, 0.546)),
        (0.45, 0, (-0.15, 0.24, 0.235)),
        (0.1, 0, (None, 0, 0)),
    ],
)
def test_distance_time_to_breach_and_speed_scale(assess, gap, late, expected):
    for value, wanted, error in zip(assess(gap, late), expected, (1e-3, 1e-3, 0.005), strict=True):
        assert wanted is None or value == pytest.approx(wanted, abs=error)


def test_nobody_there_is_full_speed(assess, forecaster):
    assert assess(1, result=run(forecaster, [STANDING[None][:0]])[0]) == (np.inf, np.inf, 1)


def test_no_answer_without_recent_people_and_a_recent_robot(assess, forecaster):
    for options, cause in [
        ({"late": 0.6}, "not recent"),
        ({"late": -1}, "not recent"),
        ({"tf_late": 0.5}, "TF from 'world' to 'tool'"),
        ({"result": run(forecaster, [[STANDING, STANDING * np.nan]])[0]}, "cannot be placed"),
    ]:
        with pytest.raises(InputError, match=cause):
            assess(2, **options)


def test_the_robot_parameter():
    capsules = parse_capsules("robot", " /tool0 : 0.1; arm:link:1+0.5,")
    assert capsules == [("tool0", 0.1, 0), ("arm:link", 1, 0.5)]
    for bad in ("tool0", "tool0:100", "tool0:0,1", "tool0:nan", "tool0:1+", ","):
        with pytest.raises(InputError, match="Bad parameter robot"):
            Settings(robot=bad)
    for bad, words in [
        ({"robot": "urdf", "tool": "tool0"}, "Bad parameter tool"),
        ({"robot": "urdf", "horizon": 0.2}, "under horizon"),
        ({"ur_slider": "slider"}, "ur_slider needs robot"),
    ]:
        with pytest.raises(InputError, match=words):
            Settings(**bad)
