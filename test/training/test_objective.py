import numpy as np
import torch

from pose_forecast_node import Forecaster
from pose_forecast_node.forecast.model_info import SHIPPED_MODEL
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.training.config import AS_RECORDED, Schedule
from pose_forecast_node.training.export import read_network
from pose_forecast_node.training.objective import forecasting
from pose_forecast_node.training.sampler import Sampler


def test_a_relative_loss_counts_unpredictable_people_for_less():
    network = read_network(SHIPPED_MODEL, Forecaster.load(backend="cpu").info).eval()
    still = np.repeat(two_people_meeting(1, seed=1)[:1, :1], 100, 0)
    erratic = still + np.random.default_rng(0).normal(0, 0.05, (100, 1, 1, 3)).cumsum(0)
    sampler = Sampler([still, erratic], BODY_13, 10, AS_RECORDED, 0)
    plain, relative = (
        forecasting(network, sampler, Schedule(batch=32, relative=power))(
            torch.Generator().manual_seed(0), 1
        ).item()
        for power in (0, 1)
    )
    assert relative < 0.8 * plain
