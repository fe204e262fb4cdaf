"""Counts the frames that a running camera node answers. Usage: image_topics.py RGBD [OPTION...]

It publishes RGBD's color/ and depth/ as realsense-ros does, with DDS at its defaults. Start
`ros2 launch pose_forecast_node forecast.launch.py source:=realsense_ros` beside it.
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image, PointCloud2

from pose_forecast_node.messages.common import stamp_of
from pose_forecast_node.ros.environment import ROS_FACTORY

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rgbd", type=Path)
parser.add_argument("--best-effort", action="store_true")
parser.add_argument("--size", type=int, nargs=2, default=(640, 480))
parser.add_argument("--fps", type=float, default=30)
parser.add_argument("--frames", type=int, default=300)
arguments = parser.parse_args()
width, height = arguments.size

matrix = json.loads((arguments.rgbd / "intrinsics.json").read_text())["intrinsic_matrix"]
matrix = np.reshape(matrix, (3, 3)).T * [[width / 640], [height / 480], [1]]
info = CameraInfo(width=width, height=height, k=matrix.ravel().tolist())


def images(folder, encoding):
    for path in sorted(arguments.rgbd.glob(f"{folder}/*")):
        array = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
        array = cv2.resize(array, (width, height), interpolation=cv2.INTER_NEAREST)
        image = Image(width=width, height=height, encoding=encoding, step=array[0].nbytes)
        image.data = ROS_FACTORY.octets(array.tobytes())
        yield image


frames = list(zip(images("color", "bgr8"), images("depth", "16UC1"), strict=True))
frames += frames[::-1]
rclpy.init()
node, qos = rclpy.create_node("driver"), QoSProfile(depth=1)
if arguments.best_effort:
    qos.reliability = ReliabilityPolicy.BEST_EFFORT
publishers = [
    node.create_publisher(kind, f"/camera/camera/{topic}", qos)
    for kind, topic in (
        (Image, "color/image_raw"),
        (Image, "aligned_depth_to_color/image_raw"),
        (CameraInfo, "color/camera_info"),
    )
]
answered = {}
node.create_subscription(
    PointCloud2,
    "skeletons",
    lambda cloud: answered.update({stamp_of(cloud.header): time.time_ns()}),
    100,
)
executor = rclpy.executors.SingleThreadedExecutor()
executor.add_node(node)


def publish(count):
    stamps, start = [], time.monotonic()
    for index in range(count):
        stamps.append(time.time_ns())
        for publisher, message in zip(
            publishers, (*frames[index % len(frames)], info), strict=True
        ):
            message.header = ROS_FACTORY.header(stamps[-1], "camera_color_optical_frame")
            publisher.publish(message)
        while (wait := start + (index + 1) / arguments.fps - time.monotonic()) > 0:
            executor.spin_once(wait)
    return stamps


while not answered:
    publish(len(frames))
counted = publish(arguments.frames + 10)[:-10]
delays = [(answered[stamp] - stamp) / 1e6 for stamp in counted if stamp in answered]
print(
    f"{len(delays)} of {len(counted)} frames answered; from publishing to skeletons, median "
    f"{np.median(delays):.0f} ms and p99 {np.percentile(delays, 99):.0f} ms"
)
