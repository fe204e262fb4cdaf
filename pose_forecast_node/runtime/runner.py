"""Chooses a backend, says why, and carries on with the CPU if the GPU fails."""

import logging

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.errors import BackendError, InputError
from pose_forecast_node.runtime.backend import Backend
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.gpu import start_tensorrt
from pose_forecast_node.runtime.model_file import ModelFile

log = logging.getLogger(__name__)

BACKENDS = ("auto", "tensorrt", "cpu")
TOLERANCE = 1e-3  # a millimetre


class Runner:
    """`probe` is a realistic batch, on which a GPU must agree with the CPU before it is used."""

    def __init__(self, model: ModelFile, cpu: CpuBackend, backend: str, probe: Floats) -> None:
        if backend not in BACKENDS:
            raise InputError(f"There is no backend '{backend}'. Choose {', '.join(BACKENDS)}.")
        self._cpu = cpu
        self._active: Backend = cpu
        self.reason = "asked for by name"
        self.degraded = False
        expected = cpu.run(probe)  # also pays the first run's set-up now
        if backend != "cpu":
            try:
                gpu = start_tensorrt(model, cpu.ports, lambda g: _compare(g.run(probe), expected))
            except Exception as error:  # a broken NVIDIA install can raise anything
                if backend == "tensorrt":
                    raise BackendError(
                        f"The tensorrt backend cannot run: {error}. Use backend auto or cpu."
                    ) from error
                self.reason = f"TensorRT is not usable: {error}"
            else:
                self._active, self.reason = gpu, f"{gpu.detail}, checked against the CPU"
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


def _compare(outputs: list[Floats], expected: list[Floats]) -> None:
    for output, reference in zip(outputs, expected, strict=True):
        if not np.allclose(output, reference, rtol=TOLERANCE / 10, atol=TOLERANCE):
            worst = np.abs(output - reference).max()
            raise BackendError(f"its output differs from the CPU's by {worst:.2g}")
