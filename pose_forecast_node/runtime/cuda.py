"""The few CUDA runtime calls that we need, with failures raised."""

import ctypes
import importlib
import logging
import math
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import BackendError

log = logging.getLogger(__name__)


def load_runtime() -> Any:
    try:
        ctypes.CDLL("libcuda.so.1")  # spares a robot with no GPU the bindings' 10 MB
    except OSError as error:
        raise BackendError("there is no NVIDIA driver (libcuda.so.1)") from error
    try:
        return importlib.import_module("cuda.bindings.runtime")
    except ImportError as error:
        raise BackendError(
            f"the CUDA bindings are not installed ({error}); see docs/gpu.md"
        ) from error


def _call(runtime: Any, function: str, *arguments: object) -> Any:
    try:
        status, *results = getattr(runtime, function)(*arguments)
    except RuntimeError as error:  # the bindings raise this when there is no driver to load
        raise BackendError(f"CUDA cannot start: {error}") from error
    if int(status) != 0:
        raise BackendError(f"{function} failed with {status.name}")
    return results[0] if results else None


class Stream:
    """A stream on the first GPU. It frees what was made through it when it is collected."""

    def __init__(self, runtime: Any) -> None:
        self._runtime = runtime
        self._owned: list[tuple[str, object]] = []
        weakref.finalize(self, _release, runtime, self._owned)
        card = self._call("cudaGetDeviceProperties", 0)
        model = card.name.split(b"\0")[0].decode()
        self.gpu = f"{model} (sm_{card.major}{card.minor})"
        self.handle = self._own("cudaStreamDestroy", self._call("cudaStreamCreate"))

    def pinned(self, shape: tuple[int, ...]) -> Floats:
        """A zeroed float32 array in page-locked memory, valid as long as this stream."""
        count = math.prod(shape)
        address = self._own("cudaFreeHost", self._call("cudaMallocHost", 4 * count))
        array = np.ctypeslib.as_array((ctypes.c_float * count).from_address(int(address)))
        array[:] = 0
        return array.reshape(shape)

    def on_device(self, size: int) -> int:
        """The address of `size` bytes on the GPU."""
        return int(self._own("cudaFree", self._call("cudaMalloc", size)))

    def upload(self, host: Floats, device: int) -> None:
        kind = self._runtime.cudaMemcpyKind.cudaMemcpyHostToDevice
        self._call("cudaMemcpyAsync", device, host.ctypes.data, host.nbytes, kind, self.handle)

    def download(self, device: int, host: Floats) -> None:
        kind = self._runtime.cudaMemcpyKind.cudaMemcpyDeviceToHost
        self._call("cudaMemcpyAsync", host.ctypes.data, device, host.nbytes, kind, self.handle)

    def runnable(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """A function that does what `enqueue` puts on the stream, and waits for it."""
        enqueue()  # TensorRT finishes setting up on its first run, which capture would forbid
        self._call("cudaStreamSynchronize", self.handle)
        try:
            launch = partial(self._call, "cudaGraphLaunch", self._capture(enqueue), self.handle)
        except BackendError as error:
            log.warning("Running without a CUDA graph, which is slower: %s.", error)
            self._runtime.cudaGetLastError()  # clears it
            launch = partial(enqueue)

        def run() -> None:
            launch()
            self._call("cudaStreamSynchronize", self.handle)

        return run

    def _capture(self, enqueue: Callable[[], None]) -> object:
        mode = self._runtime.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        self._call("cudaStreamBeginCapture", self.handle, mode)
        try:
            enqueue()
        finally:
            graph = self._own("cudaGraphDestroy", self._call("cudaStreamEndCapture", self.handle))
        # Plain cudaGraphInstantiate takes other arguments in CUDA 11 than in 12.
        launchable = self._call("cudaGraphInstantiateWithFlags", graph, 0)
        return self._own("cudaGraphExecDestroy", launchable)

    def _call(self, function: str, *arguments: object) -> Any:
        return _call(self._runtime, function, *arguments)

    def _own(self, destructor: str, resource: Any) -> Any:
        self._owned.append((destructor, resource))
        return resource


def _release(runtime: Any, owned: list[tuple[str, object]]) -> None:
    for destructor, resource in reversed(owned):
        getattr(runtime, destructor)(resource)  # after a GPU fault these fail, and nothing can help
