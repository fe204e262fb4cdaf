"""The synthetic scene on any skeleton, and as each tracker would send it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.messages import skeleton_cloud
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.observation import Observation
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY, make_message, serialized
from pose_forecast_node.simulation.people import crowd
from pose_forecast_node.skeleton.body import BODY_13, Skeleton
from pose_forecast_node.skeleton.layouts import named_layout

RATE = 30  # Hz
ZED = "zed_msgs/msg/ObjectsStamped"
_blank = cache(make_message)


def scene_for(skeleton: Skeleton, people: int, seconds: float, fps: float = FPS) -> Floats:
    """Each joint follows the nearest of ours."""
    rest = skeleton.rest_pose
    nearest = np.linalg.norm(rest[:, None] - BODY_13.rest_pose, axis=2).argmin(1)
    scene: Floats = crowd(people, seconds, fps)[:, :, nearest] + rest - BODY_13.rest_pose[nearest]
    return scene


def _in_slots(poses: Floats, layout: str, size: int) -> Floats:
    slots = np.zeros((len(poses), size, 3), np.float32)
    slots[:, named_layout(layout, BODY_13).slots] = poses
    return slots


def _zed(seen: Observation) -> Message:
    keypoint, blank = BAG_FACTORY.type_of("zed_msgs/msg/Keypoint3D"), _blank("zed_msgs/msg/Object")
    bodies = [
        replace(
            blank,
            label="Body",
            label_id=person,
            tracking_state=1,
            skeleton_available=True,
            body_format=2,
            skeleton_3d=replace(blank.skeleton_3d, keypoints=list(map(keypoint, slots))),
        )
        for person, slots in enumerate(_in_slots(seen.poses, "zed_38", 70))
    ]
    header = BAG_FACTORY.header(seen.stamp_ns, seen.frame_id)
    return make_message(ZED, header=header, objects=bodies)


def _kinect(seen: Observation) -> Message:
    header = BAG_FACTORY.header(seen.stamp_ns, seen.frame_id)
    point = BAG_FACTORY.type_of("geometry_msgs/msg/Point")
    blank = _blank("visualization_msgs/msg/Marker")
    markers = [
        replace(
            blank,
            header=header,
            id=100 * person + slot,
            pose=replace(blank.pose, position=point(*xyz)),
        )
        for person, slots in enumerate(_in_slots(seen.poses, "kinect_32", 32).tolist())
        for slot, xyz in enumerate(slots)
    ]
    return make_message(MARKER_ARRAY, markers=markers)


class SimulatedTracker(NamedTuple):
    """Encodes observations as one tracker's messages."""

    message_type: str
    encode: Callable[[Observation], Message]

    def as_bytes(self, seen: Observation) -> bytes:
        return serialized(self.encode(seen))

    def scene(self, model: Skeleton, seconds: float, fps: float) -> Floats:
        """Two people. Only our own message can carry a model's own skeleton."""
        return scene_for(model if self.message_type == CLOUD else BODY_13, 2, seconds, fps)


TRACKERS: Mapping[str, SimulatedTracker] = {
    "skeletons": SimulatedTracker(CLOUD, partial(skeleton_cloud.encode, BAG_FACTORY)),
    "ZED": SimulatedTracker(ZED, _zed),
    "Kinect": SimulatedTracker(MARKER_ARRAY, _kinect),
}
