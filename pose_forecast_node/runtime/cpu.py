"""The CPU backend: ONNX Runtime on one thread."""

import os
import threading
from typing import Any

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import ModelError
from pose_forecast_node.runtime.backend import Ports
from pose_forecast_node.runtime.model_file import METADATA_KEY, ModelFile

# ONNX Runtime's official builds report usage to their maker unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()

CHUNK = 16  # larger batches run in pieces, which stay in the cache and bound the memory
ANY_SIZE = 640  # for an image model that takes any height and width


class CpuBackend:
    """Runs a model's graph on float32 batches, in ONNX Runtime."""

    name = "cpu"

    def __init__(self, model: ModelFile, *, convolutional: bool = False) -> None:
        self._any_batch = _session(model, {}, convolutional)
        (graph_input,) = self._any_batch.get_inputs()
        # With every shape known, a fifth of the work folds away. One item is the usual case.
        batch = graph_input.shape[0]
        named = isinstance(batch, str)
        self._one_item = _session(model, {batch: 1}, convolutional) if named else self._any_batch
        outputs = [output.name for output in self._any_batch.get_outputs()]
        shape = tuple(n if isinstance(n, int) else ANY_SIZE for n in graph_input.shape[1:])
        self.ports = Ports(graph_input.name, shape, outputs, None if named else batch)
        one = self._one_item
        fixed = all(map(_is_fixed, [*one.get_inputs(), *one.get_outputs()]))
        self._bound = _BoundSession(one) if fixed else None
        metadata = self._any_batch.get_modelmeta().custom_metadata_map
        self.metadata: str = metadata.get(METADATA_KEY, "")

    def run(self, batch: Floats) -> list[Floats]:
        if self._bound and batch.shape == self._bound.input.shape:
            return self._bound.run(batch)
        if len(batch) <= CHUNK:
            session = self._one_item if len(batch) == 1 else self._any_batch
            return list(session.run(self.ports.outputs, {self.ports.input: batch}))
        pieces = [self.run(batch[start : start + CHUNK]) for start in range(0, len(batch), CHUNK)]
        return [np.concatenate(output) for output in zip(*pieces, strict=True)]


class _BoundSession:
    """A graph of fixed shapes on buffers of its own, which spares each call its set-up."""

    def __init__(self, session: Any) -> None:
        self._session, self._binding, self._lock = session, session.io_binding(), threading.Lock()

        def buffer(port: Any, bind: Any) -> Floats:
            array = np.zeros(port.shape, np.float32)
            bind(port.name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
            return array

        self.input = buffer(session.get_inputs()[0], self._binding.bind_input)
        self._outputs = [buffer(port, self._binding.bind_output) for port in session.get_outputs()]

    def run(self, batch: Floats) -> list[Floats]:
        with self._lock:
            self.input[:] = batch
            self._session.run_with_iobinding(self._binding)
            return [output.copy() for output in self._outputs]


def _is_fixed(port: Any) -> bool:
    sizes = port.shape or [None]  # an unknown rank reads as no axes
    return port.type == "tensor(float)" and all(isinstance(size, int) for size in sizes)


def _session(model: ModelFile, fixed_sizes: dict[str, int], convolutional: bool) -> Any:
    options = onnxruntime.SessionOptions()
    # The products are too small to share out, and idle workers would spin on the robot's cores.
    options.intra_op_num_threads = 1
    if not convolutional:  # the default level adds layouts that slow other networks down
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.log_severity_level = 3
    for axis, size in fixed_sizes.items():
        options.add_free_dimension_override_by_name(axis, size)
    try:
        return onnxruntime.InferenceSession(
            model.graph, options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(
            f"ONNX Runtime {onnxruntime.__version__} cannot load {model.path}: {error}. "
            "Export the model again."
        ) from error
