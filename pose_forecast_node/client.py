"""For programs that subscribe: our messages back as arrays. It needs neither ROS nor a model."""

import numpy as np

from pose_forecast_node.messages.cloud import Points, read_cloud
from pose_forecast_node.messages.common import Message
from pose_forecast_node.outputs.forecast_cloud import ReceivedForecast, decode
from pose_forecast_node.skeleton.body import BODY_13

JOINTS = BODY_13.joints
"""The names of the shipped model's joints, in order."""


def read_forecast(message: Message) -> ReceivedForecast:
    """A `~/forecast` message, from rclpy or rosbags."""
    return decode(message)


def read_people(message: Message) -> Points:
    """A `~/features` or `~/tasks` message as a NumPy record per person, by field name."""
    return np.array(read_cloud(message, tuple(field.name for field in message.fields)).reshape(-1))
