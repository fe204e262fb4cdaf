"""Times the Python API on one core, in turns with the paper's network."""

import itertools
import os
from collections.abc import Callable

from pose_forecast_node._util.timing import time_each
from pose_forecast_node.bench.scenes import scene_for
from pose_forecast_node.bench.table import PAPER, Table
from pose_forecast_node.errors import PoseForecastError, explaining_missing_extras
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.stream import CLIP_FRAME
from pose_forecast_node.settings import Settings

Job = Callable[[], object]
SCENE_SECONDS = 36
CROWDS = (2, 8, 32)


def measure(table: Table, forecaster: Forecaster, settings: Settings, seconds: float) -> None:
    jobs: dict[str, Job] = {}
    try:
        with explaining_missing_extras():
            from pose_forecast_node.bench import paper
    except PoseForecastError as error:
        table.left_out["the paper's network"] = str(error)
    else:
        jobs[PAPER] = paper.eager_job()
        jobs["paper's network, our CPU backend, 2 people"] = paper.exported_job()
    jobs |= {f"Forecaster.predict, {n} people": _predict(forecaster, n) for n in CROWDS}
    if forecaster.info.fixed_frame:
        jobs |= {f"Pipeline.step, {n} people": _step(forecaster, settings, n) for n in CROWDS}

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        for name, timing in time_each(jobs, seconds).items():
            table.add(name, timing, PAPER if name.endswith(" 2 people") else "")
    finally:
        os.sched_setaffinity(0, cores)


def _predict(forecaster: Forecaster, people: int) -> Job:
    scene, frames = scene_for(forecaster.skeleton, people, SCENE_SECONDS), forecaster.info.history
    windows = itertools.cycle([scene[i : i + frames] for i in range(len(scene) - frames)])
    return lambda: forecaster.predict(next(windows))


def _step(forecaster: Forecaster, settings: Settings, people: int) -> Job:
    pipeline = Pipeline(settings, forecaster)
    stamps = itertools.count(NANOSECONDS, NANOSECONDS // FPS)
    poses = itertools.cycle(scene_for(forecaster.skeleton, people, SCENE_SECONDS))
    return lambda: pipeline.step(Observation(next(stamps), CLIP_FRAME, next(poses)))
