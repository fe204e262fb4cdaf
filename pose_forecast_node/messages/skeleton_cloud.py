"""Our own input: a PointCloud2 with a row per person and a point per joint."""

import zlib

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import depth_image
from pose_forecast_node.messages.cloud import Points, read_cloud, write_cloud, xyz
from pose_forecast_node.messages.common import (
    DecodeContext,
    Message,
    MessageFactory,
    frame_name,
    stamp_of,
)
from pose_forecast_node.observation import MAX_PEOPLE, Label, Observation, refuse_crowd
from pose_forecast_node.skeleton.layouts import MAX_LAYOUT_SIZE, Layout

FIELDS = ("x", "y", "z", "confidence", "person_id", "joint")
RECORD = np.dtype([(name, "<u4" if name in FIELDS[4:] else "<f4") for name in FIELDS])
MAX_POINTS = MAX_PEOPLE * MAX_LAYOUT_SIZE


def decode(cloud: Message, context: DecodeContext) -> Observation:
    stamp, frame = stamp_of(cloud.header), frame_name(cloud.header.frame_id)
    depth = depth_image.taken_for(stamp, context)
    if cloud.height * cloud.width == 0:
        if len(cloud.data):
            raise InputError(
                "A cloud holds data, but its height or width is 0. Check its publisher."
            )
        return Observation(stamp, frame, context.unseen(0), depth=depth)
    if cloud.height * cloud.width > MAX_POINTS:
        raise InputError(f"A cloud has over {MAX_POINTS} points. Is this topic really skeletons?")
    grid = read_cloud(cloud, FIELDS)
    names = grid.dtype.names or ()
    if not {"x", "y", "z"} <= set(names):
        raise InputError("A cloud lacks one of the fields x, y and z.")
    points, layout = grid.reshape(-1), context.layout
    with np.errstate(invalid="ignore"):  # casting whatever bits arrive
        person = _people(grid, layout)
        slot = points["joint"].astype(np.int64) if "joint" in names else _in_order(person, layout)
        ids = points["person_id"].astype(np.int64) if "person_id" in names else None
        positions = xyz(points)
        if "confidence" in names:
            positions[~(points["confidence"] >= context.min_confidence)] = np.nan
    people = int(person.max()) + 1
    refuse_crowd(people)
    if slot.min() < 0 or slot.max() >= layout.size:
        raise InputError(
            f"A cloud's joint numbers do not fit: {layout.mismatch(int(slot.max()) + 1)}"
        )
    if np.bincount(person * layout.size + slot).max() > 1:
        raise InputError("A cloud lists one person's joint twice. Give each person a row or an id.")
    slots = np.full((people, layout.size, 3), np.nan)
    slots[person, slot] = positions
    labels: tuple[Label, ...] = ()
    if ids is not None:
        labels = tuple(dict(sorted(zip(person.tolist(), ids.tolist(), strict=True))).values())
    return Observation(stamp, frame, layout.pick(slots), labels, depth=depth)


def _people(grid: Points, layout: Layout) -> Ints:
    """Who each point belongs to, numbered from 0."""
    height, width = grid.shape
    if height > 1 and width > 1:
        return np.repeat(np.arange(height), width)
    if "person_id" in (grid.dtype.names or ()):
        ids, person = np.unique(grid["person_id"].reshape(-1), return_inverse=True)
        if len(ids) > 1:
            return np.asarray(person, int)
    return np.arange(grid.size) // layout.size


def _in_order(person: Ints, layout: Layout) -> Ints:
    counts = np.bincount(person)
    if (counts != layout.size).any():
        size = int(counts[0]) if (counts == counts[0]).all() else len(person)
        raise InputError(f"A cloud's points do not fit: {layout.mismatch(size)}")
    return person.argsort(kind="stable").argsort() % layout.size


def encode(
    factory: MessageFactory, observation: Observation, confidence: Floats | None = None
) -> Message:
    poses = observation.poses
    points = np.zeros(poses.shape[:2], RECORD)
    points["x"], points["y"], points["z"] = np.moveaxis(poses, 2, 0)
    points["confidence"] = np.isfinite(poses).all(2) if confidence is None else confidence
    points["joint"] = np.arange(poses.shape[1])
    for row, label in zip(points, observation.labels or range(len(poses)), strict=True):
        row["person_id"] = _number(label)
    return write_cloud(factory, observation.stamp_ns, observation.frame_id, points, dense=False)


def _number(label: Label) -> int:
    return label % 2**32 if isinstance(label, int) else zlib.crc32((label or "").encode())
