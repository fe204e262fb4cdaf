"""A figure drawn by us in colour and depth, and a pose model that always reports it."""

import functools

import numpy as np
import onnx
from onnx import helper, numpy_helper

from pose_forecast_node.camera.depth import UNDER_SKIN
from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support import messages as m

LENS = Intrinsics(np.array([[610.0, 0, 322], [0, 612, 238], [0, 0, 1]]), np.zeros(5))
WALL = 4.0
TOPICS = {
    "info": "/camera/camera/color/camera_info",
    "color": "/camera/camera/color/image_raw",
    "depth": "/camera/camera/aligned_depth_to_color/image_raw",
}
# Facing the camera from 2.6 m, in its optical frame.
POSE = BODY_13.rest_pose[:, [1, 2, 0]] * [1, -1, -1] + [0.2, -0.05, 2.6]


def keypoints_of(pose):
    return np.column_stack([LENS.pixels(pose), np.full(13, 0.9)])


def draw(pose=POSE, baseline=0.0, stamp=0, lens=LENS):
    """A slab for the torso and a disc of skin in front of each joint, before a wall."""
    skin = pose * (1 - UNDER_SKIN / norm(pose))[:, None] + [baseline, 0, 0]
    pixels, (rows, columns) = lens.pixels(skin), np.mgrid[:480, :640]
    depth, left, top, (right, bottom) = (
        np.full((480, 640), WALL, "f4"),
        pixels[8, 0],
        pixels[1, 1],
        pixels[7],
    )
    depth[int(top) : int(bottom), int(left) : int(right)] = skin[[1, 7], 2].mean()
    for joint in np.argsort(-skin[:, 2]):
        radius = (7 if 3 <= joint <= 8 else 14) * lens.matrix[0, 0] / LENS.matrix[0, 0]
        depth[np.hypot(columns - pixels[joint, 0], rows - pixels[joint, 1]) < radius] = skin[
            joint, 2
        ]
    rgb = np.where(depth[..., None] < WALL, [200, 30, 30], [90, 120, 160]).astype(np.uint8)
    return RgbdFrame(stamp, "optical", rgb, depth, lens)


def write_pose_model(path, form="yolo"):
    """Reports POSE twice over, and a third person with a low score. It reads 320 by 320."""
    coco = np.zeros((17, 3))
    coco[m.COCO_SLOTS] = (keypoints_of(POSE) + [0, 80, 0]) / [2, 2, 1]
    keypoints = np.stack([coco + [1, 0, 0], coco, coco + [50, 0, 0]])
    boxes = np.array([[150, 60, 210, 260, 0.8], [151, 60, 211, 260, 0.9], [250, 60, 310, 260, 0.1]])
    centred = np.column_stack(
        [(boxes[:, :2] + boxes[:, 2:4]) / 2, boxes[:, 2:4] - boxes[:, :2], boxes[:, 4]]
    )
    outputs = {
        "yolo": [np.hstack([centred, keypoints.reshape(3, -1)]).T],
        "rtmo": [boxes, keypoints],
        "other": [boxes],
    }[form]

    def port(name, shape):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    values = {f"out{i}": output[None].astype("f4") for i, output in enumerate(outputs)}
    nodes = [
        helper.make_node("Constant", [], [k], value=numpy_helper.from_array(v))
        for k, v in values.items()
    ]
    graph = helper.make_graph(
        nodes,
        "fixed",
        [port("image", [1, 3, 320, 320])],
        [port(k, v.shape) for k, v in values.items()],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7), path
    )
    return str(path)


def image(array, encoding, header):
    data, (height, width) = np.frombuffer(array.tobytes(), "u1"), array.shape[:2]
    size = {"height": height, "width": width, "step": len(data) // height}
    return m.make("sensor_msgs/msg/Image", header=header, encoding=encoding, data=data, **size)


def camera_info(matrix, header, **fields):
    fields = {"height": 480, "width": 640} | fields
    return m.make("sensor_msgs/msg/CameraInfo", header=header, k=matrix.ravel(), **fields)


def millimetres(depth):
    return (1000 * depth).round().astype("u2")


drawn = functools.cache(draw)


def image_messages(stamp, color="rgb8", depth="16UC1", matrix=LENS.matrix, frame_id="optical"):
    """CameraInfo, colour and depth, each with the topic that realsense-ros gives it."""
    frame, header = drawn(), m.header(stamp, frame_id)
    arrays = {
        "rgb8": frame.rgb,
        "bgr8": frame.rgb[..., ::-1],
        "16UC1": millimetres(frame.depth),
        "32FC1": np.where(frame.depth < WALL, frame.depth, np.inf).astype("f4"),
    }
    return {
        TOPICS["info"]: camera_info(matrix, header),
        TOPICS["color"]: image(arrays[color], color, header),
        TOPICS["depth"]: image(arrays[depth], depth, header),
    }
