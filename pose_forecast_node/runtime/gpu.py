"""The TensorRT backend: one CUDA graph that uploads, runs the engine and downloads."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.errors import BackendError
from pose_forecast_node.runtime import cuda, engine
from pose_forecast_node.runtime.backend import Ports
from pose_forecast_node.runtime.model_file import ModelFile

log = logging.getLogger(__name__)

# A CUDA graph has one shape. Launching kernels, not arithmetic, should dominate at this size,
# so one engine takes up to four items and larger batches take turns.
BATCH = 4


def engine_shape(ports: Ports) -> tuple[int, ...]:
    return (ports.batch or BATCH, *ports.item_shape)


class TensorRtBackend:
    name = "tensorrt"

    def __init__(self, trt: Any, stream: cuda.Stream, plan: bytes, ports: Ports) -> None:
        self.detail = f"TensorRT {trt.__version__} on {stream.gpu}"
        self._stream = stream
        self._runtime = trt.Runtime(engine.logger_of(trt))
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        context = None if self._engine is None else self._engine.create_execution_context()
        if context is None or not context.set_input_shape(ports.input, engine_shape(ports)):
            raise BackendError(f"{self.detail} cannot load the engine")
        self._context = context

        def bind(name: str) -> tuple[Floats, int]:
            host = stream.pinned(tuple(context.get_tensor_shape(name)))
            device = stream.on_device(host)
            context.set_tensor_address(name, device)
            return host, device

        self._input, input_device = bind(ports.input)
        outputs = [bind(name) for name in ports.outputs]
        self._outputs = [host for host, _ in outputs]

        def enqueue() -> None:
            stream.upload(self._input, input_device)
            if not context.execute_async_v3(int(stream.handle)):
                raise BackendError(f"{self.detail} could not run the engine")
            for host, device in outputs:
                stream.download(device, host)

        self._graph = stream.capture(enqueue)

    def run(self, batch: Floats) -> list[Floats]:
        hosts = self._outputs
        outputs = [np.empty((len(batch), *host.shape[1:]), np.float32) for host in hosts]
        for start in range(0, len(batch), len(self._input)):
            piece = batch[start : start + len(self._input)]
            self._input[: len(piece)] = piece
            self._stream.replay(self._graph)
            for output, host in zip(outputs, hosts, strict=True):
                output[start : start + len(self._input)] = host[: len(piece)]
        return list(outputs)


def start_tensorrt(
    model: ModelFile, ports: Ports, verify: Callable[[TensorRtBackend], None]
) -> TensorRtBackend:
    """From the cached engine if that loads and passes `verify`, else from a new one."""
    # CUDA first: without a GPU there is no need to load TensorRT's large libraries.
    stream = cuda.Stream(cuda.load_runtime())
    trt = engine.load_tensorrt()
    shape = engine_shape(ports)
    path = engine.engine_path(trt, model, shape, stream.gpu)

    def start(plan: bytes) -> TensorRtBackend:
        backend = TensorRtBackend(trt, stream, plan, ports)
        verify(backend)
        return backend

    if (cached := engine.read_engine(path)) is not None:
        try:
            return start(cached)
        except BackendError as error:
            log.warning("The cached engine is unusable: %s.", error)
    log.warning(
        "Building a TensorRT engine for %s. This is done once, and can take minutes.", stream.gpu
    )
    plan = engine.build_engine(trt, model, shape)
    backend = start(plan)
    engine.store_engine(path, plan)
    return backend
