"""Rewrites Google's TFLite graphs as ONNX, so that both backends can run them.

The general converters need TensorFlow, which is larger than all the rest of this package's needs.
"""

from typing import Any

import numpy as np
import tflite
from scipy.sparse import csr_matrix

from pose_forecast_node.camera.graph import INPUT, Graph

_TYPES = {0: "<f4", 1: "<f2", 2: "<i4"}
_INDEX_VECTORS = {1: "Int32Vector", 2: "Uint16Vector", 3: "Uint8Vector"}
_OPTIONS = {
    "CONV_2D": "Conv2DOptions",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2DOptions",
    "MAX_POOL_2D": "Pool2DOptions",
    "ADD": "AddOptions",
    "RESIZE_BILINEAR": "ResizeBilinearOptions",
    "DEPTH_TO_SPACE": "DepthToSpaceOptions",
    "CONCATENATION": "ConcatenationOptions",
}
_SAME_PADDING, _RELU, _RELU6 = 0, 1, 3
_CHANNELS_FIRST, _CHANNELS_LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def to_onnx(data: bytes, cuts: tuple[int, ...] = ()) -> list[bytes]:
    """The first two outputs, and only what they need. Images become channels-first.

    The network is cut at the tensors of these numbers, into graphs that run one after another.
    """
    model = tflite.Model.GetRootAsModel(data, 0)
    graph = model.Subgraphs(0)
    starts = [graph.Inputs(0), *cuts]
    ends = [*([cut] for cut in cuts), [graph.Outputs(0), graph.Outputs(1)]]
    return [_Converter(model, start).convert(end) for start, end in zip(starts, ends, strict=True)]


def _table(kind: str, table: Any) -> Any:
    typed = getattr(tflite, kind)()
    typed.Init(table.Bytes, table.Pos)
    return typed


