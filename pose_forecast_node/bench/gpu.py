"""Checks each way of running the model on a GPU against the CPU, and times it host to host."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.timing import time_each
from pose_forecast_node.bench.scenes import scene_for
from pose_forecast_node.bench.table import PAPER, Table
from pose_forecast_node.errors import explaining_missing_extras
from pose_forecast_node.forecast.model_info import ModelInfo
from pose_forecast_node.runtime import cuda, engine
from pose_forecast_node.runtime.backend import Ports
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.gpu import TensorRtBackend, engine_shape
from pose_forecast_node.runtime.model_file import ModelFile
from pose_forecast_node.skeleton.geometry import norm

Run = Callable[[Floats], Floats]
"""One pair's history to its positions."""
BASELINE = f"GPU, {PAPER}"


def measure(table: Table, model: ModelFile, info: ModelInfo, seconds: float) -> None:
    stream, cpu = cuda.Stream(cuda.load_runtime()), CpuBackend(model)
    table.backend += f", with {stream.gpu}"
    scene = scene_for(info.skeleton, 2, 12).astype(np.float32)
    windows = [scene[None, i : i + info.history] for i in range(0, len(scene) - info.history, 5)]
    expected = np.array([cpu.run(window)[0] for window in windows])

    def attempt(name: str, prepare: Callable[[], Run], truth: Floats | None) -> None:
        try:
            with explaining_missing_extras():
                run = prepare()
            figures = {}
            if truth is not None:
                gaps = 1000 * norm(np.array([run(window) for window in windows]) - truth)
                figures["mm_from_cpu_at_most"] = round(float(gaps.max()), 3)
            timing = time_each({name: partial(run, windows[0])}, seconds)[name]
        except Exception as error:  # the exact error is the result
            table.left_out[name] = f"{type(error).__name__}: {error}"
        else:
            table.add(name, timing, BASELINE if truth is expected else "", **figures)

    def in_torch(*, graph: bool) -> Run:
        from pose_forecast_node.bench.gpu_torch import torch_run

        return torch_run(model, info, windows[0], graph=graph)

    attempt(BASELINE, _paper, None)
    attempt("GPU, copies alone", partial(_copies, stream, windows[0].shape), np.array(windows))
    for name, half in (("FP32", False), ("FP16", True)):
        attempt(
            f"GPU, TensorRT {name}", partial(_tensorrt, stream, model, cpu.ports, half), expected
        )
    attempt("GPU, ours in eager torch", partial(in_torch, graph=False), expected)
    attempt("GPU, ours as a torch CUDA graph", partial(in_torch, graph=True), expected)


def _paper() -> Run:
    from pose_forecast_node.bench.paper import eager_job

    job = eager_job("cuda")
    return lambda _: np.asarray(job())


def _copies(stream: cuda.Stream, shape: tuple[int, ...]) -> Run:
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


def _tensorrt(stream: cuda.Stream, model: ModelFile, ports: Ports, half: bool) -> Run:
    trt = engine.load_tensorrt()
    if half:
        from pose_forecast_node.bench.half_precision import in_half_precision

        model = in_half_precision(model)
    plan = engine.build_engine(trt, model, engine_shape(ports), half=half)
    backend = TensorRtBackend(trt, stream, plan, ports)
    return lambda history: backend.run(history)[0]
