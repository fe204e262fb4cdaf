"""A base with a narrow camera and a lidar, which drives down a straight line past one person."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.messages import footprints
from pose_forecast_node.messages.common import Message
from pose_forecast_node.observation import NANOSECONDS, Observation, StampedTransform
from pose_forecast_node.outputs.nav2 import Nav2Obstacles
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.replay import BagTransport
from pose_forecast_node.robot.gate import Command, VelocityGate
from pose_forecast_node.robot.gate_settings import GateSettings
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

RADIUS, SPEED, ACCELERATION = 0.25, 0.5, 1.0  # metres, m/s and m/s² of the base
COURSE, TIME_LIMIT = 4.0, 15.0  # metres and seconds
PERIOD = 2  # frames of 40 ms between pictures and between commands, and a picture's delay
FIELD_OF_VIEW, VERTICAL_VIEW = 87.0, 58.0  # degrees
CAMERA_HEIGHT, NEAREST, FURTHEST = 0.9, 0.3, 5.0  # metres
MIN_JOINTS = 4  # in the picture, for the tracker to find someone
SHIN, TIME_BEFORE_COLLISION = 0.06, 1.2  # a shin's radius; the seconds in Nav2's sample monitor
CLOSING = 0.05  # m/s of the base's own, at which it counts as driving toward someone

_FLESH = BODY_13.thickness
_LEGS = BODY_13.indices("left_ankle", "right_ankle"), BODY_13.indices("left_knee", "right_knee")


@dataclass(frozen=True)
class Encounter:
    """One person, who takes no notice of the robot. It starts at the origin, along +x."""

    kind: str
    poses: Floats
    """(frames, 13, 3) metres at 25 fps, for at least TIME_LIMIT."""
    tracked: Mask
    """(frames,): False while the tracker misses them, even in plain view."""


class Outcome(NamedTuple):
    """Gaps are metres on the floor, from the base's rim to the person's flesh."""

    seconds: float
    """To the end of the course, or TIME_LIMIT."""
    gap: float
    closing_gap: float
    """The least while the base drove toward them."""
    seen_gap: float
    """The same, from when the camera had first seen them."""


Policy = Callable[[int, float, Floats, float], float]
"""The share of a speed to keep, from the frame, the base's x, the detections and that speed."""


def detect(pose: Floats, x: float) -> Floats:
    """(0 or 1, 13, 3) in the camera's x-forward frame, NaN where a joint is out of the picture."""
    joints = pose - np.array([x, 0, CAMERA_HEIGHT])
    edges = joints[:, :1] * np.tan(np.radians([FIELD_OF_VIEW, VERTICAL_VIEW]) / 2)
    seen = (np.abs(joints[:, 1:]) < edges).all(1) & (joints[:, 0] > NEAREST)
    seen &= norm(joints) < FURTHEST
    return np.where(seen[:, None], joints, np.nan)[None][: int(seen.sum() >= MIN_JOINTS)]


def shins(pose: Floats, x: float) -> Floats:
    """(2, 2): where a low lidar cuts the legs, from the base."""
    return np.asarray((2 * pose[_LEGS[0], :2] + pose[_LEGS[1], :2]) / 3 - [x, 0])


def lidar_scale(pose: Floats, x: float, speed: float) -> float:
    """What the `approach` action of Nav2's collision monitor leaves of a speed."""
    legs, reach = shins(pose, x), RADIUS + SHIN
    if (norm(legs) < reach).any():
        return 0.0
    ahead, aside = legs[(np.abs(legs[:, 1]) < reach) & (legs[:, 0] * speed > 0)].T
    free = (np.abs(ahead) - np.sqrt(reach**2 - aside**2)).min(initial=np.inf)
    return float(min(free / max(abs(speed) * TIME_BEFORE_COLLISION, 1e-9), 1))


def gap_to(pose: Floats, x: float) -> tuple[float, float]:
    """The gap, and the cosine between +x and the way to the nearest part of them."""
    offsets = pose[:, :2] - [x, 0]
    distances = norm(offsets)
    nearest = (distances - _FLESH).argmin()
    gap = distances[nearest] - _FLESH[nearest] - RADIUS
    return float(gap), float(offsets[nearest, 0] / (distances[nearest] + 1e-9))


def drive(encounter: Encounter, policy: Policy, wanted: float = SPEED) -> Outcome:
    """The policy goes first, and the lidar has the last word. The base starts at full speed."""
    x, speed, command, seen = 0.0, max(wanted, 0), wanted, False
    gaps = np.full(3, np.inf)
    detections: Floats = np.empty((0, 13, 3))
    for frame, pose in enumerate(encounter.poses[: round(TIME_LIMIT * FPS)]):
        if frame % PERIOD == 0:
            if frame:
                seen |= bool(len(detections))
                command = wanted * policy(frame, x, detections, wanted)
                command *= lidar_scale(pose, x, command)
            detections = detect(pose, x)[: int(encounter.tracked[frame])]
        gap, cosine = gap_to(pose, x)
        closing = speed * cosine > CLOSING
        gaps = np.minimum(gaps, np.where([True, closing, closing and seen], gap, np.inf))
        speed += min(max(command - speed, -ACCELERATION / FPS), ACCELERATION / FPS)
        x += speed / FPS
        if abs(x) >= COURSE - 1e-9:
            return Outcome((frame + 1) / FPS, *gaps)
    return Outcome(TIME_LIMIT, *gaps)


class GatedPolicy:
    """The node's pipeline and outputs, and the velocity gate, with no ROS between them."""

    def __init__(self, pipeline: Pipeline, settings: GateSettings | None = None) -> None:
        self._pipeline, self._transport = pipeline, BagTransport(self._hear, {"footprints"})
        self._outputs = Nav2Obstacles(self._transport, pipeline)
        self._gate = VelocityGate(
            settings or GateSettings(robot_radius=RADIUS), pipeline.transforms
        )
        mount = StampedTransform("base_link", "camera", 0, (0, 0, CAMERA_HEIGHT, 0, 0, 0, 1))
        pipeline.transforms.add(mount, static=True)
        self._place(0, 0.0)

    def __call__(self, frame: int, x: float, detections: Floats, speed: float) -> float:
        now_ns, pipeline = self._place(frame, x), self._pipeline
        self._transport.advance(now_ns)
        with suppress(InputError):
            labels = (1,) * len(detections)
            pipeline.step(Observation(_stamp(frame - PERIOD), "camera", detections, labels), now_ns)
            self._outputs.publish(pipeline.occupancy.known_at(now_ns))
        with suppress(InputError):
            return self._gate.scale(Command(speed), now_ns, self._transport.steady())
        return 0.0

    def _place(self, frame: int, x: float) -> int:
        pose = StampedTransform("odom", "base_link", _stamp(frame), (x, 0, 0, 0, 0, 0, 1))
        self._pipeline.transforms.add(pose, static=False)
        return pose.stamp_ns

    def _hear(self, topic: str, now_ns: int, cloud: Message) -> None:
        self._gate.update(footprints.decode(cloud), self._transport.steady())


def _stamp(frame: int) -> int:
    return NANOSECONDS + frame * NANOSECONDS // int(FPS)
