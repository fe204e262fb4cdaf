"""Checks TensorRT against the CPU, and times it from host memory to host memory."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.timing import time_each
from pose_forecast_node.bench.scenes import scene_for
from pose_forecast_node.bench.table import Table
from pose_forecast_node.forecast.model_info import ModelInfo
from pose_forecast_node.runtime import cuda, engine
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.gpu import TensorRtBackend, engine_shape
from pose_forecast_node.runtime.model_file import ModelFile
from pose_forecast_node.skeleton.geometry import norm

HostJob = Callable[[Floats], Floats]
"""One pair's history to its positions."""


def sample_windows(info: ModelInfo) -> list[Floats]:
    scene = scene_for(info.skeleton, 2, 12).astype(np.float32)
    scene = np.pad(scene, [(0, 0)] * 3 + [(0, int(info.gaps))])  # every joint is measured
    return [scene[None, i : i + info.history] for i in range(0, len(scene) - info.history, 5)]


def measure(table: Table, model: ModelFile, info: ModelInfo, seconds: float) -> None:
    stream, windows = cuda.Stream(cuda.load_runtime()), sample_windows(info)
    table.backend += f", with {stream.gpu}"
    attempt = partial(add_row, table, windows, seconds)
    attempt("GPU, copies alone", partial(_copies, stream, windows[0].shape), lambda same: same)
    cpu = CpuBackend(model)
    attempt("GPU, TensorRT FP32", partial(tensorrt_job, stream, model), lambda w: cpu.run(w)[0])


def add_row(
    table: Table,
    windows: list[Floats],
    seconds: float,
    name: str,
    prepare: Callable[[], HostJob],
    truth: HostJob,
) -> None:
    try:
        run = prepare()
        gap = 1000 * max(float(norm(run(window) - truth(window)).max()) for window in windows)
        timing = time_each({name: partial(run, windows[0])}, seconds)[name]
    except Exception as error:  # the exact error is the result
        table.left_out[name] = f"{type(error).__name__}: {error}"
    else:
        table.add(name, timing, mm_from_cpu_at_most=round(gap, 3))


def _copies(stream: cuda.Stream, shape: tuple[int, ...]) -> HostJob:
    """There and back through the backend's own buffers, stream and graph, with no TensorRT."""
    sent, returned = stream.pinned(shape), stream.pinned(shape)
    device = stream.on_device(sent.nbytes)

    def enqueue() -> None:
        stream.upload(sent, device)
        stream.download(device, returned)

    launch = stream.runnable(enqueue)

    def run(history: Floats) -> Floats:
        sent[:] = history
        launch()
        return returned.copy()

    return run


def tensorrt_job(stream: cuda.Stream, model: ModelFile) -> HostJob:
    trt, ports = engine.load_tensorrt(), CpuBackend(model).ports
    plan = engine.build_engine(trt, model, engine_shape(ports))
    backend = TensorRtBackend(trt, stream, plan, ports)
    return lambda history: backend.run(history)[0]
