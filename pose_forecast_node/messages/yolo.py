"""yolo_ros' DetectionArray, from a pose model with 3D detection on."""

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import (
    DecodeContext,
    Message,
    frame_name,
    label_of,
    stamp_of,
)
from pose_forecast_node.observation import Observation, refuse_crowd
from pose_forecast_node.skeleton.layouts import named_layout


def decode(array: Message, context: DecodeContext) -> Observation:
    layout = named_layout("coco_17", context.skeleton)
    people = [d for d in array.detections if d.keypoints3d.data or d.class_name.lower() == "person"]
    refuse_crowd(len(people))
    slots = np.full((len(people), layout.size, 3), np.nan)
    for row, person in zip(slots, people, strict=True):
        for keypoint in person.keypoints3d.data:
            if not 1 <= keypoint.id <= layout.size:
                raise InputError("A keypoint's id is not from 1 to 17. Use a COCO pose model.")
            if keypoint.score >= context.min_confidence:
                row[keypoint.id - 1] = keypoint.point.x, keypoint.point.y, keypoint.point.z
    # The header names the camera; the joints are in the frame that their own array names.
    camera = frame_name(array.header.frame_id)
    frames = {frame_name(p.keypoints3d.frame_id) or camera for p in people if p.keypoints3d.data}
    if len(frames) > 1:
        raise InputError("One message has keypoints in several frames. Check its publisher.")
    labels = tuple(label_of(person.id) for person in people)
    frame = next(iter(frames), camera)
    return Observation(stamp_of(array.header), frame, layout.pick(slots), labels, camera)
