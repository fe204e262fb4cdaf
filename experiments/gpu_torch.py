"""Our network in torch on the GPU, for comparison with TensorRT."""

from collections.abc import Callable

import torch

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.forecast.model_info import ModelInfo
from pose_forecast_node.runtime.model_file import ModelFile
from pose_forecast_node.training.export import read_network


@torch.no_grad()
def torch_run(
    model: ModelFile, info: ModelInfo, example: Floats, *, graph: bool
) -> Callable[[Floats], Floats]:
    network = read_network(model.path, info).requires_grad_(False).cuda()
    if not graph:
        return lambda history: network(torch.from_numpy(history).cuda())[0].cpu().numpy()

    given, recorded = torch.from_numpy(example).cuda(), torch.cuda.CUDAGraph()
    for _ in range(3):  # the libraries set themselves up on first use, which capture forbids
        network(given)
    with torch.cuda.graph(recorded):
        positions = network(given)[0]

    def run(history: Floats, _weights: object = network) -> Floats:  # the graph does not own them
        given.copy_(torch.from_numpy(history))
        recorded.replay()
        forecast: Floats = positions.cpu().numpy()
        return forecast

    return run
