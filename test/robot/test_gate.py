"""The velocity gate, on exact footprints."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.footprints import Footprints
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.robot.gate import Command, VelocityGate, safe_scale
from pose_forecast_node.robot.gate_settings import GateSettings

TIMES, SECOND = np.arange(26) / 25, 10**9
SETTINGS, AHEAD = GateSettings(robot_radius=0.25), Command(0.5)


def someone(place, velocity=0, stop=0.5, slow=0.5):
    """One disc, at x + iy."""
    path = place + velocity * TIMES + 0j
    centres, ones = np.column_stack([path.real, path.imag, 0 * TIMES]), np.ones((26, 1, 1))
    return Footprints(SECOND, "odom", TIMES, centres[:, None, None], stop * ones, slow * ones)


def scale(command, footprints, age=0.0):
    return safe_scale(command, footprints, np.eye(4), age, SETTINGS)


def test_it_slows_toward_someone_so_that_it_can_stop_short_of_them():
    gaps = np.linspace(0, 1, 41)
    speeds = np.array([0.5 * scale(AHEAD, someone(0.75 + gap)) for gap in gaps])
    assert (speeds[0], speeds[-1]) == (0, 0.5)
    assert (np.diff(speeds) >= 0).all()
    assert (speeds * 0.2 + speeds**2 / 2 <= gaps).all()


def test_it_slows_for_someone_who_will_cross_and_passes_behind_someone_who_will_have_gone():
    assert scale(AHEAD, someone(0.7 + 1j)) == 1
    assert scale(AHEAD, someone(0.7 + 1j, -1.5j)) < 0.3
    assert scale(AHEAD, someone(1.05)) < 0.8
    assert scale(AHEAD, someone(1.05, 1.5j)) == 1


def test_time_counts_from_now_and_beyond_the_forecast_anyone_may_come():
    walker = someone(0.7 + 1.6j, -1.5j)
    assert scale(AHEAD, walker, age=0.4) < scale(AHEAD, walker)
    assert scale(AHEAD, someone(2)) == 1
    assert scale(AHEAD, someone(2), age=0.95) < 1


def test_it_follows_the_arc_and_sideways_commands():
    left = someone(0.5 + 0.85j)
    assert scale(AHEAD, left) == scale(Command(0.5, 0, -1.5), left) == 1
    assert scale(Command(0.5, 0, 1.5), left) < 1
    assert scale(Command(0, 0.5), left) < 1


@pytest.mark.parametrize("velocity", [0, -1.5], ids=["standing", "walking at it"])
def test_the_robot_can_always_leave(velocity):
    near = someone(0.6, velocity)
    assert scale(AHEAD, near) == 0
    assert scale(Command(-0.5), near) == scale(Command(0, 0, 1), near) == 1


def test_it_creeps_where_someone_out_of_sight_may_be():
    assert 0.5 * scale(AHEAD, someone(0.5 + 1j, slow=1.2)) == pytest.approx(0.3)
    assert scale(AHEAD, someone(-0.5 + 1j, slow=1.2)) == 1


@given(*[st.floats(-1e30, 1e30)] * 3)
def test_any_command_gives_a_share_and_never_a_rush_at_someone(x, y, turn):
    share = scale(Command(x, y, turn), someone(0.7))
    assert 0 <= share <= 1
    assert share * np.hypot(x, y) <= 3.001
    assert scale(Command(abs(x) + 0.01), someone(0.7)) == 0


def test_it_refuses_whenever_it_cannot_know():
    gate = VelocityGate(SETTINGS, transforms := TfBuffer())

    def refusal(command=AHEAD, now_ns=SECOND, steady=0.0):
        with pytest.raises(InputError) as error:
            gate.scale(command, now_ns, steady)
        return str(error.value)

    assert "No recent footprints" in refusal()
    gate.update(someone(5), 0.0)
    assert "TF does not connect" in refusal()
    for x, share in ((0, 1), (4.25, 0)):  # it is the robot's place now that counts
        transforms.add(StampedTransform("odom", "base_link", 0, (x, 0, 0, 0, 0, 0, 1)), static=True)
        assert gate.scale(AHEAD, SECOND, 0.0) == share
    assert "No recent footprints" in refusal(Command(0, 0, 1), steady=0.31)
    assert "use_sim_time" in refusal(now_ns=3 * SECOND)
    assert "use_sim_time" in refusal(now_ns=0)
    assert "not finite" in refusal(Command(np.nan))
