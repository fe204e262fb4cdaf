"""The MarkerArray of the Azure Kinect driver: a marker per joint."""

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import DecodeContext, Message, frame_name, stamp_of
from pose_forecast_node.observation import Observation, refuse_crowd
from pose_forecast_node.skeleton.layouts import named_layout

MARKER_ARRAY = "visualization_msgs/msg/MarkerArray"
ADD = 0


def decode(array: Message, context: DecodeContext) -> Observation:
    layout = named_layout("kinect_32", context.skeleton)
    refuse_crowd(len(array.markers) // layout.size)
    markers = [marker for marker in array.markers if marker.action == ADD]
    if not markers:  # an empty array has no header, so no stamp and no frame
        return Observation(0, "", context.unseen(0))
    bodies, joints = np.divmod([marker.id for marker in markers], 100)
    if joints.max() >= layout.size or bodies.min() < 0:
        raise InputError("A MarkerArray's ids are not body * 100 + joint. Is it from a Kinect?")
    labels, rows = np.unique(bodies, return_inverse=True)
    refuse_crowd(len(labels))
    slots = np.full((len(labels), layout.size, 3), np.nan)
    slots[rows, joints] = [(p.x, p.y, p.z) for p in (marker.pose.position for marker in markers)]
    header = markers[0].header
    poses = layout.pick(slots)
    return Observation(stamp_of(header), frame_name(header.frame_id), poses, tuple(labels.tolist()))
