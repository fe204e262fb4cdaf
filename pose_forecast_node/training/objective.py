"""The forecasting networks, and what they are trained to do."""

import torch
from torch import Tensor

from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.training.config import PairShape, PaperShape, Schedule
from pose_forecast_node.training.layout import length
from pose_forecast_node.training.loop import Objective
from pose_forecast_node.training.network import PairNetwork
from pose_forecast_node.training.paper.network import PaperNetwork
from pose_forecast_node.training.sampler import Sampler

Network = PairNetwork | PaperNetwork

RADIUS_QUANTILE = 0.99


def build_network(skeleton: Skeleton, shape: PairShape | PaperShape) -> Network:
    if isinstance(shape, PaperShape):
        return PaperNetwork(len(skeleton), shape)
    return PairNetwork(skeleton, shape)


def forecasting(network: Network, sampler: Sampler, schedule: Schedule) -> Objective:
    def loss(rng: torch.Generator, progress: float) -> Tensor:
        windows = (
            sampler.draw(schedule.batch, rng).contiguous().to(next(network.parameters()).device)
        )
        return _loss(network, windows, schedule.loss_frames, progress >= schedule.sketch_share)

    return loss


def _loss(network: Network, windows: Tensor, frames: int, roll_out: bool) -> Tensor:
    """Mean joint distance, plus the loss that makes radii a quantile of that distance."""
    history, truth = windows[:, : network.shape.history], windows[:, network.shape.history :]
    if isinstance(network, PaperNetwork):
        return length(network.rollout(history, frames) - truth[:, :frames]).mean()
    positions, radii, _, _ = network(history, roll_out)
    errors = length(positions - truth)[..., 0]
    excess = errors.detach() - radii
    pinball = torch.maximum(RADIUS_QUANTILE * excess, (RADIUS_QUANTILE - 1) * excess)
    return errors[:, :frames].mean() + pinball.mean()
