"""Builds an ONNX graph, node by node."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

INPUT = "image"


class Graph:
    """A float32 graph whose one input is `INPUT`, in an operator set that TensorRT 8.5 reads."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._weights: list[onnx.TensorProto] = []

    def node(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Inputs are the names of other nodes, or constants. Returns this node's name."""
        name, names = f"n{len(self._nodes)}", []
        for item in inputs:
            if not isinstance(item, str):
                self._weights.append(
                    numpy_helper.from_array(np.array(item), f"w{len(self._weights)}")
                )
            names.append(item if isinstance(item, str) else self._weights[-1].name)
        self._nodes.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def serialized(self, input_shape: list[int], outputs: dict[str, list[int]]) -> bytes:
        given, *results = (
            helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)
            for name, shape in {INPUT: input_shape, **outputs}.items()
        )
        graph = helper.make_graph(self._nodes, "camera", [given], results, self._weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
        return bytes(model.SerializeToString())
