"""The camera's image with skeletons and forecasts drawn on it. It exists only if asked for."""

from contextlib import suppress

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import RgbdFrame
from pose_forecast_node.camera.overlay import draw_overlay
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import Message
from pose_forecast_node.outputs import forecast_cloud
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.ros.environment import ROS_FACTORY
from pose_forecast_node.ros.subscriptions import NEWEST, subscribe_safely

MAX_AGE_NS = 300_000_000


class Overlay:
    """Publishes the picture with the latest forecast drawn on it."""

    def __init__(self, node: Node, transforms: TfBuffer) -> None:
        self._publisher = node.create_publisher(Image, "~/overlay", 1)
        self._forecast: forecast_cloud.ReceivedForecast | None = None
        self._tree = transforms
        subscribe_safely(node, CLOUD, "pose_forecast/forecast", self._on_forecast, NEWEST)

    def _on_forecast(self, cloud: Message) -> None:
        self._forecast = forecast_cloud.decode(cloud)

    def publish(self, frame: RgbdFrame, present: Floats) -> None:
        if not self._publisher.get_subscription_count():
            return
        ahead, forecast = np.empty((0, 13, 3)), self._forecast
        if forecast and abs(frame.stamp_ns - forecast.stamp_ns) < MAX_AGE_NS:
            with suppress(InputError):  # without TF to the forecast's frame, only the present shows
                matrix = self._tree.lookup(frame.frame_id, forecast.frame_id, frame.stamp_ns)
                ahead = forecast.positions[-1] @ matrix[:3, :3].T + matrix[:3, 3]
        picture = draw_overlay(frame, present, ahead)
        height, width, _ = picture.shape
        image = Image(height=height, width=width, encoding="rgb8", step=3 * width)
        image.header = ROS_FACTORY.header(frame.stamp_ns, frame.frame_id)
        image.data = ROS_FACTORY.octets(picture.tobytes())
        self._publisher.publish(image)
