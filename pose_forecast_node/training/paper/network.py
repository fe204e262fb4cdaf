"""The network of Rahman et al. (2023), in the form published: channels first, with einsum."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn

from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.training.config import Initialisation, PaperShape
from pose_forecast_node.training.dct import dct_matrix

PRELU_SLOPE = 0.25


def initialise(weight: Tensor, summed: int, produced: int, scheme: Initialisation) -> None:
    """Uniform, for a matrix that sums `summed` terms into each of `produced` outputs."""
    bounds = {
        # The paper derives this as the standard deviation; its code uses it as the bound.
        "paper": math.sqrt(2 / ((1 + PRELU_SLOPE**2) * summed)),
        "uniform": 1 / math.sqrt(summed),
        "glorot": math.sqrt(6 / (summed + produced)),
        "he": math.sqrt(6 / summed),
    }
    nn.init.uniform_(weight, -bounds[scheme], bounds[scheme])


class PaperLayer(nn.Module):
    """One of the paper's separable graph convolutions."""

    def __init__(self, before: int, after: int, joints: int, shape: PaperShape) -> None:
        super().__init__()
        frames = shape.history
        self.time = nn.Parameter(torch.empty(joints, frames, frames))
        self.space = nn.Parameter(torch.empty(frames, joints, joints))
        self.channels, self.channels_norm = nn.Conv2d(before, after, 1), nn.BatchNorm2d(after)
        self.residual, self.residual_norm = nn.Conv2d(before, after, 1), nn.BatchNorm2d(after)
        self.dropout = nn.Dropout(shape.dropout)
        self.prelu = nn.PReLU(init=PRELU_SLOPE)
        initialise(self.time, frames, frames, shape.initialisation)
        initialise(self.space, joints, joints, shape.initialisation)
        initialise(self.channels.weight, before, after, shape.initialisation)

    def forward(self, x: Tensor) -> Tensor:
        """(batch, channels, time, joints)."""
        mixed = torch.einsum("bctj,jts->bcsj", x, self.time)
        mixed = torch.einsum("bctj,tjk->bctk", mixed, self.space).contiguous()
        mixed = self.dropout(self.channels_norm(self.channels(mixed)))
        activated: Tensor = self.prelu(mixed + self.residual_norm(self.residual(x)))
        return activated


class PaperNetwork(nn.Module):
    """Two people's history (N, T, 2, J, 3) to their next frames."""

    to_cosines: Tensor
    to_frames: Tensor

    def __init__(self, joints: int, shape: PaperShape) -> None:
        """`joints` counts one person's."""
        super().__init__()
        self.shape = shape
        widths = pairwise((3, *shape.channels, 3))
        self.layers = nn.Sequential(*(PaperLayer(a, b, 2 * joints, shape) for a, b in widths))
        self.over_time = nn.Linear(shape.history, shape.step)
        with torch.no_grad():
            for parameter in self.over_time.parameters():
                parameter.mul_(shape.output_gain)
        self.register_buffer("to_cosines", dct_matrix(shape.history), persistent=False)
        self.register_buffer("to_frames", dct_matrix(shape.step).T, persistent=False)

    def rollout(self, history: Tensor, frames: int = HORIZON) -> Tensor:
        """(pairs, T, 2, J, 3) to (pairs, frames, 2, J, 3)."""
        length, _, joints, _ = history.shape[1:]
        window, future = history.reshape(-1, length, 6 * joints), []
        for _ in range(math.ceil(frames / self.shape.step)):
            future.append(self._advance(window, length, 2 * joints))
            window = torch.cat([window, future[-1]], 1)[:, -length:]
        return torch.cat(future, 1)[:, :frames].reshape(-1, frames, 2, joints, 3)

    def _advance(self, window: Tensor, length: int, nodes: int) -> Tensor:
        terms = self.to_cosines @ window
        if self.shape.scrambled:  # on the way out time is put right, but joints and axes are not
            mixed = self.layers(terms.reshape(-1, 3, length, nodes)).transpose(2, 3)
        else:
            x = terms.reshape(-1, length, nodes, 3).permute(0, 3, 1, 2)
            mixed = self.layers(x).permute(0, 3, 1, 2)
        ahead = self.over_time(mixed.reshape(-1, nodes * 3, length))
        change: Tensor = self.to_frames @ ahead.transpose(1, 2)
        return window[:, -1:] + change

    def forward(self, history: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The outputs of PairNetwork. This one has no sense of its error, nor of a heading."""
        positions = self.rollout(history)
        ones = positions[..., 0] * 0 + 1
        nothing = ones[:, 0, :, :1] * 0
        return positions, ones, nothing, nothing[..., None] + torch.eye(3, device=ones.device)
