"""ROS4HRI (REP 155): an IdsList says who is tracked, and TF says where their joints are."""

from contextlib import suppress

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import DecodeContext, Message, label_of, stamp_of
from pose_forecast_node.observation import NANOSECONDS, Observation, refuse_crowd
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import transformed
from pose_forecast_node.skeleton.layouts import named_layout

MAX_LAG_NS = NANOSECONDS  # TF older than the list by this much has stopped


def decode(tracked: Message, context: DecodeContext) -> Observation:
    refuse_crowd(len(tracked.ids))
    tree, listed_at = context.transforms, stamp_of(tracked.header)
    links = [j.replace("left_", "l_").replace("right_", "r_") for j in context.skeleton.joints]
    poses = context.unseen(len(tracked.ids))
    known = {
        (row, joint): name
        for row, person in enumerate(tracked.ids)
        for joint, link in enumerate(links)
        if len(tree.ancestors(name := f"{link}_{person}")) > 1
    }
    labels = tuple(map(label_of, tracked.ids))
    bodies = {
        row: name
        for row, person in enumerate(tracked.ids)
        if len(tree.ancestors(name := f"body_{person}")) > 1
    }
    if not (names := [*bodies.values(), *known.values()]):
        if labels:
            raise InputError("Bodies are tracked, but TF has none of their joints. Check /tf.")
        return Observation(listed_at, "", poses)
    frame = tree.still_frame(names[0])
    # The joints were measured when their frames were, which can be before the list was sent.
    stamp = max(map(tree.newest, names)) or listed_at
    if listed_at - stamp > MAX_LAG_NS:
        raise InputError("Bodies are tracked, but their TF frames have stopped. Check /tf.")
    for index, name in known.items():
        with suppress(InputError):  # that joint is unseen
            poses[index] = tree.lookup(frame, name, stamp)[:3, 3]
    hips = context.skeleton.indices("left_hip", "right_hip")
    for row, name in bodies.items():
        if np.isnan(poses[row]).all():  # a newcomer's first frame is the one between their hips
            with suppress(InputError):
                matrix = tree.lookup(frame, name, stamp)
                poses[row, hips] = transformed(context.skeleton.rest_pose[hips], matrix)
    return Observation(stamp, frame, poses, labels, tree.ancestors(names[0])[1] if bodies else "")


def keypoints(skeleton: Message, aspect: float, min_confidence: float) -> Floats:
    """A Skeleton2D as (13, 2) in image heights. It comes as shares of the width and the height."""
    points = np.array([(p.x * aspect, p.y, p.c) for p in skeleton.skeleton])
    ours = named_layout("openpose_18", BODY_13).pick(points)
    return np.where(ours[:, 2:] >= min_confidence, ours[:, :2], np.nan)
