"""The TensorRT backend: one CUDA graph that uploads, runs the engine and downloads."""

import logging
from typing import Any

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import BackendError
from pose_forecast_node.runtime import cuda, engine
from pose_forecast_node.runtime.backend import Ports
from pose_forecast_node.runtime.model_file import ModelFile

log = logging.getLogger(__name__)

# A CUDA graph has one shape. Launching kernels, not arithmetic, should dominate at this size,
# so one engine takes up to four items and larger batches take turns.
ENGINE_BATCH = 4


def engine_shape(ports: Ports) -> tuple[int, ...]:
    return (ports.batch or ENGINE_BATCH, *ports.item_shape)


class TensorRtBackend:
    """Runs an engine on float32 batches in host memory, through page-locked buffers."""

    name = "tensorrt"

    def __init__(self, trt: Any, stream: cuda.Stream, plan: bytes, ports: Ports) -> None:
        self.detail = f"TensorRT {trt.__version__} on {stream.gpu}"
        self._runtime = trt.Runtime(engine.logger_of(trt))
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        context = None if self._engine is None else _context(trt, self._engine, stream)
        if context is None or not context.set_input_shape(ports.input, engine_shape(ports)):
            raise engine.failure(trt, f"cannot load the engine on {stream.gpu}")
        self._context = context

        def bind(name: str) -> tuple[Floats, int]:
            host = stream.pinned(tuple(context.get_tensor_shape(name)))
            device = stream.on_device(host.nbytes)
            context.set_tensor_address(name, device)
            return host, device

        given = bind(ports.input)
        self._input = given[0]
        outputs = [bind(name) for name in ports.outputs]
        self._outputs = [host for host, _ in outputs]

        def enqueue() -> None:
            stream.upload(*given)
            if not context.execute_async_v3(int(stream.handle)):
                raise engine.failure(trt, "could not run the engine")
            for host, device in outputs:
                stream.download(device, host)

        self._launch = stream.runnable(enqueue)

    def run(self, batch: Floats) -> list[Floats]:
        hosts = self._outputs
        outputs = [np.empty((len(batch), *host.shape[1:]), np.float32) for host in hosts]
        for start in range(0, len(batch), len(self._input)):
            piece = batch[start : start + len(self._input)]
            self._input[: len(piece)] = piece
            self._launch()
            for output, host in zip(outputs, hosts, strict=True):
                output[start : start + len(self._input)] = host[: len(piece)]
        return list(outputs)


def _context(trt: Any, loaded: Any, stream: cuda.Stream) -> Any:
    if not engine.wants_user_memory(trt):
        return loaded.create_execution_context()
    context = loaded.create_execution_context(trt.ExecutionContextAllocationStrategy.USER_MANAGED)
    if context is not None and (size := loaded.device_memory_size_v2):
        context.set_device_memory(stream.on_device(size), size)
    return context


def start_tensorrt(model: ModelFile, ports: Ports) -> TensorRtBackend:
    """From the cached engine if that loads, else from a new one."""
    # CUDA first: without a GPU there is no need to load TensorRT's large libraries.
    stream = cuda.Stream(cuda.load_runtime())
    trt = engine.load_tensorrt()
    shape = engine_shape(ports)
    path = engine.engine_path(trt, model, shape, stream.gpu)
    if (cached := engine.read_engine(path)) is not None:
        try:
            return TensorRtBackend(trt, stream, cached, ports)
        except BackendError as error:
            log.warning("The cached engine is unusable: %s.", error)
    log.warning(
        "Building a TensorRT engine for %s. This is done once, and can take minutes.", stream.gpu
    )
    plan = engine.build_engine(trt, model, shape)
    backend = TensorRtBackend(trt, stream, plan, ports)
    engine.store_engine(path, plan)
    return backend
