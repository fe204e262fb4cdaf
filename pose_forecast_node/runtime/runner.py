"""Chooses a backend, says why, and carries on with the CPU if the GPU fails."""

import logging
import timeit
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import BackendError, InputError
from pose_forecast_node.runtime.backend import Backend
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.gpu import start_tensorrt
from pose_forecast_node.runtime.model_file import ModelFile

log = logging.getLogger(__name__)

BACKENDS = ("auto", "tensorrt", "cpu")
TIMED_RUNS, TIMED_FOR = 15, 0.5  # at most so many runs, and about so many seconds


class Tolerance(NamedTuple):
    """How far a GPU's output may be from the CPU's: this much, plus this share of its largest."""

    absolute: float
    relative: float


# TensorRT-RTX multiplies in TF32, which keeps three digits, even when told not to.
METRES = Tolerance(3e-3, 0)


class Runner:
    """`probe` is a realistic batch, on which a GPU must agree with the CPU before it is used."""

    def __init__(
        self,
        model: ModelFile,
        cpu: CpuBackend,
        backend: str,
        probe: Floats,
        tolerance: Tolerance = METRES,
    ) -> None:
        if backend not in BACKENDS:
            raise InputError(f"There is no backend '{backend}'. Choose {', '.join(BACKENDS)}.")
        self._cpu = cpu
        self._active: Backend = cpu
        self.reason = "asked for by name"
        self.degraded = False
        expected = cpu.run(probe)  # also pays the first run's set-up now
        if backend != "cpu":
            try:
                gpu = start_tensorrt(model, cpu.ports)
                _compare(gpu.run(probe), expected, tolerance)
                gpu_ms, cpu_ms = (_milliseconds(one, probe[:1]) for one in (gpu, cpu))
            except Exception as error:  # a broken NVIDIA install can raise anything
                if backend == "tensorrt":
                    raise BackendError(
                        f"The tensorrt backend cannot run: {error}. Use backend auto or cpu."
                    ) from error
                self.reason = f"TensorRT is not usable: {error}"
            else:
                self._active = gpu if backend == "tensorrt" or gpu_ms < cpu_ms else cpu
                self.reason = f"{gpu.detail} takes {gpu_ms:.2f} ms, and the CPU {cpu_ms:.2f} ms"
            log.info("Backend %s: %s.", self.name, self.reason)

    @property
    def name(self) -> str:
        return self._active.name

    def run(self, batch: Floats) -> list[Floats]:
        try:
            return self._active.run(batch)
        except BackendError as error:
            self._active, self.degraded = self._cpu, True
            self.reason = f"the GPU failed while running: {error}"
            log.warning("Carrying on with the CPU: %s.", self.reason)
            return self._cpu.run(batch)


def _milliseconds(backend: Backend, batch: Floats) -> float:
    seconds: list[float] = []
    while len(seconds) < TIMED_RUNS and sum(seconds) < TIMED_FOR:
        seconds.append(timeit.timeit(lambda: backend.run(batch), number=1))
    return 1000 * min(seconds)


def _compare(outputs: list[Floats], expected: list[Floats], tolerance: Tolerance) -> None:
    for output, reference in zip(outputs, expected, strict=True):
        worst = np.abs(output - reference).max()
        if not worst <= tolerance.absolute + tolerance.relative * np.abs(reference).max():
            raise BackendError(f"its output differs from the CPU's by {worst:.2g}")
