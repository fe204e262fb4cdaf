"""The MarkerArray of the Azure Kinect driver: a marker per joint."""

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import DecodeContext, frame_name
from pose_forecast_node.messages.table import Table
from pose_forecast_node.observation import NANOSECONDS, Observation, refuse_crowd
from pose_forecast_node.skeleton.layouts import named_layout

MARKER_ARRAY = "visualization_msgs/msg/MarkerArray"
ADD = 0


def decode(markers: Table, context: DecodeContext) -> Observation:
    layout = named_layout("kinect_32", context.skeleton)
    refuse_crowd(len(markers) // layout.size)
    if not len(markers) or not len(added := (markers.column("action") == ADD).nonzero()[0]):
        return Observation(0, "", context.unseen(0))  # it has no header, so no stamp and no frame
    bodies, joints = np.divmod(markers.column("id")[added], 100)
    labels = sorted(set(bodies.tolist()))
    if joints.max() >= layout.size or labels[0] < 0:
        raise InputError("A MarkerArray's ids are not body * 100 + joint. Is it from a Kinect?")
    refuse_crowd(len(labels))
    slots = np.full((len(labels), layout.size, 3), np.nan)
    positions = np.array([markers.column(f"pose.position.{axis}") for axis in "xyz"])
    slots[np.searchsorted(labels, bodies), joints] = positions.T[added]
    first = int(added[0])
    sec, nanosec = (
        int(markers.column(f"header.stamp.{part}")[first]) for part in ("sec", "nanosec")
    )
    frame = frame_name(markers.text("header.frame_id", first))
    return Observation(sec * NANOSECONDS + nanosec, frame, layout.pick(slots), tuple(labels))
