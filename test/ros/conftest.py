"""These tests import rclpy outright: without ROS they fail, they do not skip."""

import pytest

from pose_forecast_node.ros.environment import ros_context, stay_on_loopback
from support.ros import Peer


@pytest.fixture(autouse=True)
def loopback():
    stay_on_loopback()


@pytest.fixture
def peer(loopback):
    with ros_context() as context:
        peer = Peer(context)
        yield peer
        peer.close()
