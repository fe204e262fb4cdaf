"""These tests import rclpy outright: without ROS they fail, they do not skip."""

from pathlib import Path

import pytest

from pose_forecast_node.ros.environment import ros_context, stay_on_loopback
from support import interfaces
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


@pytest.fixture
def env(loopback):
    """For a process that needs the trackers' message types."""
    env = interfaces.generate()
    return env | {"PYTHONPATH": f"{Path(__file__).parents[1]}:{env['PYTHONPATH']}"}
