"""geometry_msgs/PoseArray: one person's joints after another's, in a named layout."""

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import DecodeContext, Message, frame_name, stamp_of
from pose_forecast_node.observation import Observation, refuse_crowd


def decode(array: Message, context: DecodeContext) -> Observation:
    layout = context.layout
    people, spare = divmod(len(array.poses), layout.size)
    refuse_crowd(people)
    if spare:
        raise InputError(f"A PoseArray's length does not fit: {layout.mismatch(len(array.poses))}")
    points = np.array([(p.position.x, p.position.y, p.position.z) for p in array.poses])
    poses = layout.pick(points.reshape(people, layout.size, 3))
    return Observation(stamp_of(array.header), frame_name(array.header.frame_id), poses)
