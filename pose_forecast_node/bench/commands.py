"""Times whole commands, start-up included."""

import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from joblib import cpu_count

from pose_forecast_node._util.timing import Timing, peak_memory_mb
from pose_forecast_node.bench.scenes import RATE, TRACKERS, SimulatedTracker
from pose_forecast_node.bench.table import Table
from pose_forecast_node.errors import PoseForecastError
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.recordings.bag.writer import new_bag
from pose_forecast_node.skeleton.body import Skeleton

RECORDED = ("skeletons", "Kinect")  # the cheapest and the dearest messages to read
MAX_BAGS = 8


def measure(
    table: Table, forecaster: Forecaster, options: Sequence[str], minutes: float, own: Path | None
) -> None:
    """`options` are passed on to each command. `own` is a recording to evaluate as well."""
    table.add("--help", Timing.of([_run("--help")[0] for _ in range(5)]))

    def add(name: str, recorded: float, *arguments: object) -> None:
        taken, memory = _run(*arguments, *options)
        speed = {"times_real_time": round(60 * recorded / taken, 1)} if recorded else {}
        table.add(name, Timing.of([taken]), "", **speed, peak_mb=round(memory))

    if own:
        add(f"evaluate {own.name}", 0, "evaluate", own)
    with tempfile.TemporaryDirectory() as folder:
        for name in RECORDED:
            _record(bag := Path(folder, name), TRACKERS[name], forecaster.skeleton, 60 * minutes)
            add(f"evaluate, {minutes:g} min of {name}", minutes, "evaluate", bag)
            for only in ([], ["--only", "forecast"]):
                command, output = " ".join(["replay", *only]), Path(folder, "out")
                add(f"{command}, {minutes:g} min of {name}", minutes, "replay", bag, output, *only)
                shutil.rmtree(output)
        if (count := min(cpu_count(), MAX_BAGS)) > 1:
            taken, _ = _run("evaluate", *[Path(folder, "skeletons")] * count, *options)
            speed = round(60 * minutes * count / taken, 1)
            table.add(f"evaluate, {count} bags at once", Timing.of([taken]), times_real_time=speed)


def _record(path: Path, tracker: SimulatedTracker, skeleton: Skeleton, seconds: float) -> None:
    scene = itertools.cycle(tracker.scene(skeleton, 60, RATE))
    with new_bag(path) as write:
        for frame in range(round(RATE * seconds)):
            stamp = NANOSECONDS + frame * NANOSECONDS // RATE
            write("/skeletons", stamp, tracker.encode(Observation(stamp, "odom", next(scene))))


def _run(*arguments: object) -> tuple[float, float]:
    """Seconds, and peak megabytes. The kernel's own total would count this process's memory too."""
    command = [sys.executable, "-m", "pose_forecast_node", *map(str, arguments)]
    start, memory = time.perf_counter(), 0.0
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors) as process,
    ):
        while process.poll() is None:
            memory = peak_memory_mb(process.pid) or memory
            time.sleep(max((time.perf_counter() - start) / 500, 0.002))
        if process.returncode:
            errors.seek(0)
            raise PoseForecastError(f"{arguments[0]} failed: {errors.read().strip()}")
    return time.perf_counter() - start, memory
