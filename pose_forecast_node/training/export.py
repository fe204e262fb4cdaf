"""Between a torch network and the model file that every backend runs."""

import io
import math
import warnings
from pathlib import Path

import msgspec
import onnx
import torch
from onnx import numpy_helper

from pose_forecast_node._util.files import staged
from pose_forecast_node._util.yaml_file import checked
from pose_forecast_node.errors import ModelError
from pose_forecast_node.forecast.model_info import ModelInfo
from pose_forecast_node.runtime.backend import Ports
from pose_forecast_node.runtime.model_file import BLANK_SEAL, METADATA_KEY, read_model_file, seal
from pose_forecast_node.training.config import PairShape
from pose_forecast_node.training.network import PairNetwork
from pose_forecast_node.training.objective import Network
from pose_forecast_node.training.paper.folding import folded

OPSET = 13  # from 17 on, layer norm becomes an operator that TensorRT 8.5 lacks
OUTPUTS = ["positions", "radii", "context", "heading"]


def write_model(network: Network, info: ModelInfo, path: Path) -> None:
    ports = Ports("history", (info.history, 2, len(info.skeleton), 3 + info.gaps), OUTPUTS)
    if isinstance(network, PairNetwork):
        write_graph(network, ports, info, path, halve=True)
    else:
        write_graph(folded(network), ports, info, path, halve=False)


def write_graph(
    network: torch.nn.Module, ports: Ports, info: msgspec.Struct, path: Path, *, halve: bool
) -> None:
    example = torch.rand(2, *ports.item_shape)
    traced = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about shapes fixed by tracing, which is what we want
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            traced,  # type: ignore[arg-type]
            input_names=[ports.input],
            output_names=ports.outputs,
            dynamic_axes={name: {0: "batch"} for name in [ports.input, *ports.outputs]},
            opset_version=OPSET,
            do_constant_folding=False,  # weights keep their names, so `adapt` can read them back
            dynamo=False,  # the newer exporter cannot write an opset this old
        )
    model = onnx.load_from_string(traced.getvalue())
    if halve:
        _store_as_half(model.graph)
    metadata = {METADATA_KEY: msgspec.json.encode(info).decode(), "checksum": BLANK_SEAL}
    onnx.helper.set_model_props(model, metadata)
    with staged(path) as scratch:
        scratch.write_bytes(seal(model.SerializeToString()))


def _store_as_half(graph: onnx.GraphProto) -> None:
    """Halves the file. They were trained in 16 bits, and every backend widens them on loading."""
    for weight in graph.initializer:
        if math.prod(weight.dims) > 20_000:
            name, values = weight.name, numpy_helper.to_array(weight).astype("f2")
            weight.CopyFrom(numpy_helper.from_array(values, f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, widen)


def read_network(path: Path, info: ModelInfo) -> PairNetwork:
    if info.network.get("kind") != "pair":
        raise ModelError(f"{path} holds the paper's network, which can be trained but not adapted.")
    network = PairNetwork(
        info.skeleton, checked(info.network | {"gaps": info.gaps}, PairShape, path)
    )
    graph = onnx.load_from_string(read_model_file(path).graph).graph
    weights = {item.name: torch.tensor(numpy_helper.to_array(item)) for item in graph.initializer}
    # Weights stored as halves, and copies of equal weights, get their names from a node.
    for node in graph.node:
        if node.op_type in ("Identity", "Cast") and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network.eval()
