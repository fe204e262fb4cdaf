"""A stand-in for CUDA and TensorRT, in host memory. It tests our logic, not NVIDIA's."""

import ctypes
from types import SimpleNamespace

import numpy as np
from cuda.bindings import runtime as real

from pose_forecast_node.forecast.model_info import SHIPPED_MODEL
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.model_file import read_model_file

OK = real.cudaError_t.cudaSuccess


class FakeCuda:
    """Work runs only at a synchronise, and captured work only when its graph is launched."""

    cudaMemcpyKind, cudaStreamCaptureMode = real.cudaMemcpyKind, real.cudaStreamCaptureMode

    def __init__(self):
        self.name, self.broken = b"Test GPU", False
        self.captures = True
        self.memory, self.queue, self.launches = {}, [], 0

    def __getattribute__(self, name):
        assert not name.startswith("cuda") or hasattr(real, name), f"CUDA has no {name}"
        return super().__getattribute__(name)

    def cudaGetDeviceProperties(self, device):
        return OK, SimpleNamespace(name=self.name, major=8, minor=7)

    def cudaStreamCreate(self):
        return OK, 7

    def cudaMalloc(self, size):
        block = ctypes.create_string_buffer(size)
        self.memory[ctypes.addressof(block)] = block
        return OK, ctypes.addressof(block)

    def cudaFree(self, address):
        del self.memory[address]

    def cudaStreamDestroy(self, handle):
        return (OK,)

    cudaMallocHost, cudaFreeHost = cudaMalloc, cudaFree
    cudaGraphDestroy = cudaGraphExecDestroy = cudaStreamDestroy

    def cudaMemcpyAsync(self, target, source, size, kind, stream):
        assert len(self.memory[target]) == len(self.memory[source]) == size
        self.queue.append(lambda: ctypes.memmove(target, source, size))
        return (OK,)

    def cudaStreamSynchronize(self, stream):
        while self.queue:
            self.queue.pop(0)()
        return (real.cudaError_t.cudaErrorLaunchFailure if self.broken else OK,)

    def cudaStreamBeginCapture(self, stream, mode):
        assert not self.queue
        return (OK if self.captures else real.cudaError_t.cudaErrorStreamCaptureUnsupported,)

    def cudaGetLastError(self):
        return (OK,)

    def cudaStreamEndCapture(self, stream):
        graph, self.queue = self.queue, []
        return OK, graph

    def cudaGraphInstantiateWithFlags(self, graph, flags):
        return OK, graph

    def cudaGraphLaunch(self, graph, stream):
        self.launches += 1
        self.queue += graph
        return (OK,)


class FakeTensorRt:
    """Module, runtime, engine and context in one. Its engine is the CPU backend."""

    __name__, __version__ = "tensorrt", "10.3.0"

    BuilderFlag = SimpleNamespace()
    ExecutionContextAllocationStrategy = SimpleNamespace(USER_MANAGED="user")
    device_memory_size_v2 = 4096

    class ILogger:
        ERROR = 1

    def __init__(self, cuda):
        self.error, self.builds, self.accepts = 0.0, 0, b"plan"
        self.milliseconds = {"tensorrt": 0.3, "cpu": 0.5}
        self._cuda, self._addresses = cuda, {}
        self._cpu = CpuBackend(read_model_file(SHIPPED_MODEL))

    def build(self, *_):
        self.builds += 1
        return self.accepts

    def Runtime(self, logger):
        self.logger = logger
        return self

    def deserialize_cuda_engine(self, plan):
        return self if plan == self.accepts else None

    def create_execution_context(self, strategy=None):
        self._has_memory = strategy != "user"
        required = hasattr(self.BuilderFlag, "REQUIRE_USER_ALLOCATION")
        return None if required and self._has_memory else self

    def set_device_memory(self, address, size):
        self._has_memory = len(self._cuda.memory[address]) == size == self.device_memory_size_v2

    def set_input_shape(self, name, shape):
        outputs = self._cpu.run(np.zeros(shape, "f4"))
        self._shapes = {name: shape} | {
            n: o.shape for n, o in zip(self._cpu.ports.outputs, outputs, strict=True)
        }
        return True

    def get_tensor_shape(self, name):
        return self._shapes[name]

    def set_tensor_address(self, name, address):
        self._addresses[name] = address

    def execute_async_v3(self, stream):
        history, *outputs = (
            np.frombuffer(self._cuda.memory[self._addresses[name]], "f4").reshape(shape)
            for name, shape in self._shapes.items()
        )

        def execute():
            for output, values in zip(outputs, self._cpu.run(history), strict=True):
                output[:] = values + self.error

        self._cuda.queue.append(execute)
        return self._has_memory
