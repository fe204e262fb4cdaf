"""How much of a commanded velocity a mobile robot may have, given where people will be."""

import math
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import frame_name
from pose_forecast_node.messages.footprints import Footprints
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.robot.gate_settings import GateSettings
from pose_forecast_node.skeleton.anatomy import WALK_SPEED

MAX_SPEED = 3.0  # m/s; a faster command is cut to this
STEP_TIME, MAX_STEPS = 0.04, 48  # moments at which people are looked at
STEP_LENGTH, MAX_PLACES = 0.025, 48  # places along the arc
STANDOFF = 0.15  # metres short of a zone at which the robot stops, if it is heading into it
MIN_AGE, MAX_AGE = -0.05, 1.0  # seconds from the footprints' stamp to now


class Command(NamedTuple):
    """Ahead and to the left in m/s, and the turn in rad/s."""

    x: float
    y: float = 0.0
    turn: float = 0.0


class VelocityGate:
    """Scales commands from 0 to 1 by the latest footprints, if they are recent."""

    def __init__(self, settings: GateSettings, transforms: TfBuffer) -> None:
        self._settings, self._transforms = settings, transforms
        self._footprints: Footprints | None = None
        self._heard_at = -math.inf

    def update(self, footprints: Footprints, steady: float) -> None:
        """`steady` is seconds on a clock that runs on when simulated time is paused."""
        self._footprints, self._heard_at = footprints, steady

    def scale(self, command: Command, now_ns: int, steady: float) -> float:
        """Raises InputError, with the reason, if the robot must stop for want of knowledge."""
        footprints, settings = self._footprints, self._settings
        if not math.isfinite(sum(command)):
            raise InputError("A command is not finite. Check its publisher.")
        if footprints is None or steady - self._heard_at > settings.footprints_timeout:
            raise InputError(
                f"No recent footprints on {settings.footprints_topic}. "
                "See the forecasting node's diagnostics."
            )
        age = (now_ns - footprints.stamp_ns) / NANOSECONDS
        if not MIN_AGE <= age <= MAX_AGE:
            raise InputError(
                f"The footprints' stamps are {abs(age):.2f} s from the gate's clock. "
                "Check the clocks, and use_sim_time."
            )
        to_base: Floats = np.eye(4)
        if footprints.centres.size:
            base = frame_name(settings.base_frame)
            to_base = self._transforms.lookup(base, footprints.frame_id, now_ns)
        return safe_scale(command, footprints, to_base, age, settings)


def safe_scale(
    command: Command, footprints: Footprints, to_base: Floats, age: float, settings: GateSettings
) -> float:
    """The most of `command` with which the robot can stop before it closes on someone's zone."""
    speed = math.hypot(command.x, command.y)
    if speed < 1e-6:  # a circle that turns on the spot comes no nearer to anyone
        return 1.0
    limit = min(MAX_SPEED / speed, 1.0)
    command, speed = Command(*(limit * part for part in command)), limit * speed
    stopping_time = settings.reaction_time + speed / settings.deceleration
    steps = min(math.ceil(stopping_time / STEP_TIME), MAX_STEPS)
    times = np.linspace(0, stopping_time, steps + 1)
    length = speed * (stopping_time + settings.reaction_time) / 2 + STANDOFF + STEP_LENGTH
    places = min(math.ceil(length / STEP_LENGTH), MAX_PLACES)
    along = np.linspace(0, length, places + 1)
    arc = _arc(command, along / speed)

    centres, radii = _zones(footprints, to_base, age + times, settings.robot_radius)
    near = (np.abs(centres) - radii.max(0) < length).any((0, 2))
    if not near.any():
        return limit
    distances = np.abs(centres[:, near] - arc[:, None, None, None])
    gaps = (distances[:, None] - radii[:, :, near]).min(-1)  # (places, zones, times, people)
    # Only closing in is forbidden, so the robot can always leave a zone.
    blocked = ((gaps[1:] < 0) & (gaps[1:] < gaps[:-1])).any(-1)
    free = np.where(blocked.any(0), np.maximum(along[blocked.argmax(0)] - STANDOFF, 0), np.inf)
    stop, slow = _top_speed(free, times, settings).min(1)
    return limit * float(min(stop, max(slow, settings.unseen_speed), speed)) / speed


def _top_speed(free: Floats, times: Floats, settings: GateSettings) -> Floats:
    """From which, at each time, a braking robot has gone under `free` metres, or is at rest."""
    braking = np.maximum(times - settings.reaction_time, 0)
    shed = settings.deceleration * braking
    return np.asarray(np.maximum((free + shed * braking / 2) / np.maximum(times, 1e-9), shed))


def _arc(command: Command, seconds: Floats) -> Floats:
    """Where the command leads, as complex numbers x + iy."""
    half = np.clip(command.turn, -1e3, 1e3) * seconds / 2
    chords = complex(command.x, command.y) * seconds * np.sinc(half / np.pi) * np.exp(1j * half)
    return np.asarray(chords)


def _zones(
    footprints: Footprints, to_base: Floats, times: Floats, robot_radius: float
) -> tuple[Floats, Floats]:
    """Complex centres (T, P, J), and radii (2, T, P, J) that stop and slow the base's origin."""
    known = footprints.times
    to_plane = to_base[0] + 1j * to_base[1]
    centres = footprints.centres @ to_plane[:3] + to_plane[3]
    # A forecast may lead through the robot, but the person will not: they bar no retreat.
    arrived = np.abs(centres.mean(2)) < robot_radius
    last = np.where(arrived.any(0), np.maximum(arrived.argmax(0) - 1, 0), len(known) - 1)
    steps = np.rint(np.interp(times, known, np.arange(len(known)))).astype(int)
    radii = np.stack([footprints.stop_radii[steps], footprints.slow_radii[steps]])
    unforeseen = WALK_SPEED * np.maximum(times - known[-1], 0)[:, None, None]
    held = np.minimum(steps[:, None], last)
    return centres[held, np.arange(len(last))], radii + unforeseen + robot_radius
