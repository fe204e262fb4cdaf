"""Measures time and memory."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROUNDS = 10


class Timing(NamedTuple):
    """The median and 99th percentile of a job, in milliseconds."""

    p50_ms: float
    p99_ms: float

    @classmethod
    def of(cls, seconds: list[float]) -> "Timing":
        return cls(*(1000 * np.percentile(seconds, [50, 99])).round(4).tolist())


def time_each(jobs: Mapping[str, Callable[[], object]], seconds: float) -> dict[str, Timing]:
    """Gives each job about `seconds`. They take turns, so a change in load hits them all."""
    samples: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(ROUNDS):
        for name, job in jobs.items():
            job()  # the job before has filled the caches with its own data
            deadline = time.perf_counter() + seconds / ROUNDS
            while (start := time.perf_counter()) < deadline:
                job()
                samples[name].append(time.perf_counter() - start)
    return {name: Timing.of(taken) for name, taken in samples.items()}


def peak_memory_mb(pid: int) -> float:
    """Zero for a process that has ended."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].partition("kB")[0] or 0) / 1024
