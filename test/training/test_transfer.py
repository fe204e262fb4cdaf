import pytest
import torch

from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import SHIPPED_MODEL
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.training.config import PairShape
from pose_forecast_node.training.export import read_network
from pose_forecast_node.training.network import PairNetwork
from pose_forecast_node.training.transfer import transfer


@pytest.mark.parametrize("step", [7, 10, 25])
def test_the_sketch_survives_a_change_of_the_rollouts_step(step):
    info = Forecaster.load(backend="cpu").info
    earlier = read_network(SHIPPED_MODEL, info)
    network = PairNetwork(info.skeleton, PairShape(step=step)).eval()
    transfer(earlier, network)
    walking = torch.tensor(two_people_meeting(3)[None, 50:60]).float()
    before, after = (
        n(torch.nn.functional.pad(walking, (0, 1)), False)[0] for n in (earlier, network)
    )
    assert (before - walking[:, -1]).norm(dim=-1).max() > 0.3
    assert (after - before).norm(dim=-1).max() < 0.02
