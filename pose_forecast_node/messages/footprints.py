"""People's footprints through time, as a PointCloud2 with a row per person."""

from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.cloud import read_cloud, write_cloud, xyz
from pose_forecast_node.messages.common import Message, MessageFactory, frame_name, stamp_of

FIELDS = ("x", "y", "z", "stop_radius", "slow_radius", "time")
RECORD = np.dtype([(name, "<f4") for name in FIELDS])


@dataclass(frozen=True)
class Footprints:
    """P people as J discs each on the robot's floor, at S moments. Metres in `frame_id`."""

    stamp_ns: int
    frame_id: str
    times: Floats
    """(S,) seconds from the stamp, rising."""
    centres: Floats
    """(S, P, J, 3)"""
    stop_radii: Floats
    """(S, P, J): a robot must not drive into these. They hold the protective distance."""
    slow_radii: Floats
    """(S, P, J): wider for someone out of sight, who may have moved."""


def encode(factory: MessageFactory, footprints: Footprints) -> Message:
    steps, people, discs = footprints.stop_radii.shape
    words = np.empty((steps, people, discs, len(FIELDS)), "<f4")
    words[..., :3] = footprints.centres
    words[..., 3], words[..., 4] = footprints.stop_radii, footprints.slow_radii
    words[..., 5] = footprints.times[:, None, None]
    points = words.swapaxes(0, 1).ravel().view(RECORD).reshape(people, steps * discs)
    return write_cloud(factory, footprints.stamp_ns, footprints.frame_id, points, dense=True)


def decode(cloud: Message) -> Footprints:
    points = read_cloud(cloud, FIELDS)
    refusal = InputError(
        f"This cloud is not people's footprints, which have finite {', '.join(FIELDS)}, "
        "in order of time. Check footprints_topic."
    )
    if set(points.dtype.names or ()) != set(FIELDS) or not cloud.width:
        raise refusal
    times = np.unique(points["time"]).astype(float) if cloud.height else np.zeros(1)
    if cloud.width % len(times) or not all(np.isfinite(points[name]).all() for name in FIELDS):
        raise refusal
    steps = points.reshape(cloud.height, len(times), cloud.width // len(times)).swapaxes(0, 1)
    if (steps["time"] != times[:, None, None]).any():
        raise refusal
    radii = steps["stop_radius"].astype(float), steps["slow_radius"].astype(float)
    header = cloud.header
    return Footprints(stamp_of(header), frame_name(header.frame_id), times, xyz(steps), *radii)
