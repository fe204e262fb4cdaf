"""The CPU backend: ONNX Runtime on one thread."""

import os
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
        metadata = self._any_batch.get_modelmeta().custom_metadata_map
        self.metadata: str = metadata.get(METADATA_KEY, "")

    def run(self, batch: Floats) -> list[Floats]:
        if len(batch) <= CHUNK:
            session = self._one_item if len(batch) == 1 else self._any_batch
            return list(session.run(self.ports.outputs, {self.ports.input: batch}))
        pieces = [self.run(batch[start : start + CHUNK]) for start in range(0, len(batch), CHUNK)]
        return [np.concatenate(output) for output in zip(*pieces, strict=True)]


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
