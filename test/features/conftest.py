import pytest

from pose_forecast_node import PoseEncoder


@pytest.fixture(scope="session")
def encoder():
    return PoseEncoder.load(backend="cpu")
