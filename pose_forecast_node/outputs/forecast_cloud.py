"""Our output: a PointCloud2 with a row per person and a point per step and joint."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import HORIZON, STEP_TIMES
from pose_forecast_node.messages.cloud import read_cloud, write_cloud, xyz
from pose_forecast_node.messages.common import Message, MessageFactory, stamp_of
from pose_forecast_node.skeleton.geometry import resample

if TYPE_CHECKING:  # a subscriber should not have to load ONNX Runtime
    from pose_forecast_node.forecast.result import Result

FIELDS = ("x", "y", "z", "radius", "time", "person_id", "joint", "unseen_for")
RECORD = np.dtype([(name, "<u4" if name in FIELDS[5:7] else "<f4") for name in FIELDS])


@dataclass(frozen=True)
class ReceivedForecast:
    """A `~/forecast` message as arrays, in metres in `frame_id`."""

    stamp_ns: int
    frame_id: str
    person_ids: Ints
    """(P,)"""
    positions: Floats
    """(25, P, J, 3)"""
    radii: Floats
    """(25, P, J)"""
    unseen_for: Floats
    """(P,) seconds since each person was last measured."""

    def at(self, seconds: float) -> tuple[Floats, Floats]:
        """Positions (P, J, 3) and radii (P, J), from 0 to 1 s after the stamp."""
        if not 0 <= seconds <= STEP_TIMES[-1]:
            raise InputError(
                f"A forecast runs from 0 to 1 s after its stamp, not to {seconds:g} s."
            )
        times, wanted = np.array([0, *STEP_TIMES]), np.array([seconds])
        # The first step is at 40 ms. Before it, carry its motion back.
        positions = np.concatenate([2 * self.positions[:1] - self.positions[1:2], self.positions])
        return resample(wanted, times, positions)[0], resample(wanted, STEP_TIMES, self.radii)[0]


def encode(factory: MessageFactory, result: "Result") -> Message:
    _, people, joints = result.radii.shape
    words = np.empty((people, HORIZON, joints, len(FIELDS)), "<f4")
    words[..., :3] = result.positions.swapaxes(0, 1)
    words[..., 3] = result.radii.swapaxes(0, 1)
    words[..., 4] = STEP_TIMES[:, None]
    words.view("<u4")[..., 5] = result.person_ids[:, None, None]
    words.view("<u4")[..., 6] = np.arange(joints)
    words[..., 7] = result.unseen_for[:, None, None]
    points = words.reshape(-1).view(RECORD).reshape(people, HORIZON * joints)
    return write_cloud(factory, result.scene.stamp_ns, result.scene.frame_id, points, dense=True)


def decode(cloud: Message) -> ReceivedForecast:
    """A `~/forecast` message, from rclpy or rosbags, as arrays."""
    points = read_cloud(cloud, FIELDS)
    names = points.dtype.names or ()
    if not set(names) >= set(FIELDS[:-1]) or cloud.width % HORIZON:
        raise InputError(f"This cloud is not a forecast, which has the fields {' '.join(FIELDS)}.")
    ids = points["person_id"][:, 0].astype(np.int64)
    steps = points.reshape(cloud.height, HORIZON, cloud.width // HORIZON).swapaxes(0, 1)
    radii = steps["radius"].astype(float)
    # Bags that release 0.1 wrote lack the last field.
    unseen = points["unseen_for"][:, 0].astype(float) if "unseen_for" in names else 0.0 * ids
    header = cloud.header
    return ReceivedForecast(stamp_of(header), header.frame_id, ids, xyz(steps), radii, unseen)
