"""The CPU backend: ONNX Runtime on one thread."""

import os

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.errors import ModelError
from pose_forecast_node.runtime.backend import Ports
from pose_forecast_node.runtime.model_file import METADATA_KEY, ModelFile

# ONNX Runtime's official builds report usage to their maker unless this is set before the import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

onnxruntime.disable_telemetry_events()

CHUNK = 16  # larger batches run in pieces, which stay in the cache and bound the memory


class CpuBackend:
    name = "cpu"

    def __init__(self, model: ModelFile) -> None:
        options = onnxruntime.SessionOptions()
        # The products are too small to share out, and idle workers would spin on the robot's cores.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self._session = onnxruntime.InferenceSession(
                model.graph, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(
                f"ONNX Runtime {onnxruntime.__version__} cannot load {model.path}: {error}. "
                "Export the model again."
            ) from error
        (graph_input,) = self._session.get_inputs()
        outputs = [output.name for output in self._session.get_outputs()]
        self.ports = Ports(graph_input.name, tuple(graph_input.shape[1:]), outputs)
        self.metadata: str = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "")

    def run(self, batch: Floats) -> list[Floats]:
        if len(batch) <= CHUNK:
            return list(self._session.run(self.ports.outputs, {self.ports.input: batch}))
        pieces = [self.run(batch[start : start + CHUNK]) for start in range(0, len(batch), CHUNK)]
        return [np.concatenate(output) for output in zip(*pieces, strict=True)]
