"""The camera node: RGB-D frames in, skeletons out."""

import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2

from pose_forecast_node.camera.checks import SetupCheck
from pose_forecast_node.camera.coarse_depth import coarse_depth
from pose_forecast_node.camera.frame import RgbdFrame
from pose_forecast_node.camera.mounting import CameraMount
from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.camera.skeletons import detect_people, load_detector
from pose_forecast_node.diagnostics.health import Level, Status
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages import depth_image, skeleton_cloud, tf
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.outputs.diagnostics import Diagnostics
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.ros.camera.dds import room_for_images
from pose_forecast_node.ros.camera.image_topics import ImageTopics
from pose_forecast_node.ros.camera.overlay import Overlay
from pose_forecast_node.ros.environment import ROS_FACTORY, message_class
from pose_forecast_node.ros.parameters import declare_settings, settings_of
from pose_forecast_node.ros.subscriptions import LATCHED, subscribe_tf
from pose_forecast_node.ros.tools.audience import Audience
from pose_forecast_node.ros.transport import NodeTransport

BLIND_AFTER = 0.5  # seconds


class CameraNode(Node):
    """Finds people in a RealSense's frames or in image topics, and publishes `skeletons`."""

    def __init__(self, **options: Any) -> None:
        with room_for_images():
            super().__init__("pose_forecast_camera", **options)
        declare_settings(
            self, CameraSettings(), lambda: "Parameters are read at start. Restart it."
        )
        self._settings = settings_of(self, CameraSettings())
        self._mount = CameraMount(self._settings)
        self._published: deque[float] = deque(maxlen=30)
        self._problem, self._people = "", 0
        self._static_tf: Any = None
        self._links: dict[str, StampedTransform] = {}
        self._transforms = TfBuffer()
        self._check = SetupCheck(self._transforms)

    def start(self) -> bool:
        settings = self._settings
        with suppress(InputError):  # only the PyPI wheels of ROS lack tf2_msgs
            self._static_tf = self.create_publisher(
                message_class(tf.TF_MESSAGE), "/tf_static", LATCHED
            )
        if settings.color_topic or settings.overlay:
            subscribe_tf(self, self._transforms)
        if settings.color_topic:
            self._source: Any = ImageTopics(self, settings, self._transforms, self._publish_tf)
        else:
            from pose_forecast_node.camera.realsense import RealSense  # topics need no SDK

            self._source = RealSense(settings)
            self._publish_tf(*self._mount.links())
        self._detector = load_detector(settings.pose_model, settings.backend)
        self._skeletons = self.create_publisher(PointCloud2, "skeletons", 5)
        beside = depth_image.topic_beside(self.resolve_topic_name("skeletons"))
        self._depths = self.create_publisher(Image, beside, 5)
        self._audience = Audience(self._skeletons)
        self._overlay = Overlay(self, self._transforms) if settings.overlay else None
        Diagnostics(NodeTransport(self), "camera", self._status)
        return True

    def work(self, executor: Any) -> None:
        if self._settings.recording and not self._audience.ready():
            self._problem = "The recording starts when something subscribes to skeletons."
            executor.spin_once(0.02)
            return
        # Only one of the two may wait: the executor for topics, or the SDK for its frames.
        executor.spin_once(0.1 if self._settings.color_topic else 0)
        try:
            if (frame := self._source.read(lambda: self.get_clock().now().nanoseconds)) is not None:
                self._publish(frame)
        except InputError as error:
            self._problem = str(error)
        except Exception as error:  # no image may stop the node
            self._problem = f"Internal error: {error!r}."

    def close(self) -> None:
        self._source.close()

    def _publish(self, frame: RgbdFrame) -> None:
        if self._depths.get_subscription_count():  # first, so that it is there for the skeletons
            self._depths.publish(depth_image.encode(ROS_FACTORY, coarse_depth(frame)))
        detections, mount = detect_people(self._detector, frame), self._mount
        seen = detections.observation
        self._check.verify(seen)
        if mount.update_gravity(self._source.up):
            self._publish_tf(*mount.links())
        if not self._settings.color_topic:
            seen = replace(seen, frame_id=mount.frame, poses=seen.poses @ mount.from_optical)
        self._skeletons.publish(skeleton_cloud.encode(ROS_FACTORY, seen, detections.confidence))
        self._published.append(time.monotonic())
        self._problem, self._people = "", len(seen.poses)
        if self._overlay:
            self._overlay.publish(frame, detections.observation.poses)
        self._detector.search()  # while the next frame is on its way

    def _publish_tf(self, *links: StampedTransform) -> None:
        for link in links:
            self._links[link.child] = link
            self._transforms.add(link, static=True)
        if self._static_tf is not None:
            now = self.get_clock().now().nanoseconds
            self._static_tf.publish(tf.encode(ROS_FACTORY, list(self._links.values()), now))

    def _status(self) -> Status:
        values, times = (
            {"backend": self._detector.backend, "camera": self._source.name},
            self._published,
        )
        warnings = " ".join(self._source.warnings)
        if not times or time.monotonic() - times[-1] > BLIND_AFTER:
            cause = (
                self._problem or f"No frames are arriving from {self._source.name or 'the camera'}."
            )
            return Status(
                Level.ERROR, f"Blind, so publishing nothing. {cause} {warnings}".strip(), values
            )
        values["people"] = str(self._people)
        values["rate_hz"] = f"{(len(times) - 1) / max(times[-1] - times[0], 1e-3):.1f}"
        return Status(Level.WARN if warnings else Level.OK, warnings or "Finding people.", values)
