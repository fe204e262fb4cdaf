"""Each tracker's messages, as rosbags objects, built from poses (P, 13, 3).

The joint numbers are written out here, apart from the product's tables, so that a slip shows.
"""

import dataclasses
import functools

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from scipy.spatial.transform import Rotation

from pose_forecast_node.messages import skeleton_cloud
from pose_forecast_node.messages.wire import reader_from
from pose_forecast_node.observation import Observation
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.sources.source import Source
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY, known_types
from pose_forecast_node.recordings.bag.typestore import make_message as make
from pose_forecast_node.recordings.bag.typestore import serialized as serialize
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13

START = 1_700_000_000 * 10**9
ZED_SLOTS = {
    0: [0, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10],
    1: [27, 5, 12, 6, 13, 7, 14, 18, 22, 19, 23, 20, 24],
    2: [5, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23],
}
COCO_SLOTS = [0, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]
HRI_LINKS = ["head"] + [
    f"{side}_{part}"
    for part in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    for side in "lr"
]
# A camera 2.2 m up, pitched 20 degrees down: with x forward, and with optical axes.
CAMERA_AT = np.array([0.5, -4.0, 2.2])
CAMERA_TURN = Rotation.from_euler("ZY", [90, 20], degrees=True)
OPTICAL_TURN = CAMERA_TURN * Rotation.from_euler("ZX", [-90, -90], degrees=True)


def seen_from(turn, poses, at=CAMERA_AT):
    return (poses - at) @ turn.as_matrix()


def header(stamp, frame):
    return BAG_FACTORY.header(stamp, frame)


def point(xyz, kind="Point"):
    return make(f"geometry_msgs/msg/{kind}", **dict(zip("xyz", map(float, xyz), strict=True)))


def pose(xyz):
    return make("geometry_msgs/msg/Pose", position=point(xyz))


def tf(stamp, *links):
    """Each link is (parent, child, translation, Rotation)."""
    transforms = []
    for parent, child, at, turn in links:
        quaternion = make(
            "geometry_msgs/msg/Quaternion", **dict(zip("xyzw", turn.as_quat(), strict=True))
        )
        transform = make(
            "geometry_msgs/msg/Transform", translation=point(at, "Vector3"), rotation=quaternion
        )
        transforms.append(
            make(
                "geometry_msgs/msg/TransformStamped",
                header=header(stamp, parent),
                child_frame_id=child,
                transform=transform,
            )
        )
    return make("tf2_msgs/msg/TFMessage", transforms=transforms)


def cloud(stamp, frame, poses, labels=None):
    labels = tuple(range(1, len(poses) + 1) if labels is None else labels)
    return skeleton_cloud.encode(BAG_FACTORY, Observation(stamp, frame, poses, labels))


def pose_array(stamp, frame, poses):
    points = [pose(xyz) for xyz in poses.reshape(-1, 3)]
    return make("geometry_msgs/msg/PoseArray", header=header(stamp, frame), poses=points)


def zed(stamp, frame, poses, body_format=2, package="zed_msgs", **fields):
    objects = []
    for index, joints in enumerate(poses):
        slots = np.zeros((70, 3), np.float32)
        slots[ZED_SLOTS.get(body_format, ZED_SLOTS[2])] = joints
        keypoints = [known_types().types[f"{package}/msg/Keypoint3D"](kp=kp) for kp in slots]
        usual = {
            "label": "Body",
            "label_id": index + 1,
            "tracking_state": 1,
            "skeleton_available": True,
        }
        skeleton = make(f"{package}/msg/Skeleton3D", keypoints=keypoints)
        objects.append(
            make(
                f"{package}/msg/Object",
                skeleton_3d=skeleton,
                body_format=body_format,
                **usual | fields,
            )
        )
    return make(f"{package}/msg/ObjectsStamped", header=header(stamp, frame), objects=objects)


def kinect(stamp, frame, poses):
    blank, markers = make("visualization_msgs/msg/Marker", header=header(stamp, frame)), []
    for index, joints in enumerate(poses):
        slots = np.tile(joints[7], (32, 1))
        slots[ZED_SLOTS[1]] = joints
        markers += [
            dataclasses.replace(blank, id=100 * (index + 1) + slot, pose=pose(xyz))
            for slot, xyz in enumerate(slots)
        ]
    return make("visualization_msgs/msg/MarkerArray", markers=markers)