class _Converter(Graph):
    def __init__(self, model: Any, start: int) -> None:
        super().__init__()
        self._model, self._graph, self._start = model, model.Subgraphs(0), start
        operators = map(self._graph.Operators, range(self._graph.OperatorsLength()))
        self._producer = {operator.Outputs(0): operator for operator in operators}
        sums = [o for o in self._producer.values() if self._kind(o) == "ADD"]
        self._summed = {tensor for o in sums for tensor in o.InputsAsNumpy().tolist()}
        self._names: dict[int, str] = {start: INPUT}

    def convert(self, wanted: list[int]) -> bytes:
        for tensor in sorted(self._needed(wanted), key=list(self._producer).index):
            self._names[tensor] = self._translate(self._producer[tensor])
        outputs = {self._names[tensor]: self._port(tensor) for tensor in wanted}
        return self.serialized(self._port(self._start), outputs)

    def _port(self, tensor: int) -> list[int]:
        shape = self._shape(tensor)
        return [shape[axis] for axis in _CHANNELS_FIRST] if len(shape) == 4 else shape

    def _needed(self, tensors: list[int]) -> set[int]:
        found, waiting = set(), list(tensors)
        while waiting:
            tensor = waiting.pop()
            operator = None if tensor == self._start else self._producer.get(tensor)
            if operator and tensor not in found and self._kind(operator) != "DEQUANTIZE":
                found.add(tensor)
                waiting += operator.InputsAsNumpy().tolist()
        return found

    def _kind(self, operator: Any) -> str:
        return str(
            tflite.opcode2name(self._model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
        )

    def _shape(self, tensor: int) -> list[int]:
        return list(self._graph.Tensors(tensor).ShapeAsNumpy().tolist())

    def _values(self, index: int) -> Any:
        if index in self._producer:  # stored in half precision, and perhaps sparse
            return self._values(self._producer[index].Inputs(0)).astype("f4")
        tensor = self._graph.Tensors(index)
        values = self._model.Buffers(tensor.Buffer()).DataAsNumpy().view(_TYPES[tensor.Type()])
        if sparsity := tensor.Sparsity():
            last = sparsity.DimMetadata(sparsity.DimMetadataLength() - 1)
            starts = _table(_INDEX_VECTORS[last.ArraySegmentsType()], last.ArraySegments())
            columns = _table(_INDEX_VECTORS[last.ArrayIndicesType()], last.ArrayIndices())
            parts = values.astype("f4"), columns.ValuesAsNumpy(), starts.ValuesAsNumpy()
            values = csr_matrix(parts, (len(parts[2]) - 1, self._shape(index)[-1])).toarray()
        return values.reshape(self._shape(index))

    def _translate(self, operator: Any) -> str:
        kind, inputs = self._kind(operator), operator.InputsAsNumpy().tolist()
        options = _table(_OPTIONS[kind], operator.BuiltinOptions()) if kind in _OPTIONS else None
        name = self._operation(kind, inputs, self._shape(operator.Outputs(0)), options)
        activation = getattr(options, "FusedActivationFunction", int)()
        if activation == _RELU6 and kind == "CONV_2D" and operator.Outputs(0) in self._summed:
            # TensorRT-RTX 1.4 fuses Conv, Clip and Add into something else.
            return self.node("Min", self.node("Relu", name), np.float32(6))
        if activation == _RELU6:
            return self.node("Clip", name, np.float32(0), np.float32(6))
        return self.node("Relu", name) if activation == _RELU else name

    def _operation(self, kind: str, inputs: list[int], shape: list[int], options: Any) -> str:
        x, before = self._names[inputs[0]], self._shape(inputs[0])
        match kind:
            case "CONV_2D" | "DEPTHWISE_CONV_2D":
                order, group = (
                    (_CHANNELS_FIRST, 1) if kind == "CONV_2D" else ([3, 0, 1, 2], before[3])
                )
                weights = self._values(inputs[1]).transpose(order)
                window = _window(options, list(weights.shape[2:]), before, shape)
                return self.node("Conv", x, weights, self._values(inputs[2]), group=group, **window)
            case "MAX_POOL_2D":
                kernel = [options.FilterHeight(), options.FilterWidth()]
                return self.node("MaxPool", x, **_window(options, kernel, before, shape))
            case "PAD":
                return self.node(
                    "Pad", x, self._values(inputs[1])[_CHANNELS_FIRST].T.ravel().astype("i8")
                )
            case "RESIZE_BILINEAR":
                scales = (np.array(shape) / before)[_CHANNELS_FIRST].astype("f4")
                mode = "half_pixel" if options.HalfPixelCenters() else "asymmetric"
                return self.node(
                    "Resize", x, "", scales, mode="linear", coordinate_transformation_mode=mode
                )
            case "DEPTH_TO_SPACE":
                return self.node("DepthToSpace", x, blocksize=options.BlockSize())
            case "RESHAPE":
                # What has been reshaped once, and perhaps joined, is in TFLite's order already.
                if self._kind(self._producer[inputs[0]]) not in ("RESHAPE", "CONCATENATION"):
                    x = self.node("Transpose", x, perm=_CHANNELS_LAST)
                return self.node("Reshape", x, shape)
            case "CONCATENATION":
                return self.node("Concat", *(self._names[i] for i in inputs), axis=options.Axis())
            case _:
                same = {"ADD": "Add", "LOGISTIC": "Sigmoid"}[kind]
                return self.node(same, *(self._names[i] for i in inputs))


def _window(options: Any, kernel: list[int], before: list[int], after: list[int]) -> dict[str, Any]:
    strides = [options.StrideH(), options.StrideW()]
    total = np.maximum((np.array(after[1:3]) - 1) * strides + kernel - before[1:3], 0)
    total *= options.Padding() == _SAME_PADDING
    pads = np.concatenate([total // 2, total - total // 2]).tolist()
    return {"kernel_shape": kernel, "strides": strides, "pads": pads}
