"""A model with its learned layers in FP16. Geometry stays FP32: FP16 is 8 mm coarse at 10 m."""

import onnx
from onnx.helper import make_node

from pose_forecast_node.runtime.model_file import ModelFile


def in_half_precision(model: ModelFile) -> ModelFile:
    proto, nodes = onnx.load_from_string(model.graph), []
    for node in proto.graph.node:
        if node.op_type != "Gemm":
            nodes.append(node)
            continue
        (output,) = node.output
        for index, name in enumerate(node.input):
            node.input[index] = narrow = f"{output}.in{index}"
            nodes.append(make_node("Cast", [name], [narrow], to=onnx.TensorProto.FLOAT16))
        node.output[0] = f"{output}.half"
        nodes += [node, make_node("Cast", node.output, [output], to=onnx.TensorProto.FLOAT)]
    graph = proto.graph
    graph.CopyFrom(
        onnx.helper.make_graph(nodes, graph.name, graph.input, graph.output, graph.initializer)
    )
    return ModelFile.of(model.path, proto.SerializeToString())
