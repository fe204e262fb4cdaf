"""Pose features and task progress: a PointCloud2 each, with a point per person."""

import numpy as np

from pose_forecast_node.features.encoder import DIMENSIONS
from pose_forecast_node.features.extractor import Features
from pose_forecast_node.messages.cloud import Points, write_cloud
from pose_forecast_node.messages.common import Message, MessageFactory

_PERSON = [("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("person_id", "<u4")]
FEATURES = np.dtype([*_PERSON, ("pose", "<f4", 39), ("embedding", "<f4", DIMENSIONS)])
TASKS = np.dtype(
    [*_PERSON, ("task", "<i4"), *((n, "<f4") for n in ("progress", "time_left", "distance"))]
)


def encode(factory: MessageFactory, features: Features) -> Message:
    points = np.empty((1, len(features.person_ids)), FEATURES)
    points["pose"], points["embedding"] = features.poses.reshape(-1, 39), features.embeddings
    return _cloud(factory, features, points)


def encode_tasks(factory: MessageFactory, features: Features) -> Message:
    rows = [(0, 0, 0, 0, *progress) for progress in features.progress or ()]
    return _cloud(factory, features, np.array(rows, TASKS)[None])


def _cloud(factory: MessageFactory, features: Features, points: Points) -> Message:
    points["x"], points["y"], points["z"] = features.places.T
    points["person_id"] = features.person_ids
    return write_cloud(factory, features.stamp_ns, features.frame_id, points, dense=False)
