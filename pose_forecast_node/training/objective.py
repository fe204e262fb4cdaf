"""The forecasting networks, and what they are trained to do."""

import gc
from typing import Any

import torch
from torch import Tensor, nn

from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.training.config import PairShape, PaperShape, Schedule
from pose_forecast_node.training.layout import length
from pose_forecast_node.training.loop import Objective
from pose_forecast_node.training.network import PairNetwork
from pose_forecast_node.training.paper.network import PaperNetwork
from pose_forecast_node.training.sampler import Sampler

Network = PairNetwork | PaperNetwork

RADIUS_QUANTILE = 0.99
LEAST_ERROR = 1e-3  # metres, since a logarithm needs more than 0


def build_network(skeleton: Skeleton, shape: PairShape | PaperShape) -> Network:
    if isinstance(shape, PaperShape):
        return PaperNetwork(len(skeleton), shape)
    return PairNetwork(skeleton, shape)


def as_input(network: Network, history: Tensor) -> Tensor:
    """A batch's history, without its last channel for a network that does not read gaps."""
    return history if network.shape.gaps else history[..., :3]


def forecasting(network: Network, sampler: Sampler, schedule: Schedule) -> Objective:
    """With the sampler on a GPU, a step is one CUDA graph: its kernels are too small to launch."""
    graphs: dict[bool, Any] = {}

    def loss(rng: torch.Generator, progress: float) -> Tensor:
        roll_out = progress >= schedule.sketch_share
        step = _Step(network, sampler, schedule, roll_out)
        if sampler.device.type != "cuda":
            return step.loss(rng)
        unused = torch.empty(1, device=sampler.device)  # a graphed module must have an input
        if roll_out not in graphs:
            graphs.clear()
            gc.collect()  # the last stage's autograd nodes must not outlive it
            graphs[roll_out] = torch.cuda.make_graphed_callables(
                step, (unused,), allow_unused_input=True
            )
            torch.manual_seed(rng.initial_seed())  # recording drew numbers
        replayed: Tensor = graphs[roll_out](unused)
        return replayed

    return loss


class _Step(nn.Module):
    """Draws a batch. Its loss is the mean joint distance, plus one that makes radii a quantile."""

    def __init__(
        self, network: Network, sampler: Sampler, schedule: Schedule, roll_out: bool
    ) -> None:
        super().__init__()
        self.network = network
        self._sampler, self._schedule, self._roll_out = sampler, schedule, roll_out

    def forward(self, _: Tensor) -> Tensor:
        return self.loss(torch.cuda.default_generators[torch.cuda.current_device()])

    def loss(self, rng: torch.Generator) -> Tensor:
        network, frames = self.network, self._schedule.loss_frames
        device = next(network.parameters()).device
        history, truth = (x.to(device) for x in self._sampler.draw(self._schedule.batch, rng))
        history, known, truth = (
            as_input(network, history),
            ~truth[..., 0].isnan(),
            truth.nan_to_num(),
        )
        if isinstance(network, PaperNetwork):
            errors = length(network.rollout(history, frames) - truth[:, :frames])[..., 0]
            return (errors * known[:, :frames]).mean()
        positions, radii, _, _ = network(history, self._roll_out)
        errors = length(positions - truth)[..., 0]
        # In logarithms, so that the small radii of people who stand count as much as a runner's.
        excess = torch.log((errors.detach() + LEAST_ERROR) / radii) * known
        pinball = torch.maximum(RADIUS_QUANTILE * excess, (RADIUS_QUANTILE - 1) * excess)
        # Otherwise the people who are least predictable decide most of each step.
        weights = radii.detach()[:, -1:].mean(3, keepdim=True).pow(-self._schedule.relative)
        weighted: Tensor = errors * known * weights / weights.mean()
        return weighted[:, :frames].mean() + pinball.mean()
