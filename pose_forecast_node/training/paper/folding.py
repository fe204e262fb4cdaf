"""The paper's trained layers, rearranged for export. They give the same numbers, sooner."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from pose_forecast_node.training.paper.network import PaperLayer, PaperNetwork


def folded(network: PaperNetwork) -> PaperNetwork:
    fast = copy.deepcopy(network).cpu().eval()
    layers = [_FoldedLayer(layer) for layer in fast.layers if isinstance(layer, PaperLayer)]
    fast.layers = nn.Sequential(_SwapAxisPairs(), *layers, _SwapAxisPairs())
    return fast


class _SwapAxisPairs(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.permute(2, 3, 0, 1)


class _FoldedLayer(nn.Module):
    """Works on (time, joints, batch, channels), where each product is a plain MatMul."""

    def __init__(self, layer: PaperLayer) -> None:
        super().__init__()
        channels = fuse_conv_bn_eval(layer.channels, layer.channels_norm)
        residual = fuse_conv_bn_eval(layer.residual, layer.residual_norm)
        assert channels.bias is not None and residual.bias is not None
        self.after, self.before = channels.weight.shape[:2]
        self.channels = nn.Parameter(channels.weight.flatten(1))
        self.residual = nn.Parameter(residual.weight.flatten(1))
        self.bias = nn.Parameter(channels.bias + residual.bias)
        self.time = nn.Parameter(layer.time.transpose(1, 2).contiguous())
        self.space = nn.Parameter(layer.space.transpose(1, 2).contiguous())
        self.slope = layer.prelu.weight.item()

    def forward(self, x: Tensor) -> Tensor:
        rows = x.reshape(-1, self.before)
        # Channels commute with time and joints, so those are mixed on the narrower side.
        if self.after < self.before:
            mixed = self._mix(functional.linear(rows, self.channels), self.after)
            total = functional.linear(rows, self.residual, self.bias) + mixed
        else:
            both = torch.cat([self._mix(rows, self.before), rows], 1)
            total = functional.linear(both, torch.cat([self.channels, self.residual], 1), self.bias)
        activated = functional.leaky_relu(total, self.slope)
        return activated.reshape(*self.space.shape[:2], -1, self.after)

    def _mix(self, rows: Tensor, width: int) -> Tensor:
        # ONNX Runtime folds a transpose into the MatMul that follows it.
        in_time = self.time @ rows.reshape(*self.space.shape[:2], -1).transpose(0, 1)
        return (self.space @ in_time.transpose(0, 1)).reshape(-1, width)
