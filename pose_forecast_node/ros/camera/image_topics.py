"""Another driver's image topics, as a source of frames like a RealSense."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from pose_forecast_node.camera.frame import RgbdFrame
from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.camera.topics import FramePairer
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message
from pose_forecast_node.messages.images import CAMERA_INFO, IMAGE, Role
from pose_forecast_node.ros.subscriptions import check_topic_name, subscribe_safely

# Two deep, so that colour and depth still find each other when one is a frame ahead.
IMAGES = QoSProfile(depth=2, reliability=ReliabilityPolicy.BEST_EFFORT)


class ImageTopics:
    """Subscribes to colour, depth and CameraInfo, and gives `RgbdFrame`s."""

    up = None  # the driver's TF, or the people, say which way that is
    warnings = ()

    def __init__(self, node: Node, settings: CameraSettings) -> None:
        beside = "/".join([*settings.color_topic.split("/")[:-1], "camera_info"])
        topics: dict[Role, tuple[str, str, str]] = {
            "color": ("color_topic", settings.color_topic, IMAGE),
            "depth": ("depth_topic", settings.depth_topic, IMAGE),
            "info": ("camera_info_topic", settings.camera_info_topic or beside, CAMERA_INFO),
        }
        self.name = f"{settings.color_topic} and {settings.depth_topic}"
        self._pairer = FramePairer()
        self._latest: RgbdFrame | InputError | None = None
        for role, (parameter, topic, kind) in topics.items():
            check_topic_name(parameter, topic)
            subscribe_safely(node, kind, topic, partial(self._on_message, role), IMAGES)

    def read(self, now_ns: Callable[[], int]) -> RgbdFrame | None:
        latest, self._latest = self._latest, None
        if isinstance(latest, InputError):
            raise latest
        return latest

    def close(self) -> None:
        """The subscriptions go with the node."""

    def _on_message(self, role: Role, message: Message) -> None:
        try:
            self._latest = self._pairer.add(role, message) or self._latest
        except InputError as error:
            self._latest = error
