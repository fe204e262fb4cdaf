"""yolo_ros' DetectionArray, from a pose model with 3D detection on."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import (
    DecodeContext,
    Message,
    frame_name,
    label_of,
    stamp_of,
)
from pose_forecast_node.observation import NANOSECONDS, Observation, refuse_crowd
from pose_forecast_node.skeleton.layouts import named_layout

STAGES_2D = ("tracking", "detections")  # the first of these that is published feeds the 3D node
REMEMBERED_FRAMES = 64


def side_inputs(topic: str) -> dict[str, Callable[..., None]]:
    """Its 3D node leaves out anyone for whom it has no depth or TF, so we count them in 2D too."""
    folder = topic.removesuffix("detections_3d")
    return {folder + stage: partial(_count, stage) for stage in STAGES_2D if folder != topic}


def _count(stage: str, array: Message, context: DecodeContext) -> Any:
    people = [d for d in array.detections if d.keypoints3d.data or d.class_name.lower() == "person"]
    counts = context.head_counts.setdefault(stage, {})
    counts[stamp_of(array.header)] = len(people)
    if len(counts) > REMEMBERED_FRAMES:
        del counts[next(iter(counts))]
    return people


def _missing_in_3d(stamp_ns: int, context: DecodeContext) -> int:
    """By the newest picture that both topics have reported."""
    in_3d = context.head_counts["3d"]
    for in_2d in filter(None, map(context.head_counts.get, STAGES_2D)):
        stamp = next((stamp for stamp in reversed(in_3d) if stamp in in_2d), None)
        if stamp is not None and abs(stamp_ns - stamp) < NANOSECONDS // 2:
            return max(in_2d[stamp] - in_3d[stamp], 0)
    return 0


def decode(array: Message, context: DecodeContext) -> Observation:
    layout = named_layout("coco_17", context.skeleton)
    people = _count("3d", array, context)
    missing = _missing_in_3d(stamp_of(array.header), context)
    refuse_crowd(len(people) + missing)
    slots = np.full((len(people) + missing, layout.size, 3), np.nan)
    for row, person in zip(slots, people, strict=False):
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
    labels = tuple(label_of(person.id) for person in people) + (None,) * missing
    frame = next(iter(frames), camera)
    return Observation(stamp_of(array.header), frame, layout.pick(slots), labels, camera)