def yolo(stamp, frame, poses, camera="camera", score=0.9):
    detections = []
    for index, joints in enumerate(poses):
        data = [
            make("yolo_msgs/msg/KeyPoint3D", id=slot + 1, point=point(xyz), score=score)
            for slot, xyz in zip(COCO_SLOTS, joints, strict=True)
            if np.isfinite(xyz).all()
        ]
        keypoints = make("yolo_msgs/msg/KeyPoint3DArray", data=data, frame_id=frame)
        detections.append(
            make(
                "yolo_msgs/msg/Detection",
                class_name="person",
                id=str(index + 1),
                keypoints3d=keypoints,
            )
        )
    return make("yolo_msgs/msg/DetectionArray", header=header(stamp, camera), detections=detections)


def hri(stamp, frame, poses):
    """The TF message, then the list of ids."""
    ids, level, links = [f"ab{index}" for index in range(len(poses))], Rotation.identity(), []
    for name, joints in zip(ids, poses, strict=True):
        links.append((frame, f"body_{name}", joints[7], level))
        links += [
            (f"body_{name}", f"{link}_{name}", xyz - joints[7], level)
            for link, xyz in zip(HRI_LINKS, joints, strict=True)
        ]
    return tf(stamp, *links), make("hri_msgs/msg/IdsList", header=header(stamp, ""), ids=ids)


def image_of(poses):
    """(..., 2) in image heights."""
    seen = seen_from(OPTICAL_TURN, poses)
    return seen[..., :2] / seen[..., 2:] + [1, 0.5]


def hri_2d_session(clip):
    """One person at 25 fps, in an image twice as wide as it is high."""
    yield "/humans/bodies/tracked", START, make("hri_msgs/msg/IdsList", ids=["ab0"])
    for index, poses in enumerate(clip):
        slots, stamp = np.zeros((18, 3)), START + index * 40_000_000
        slots[ZED_SLOTS[0]] = np.column_stack([image_of(poses[0]) / [2, 1], np.ones(13)])
        points = [
            make("hri_msgs/msg/NormalizedPointOfInterest2D", x=x, y=y, c=c) for x, y, c in slots
        ]
        skeleton = make("hri_msgs/msg/Skeleton2D", header=header(stamp, "camera"), skeleton=points)
        yield "/humans/bodies/ab0/skeleton2d", stamp, skeleton


TRACKERS = ("cloud", "pose_array", "zed", "kinect", "yolo", "hri")


def session(tracker, clip, fps=30):
    """(topic, time, message) as that tracker would send `clip`, which is in base_link."""
    turn = OPTICAL_TURN if tracker in ("kinect", "yolo") else CAMERA_TURN
    yield "/tf_static", START, tf(START, ("base_link", "camera", CAMERA_AT, turn))
    for index, poses in enumerate(clip):
        stamp, seen = START + round(index * 1e9 / fps), seen_from(turn, poses)
        if tracker == "hri":
            frames, ids = hri(stamp, "camera", seen)
            yield "/tf", stamp, frames
            yield "/humans/bodies/tracked", stamp + 1, ids
        elif tracker == "yolo":
            yield "/yolo/detections_3d", stamp, yolo(stamp, "base_link", poses)
        else:
            topics = {"zed": "/zed/zed_node/body_trk/skeletons", "kinect": "/body_tracking_data"}
            yield (
                topics.get(tracker, "/skeletons"),
                stamp,
                globals()[tracker](stamp, "camera", seen),
            )


def write_bag(path, messages, storage="mcap", compression=None):
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    if compression:
        writer.set_compression(*compression)
    with writer:
        connections = {}
        for topic, time, message in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(
                    topic, message.__msgtype__, typestore=known_types()
                )
            writer.write(connections[topic], time, serialize(message))
    return path


def decode(message, tree=None, **values):
    """By way of its bytes, as the product reads it."""
    kind = message.__msgtype__
    source = Source(BODY_13, Settings(**values), tree or TfBuffer(), 0)
    return source.decoder("", kind)(as_read(message))


def as_read(message):
    return _reader(message.__msgtype__)(serialize(message))


@functools.cache
def _reader(kind):
    return reader_from(known_types().fielddefs, kind)
