"""Times the Python API on one core, in turns with the paper's network."""

import itertools
import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from msgspec import structs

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
from pose_forecast_node.simulation.cameras import SimulatedCamera, film
from pose_forecast_node.simulation.people import LOOP, crowd
from pose_forecast_node.skeleton.body import BODY_13

Job = Callable[[], object]
SCENE_SECONDS = 36
CROWDS = (2, 32)
NOISE, UNSEEN = 0.012, 0.03  # of a noisy tracker: metres, and the share of joints
CORNERS = ((6, 6), (-6, 6), (-6, -6), (6, -6))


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
        jobs["Pipeline.step, a noisy tracker, 2 people"] = _step(
            forecaster, settings, 2, noisy=True
        )
    if forecaster.info.fixed_frame and forecaster.skeleton == BODY_13:
        jobs |= {
            f"4 cameras, a frame of each, {n} people": _rig(forecaster, settings, n) for n in CROWDS
        }

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        for name, timing in time_each(jobs, seconds).items():
            table.add(
                name, timing, PAPER if name.endswith(" 2 people") and "cameras" not in name else ""
            )
    finally:
        os.sched_setaffinity(0, cores)


def _predict(forecaster: Forecaster, people: int) -> Job:
    scene, frames = scene_for(forecaster.skeleton, people, SCENE_SECONDS), forecaster.info.history
    windows = itertools.cycle([scene[i : i + frames] for i in range(len(scene) - frames)])
    return lambda: forecaster.predict(next(windows))


def _step(forecaster: Forecaster, settings: Settings, people: int, *, noisy: bool = False) -> Job:
    pipeline, scene = (
        Pipeline(settings, forecaster),
        scene_for(forecaster.skeleton, people, SCENE_SECONDS),
    )
    if noisy:
        rng = np.random.default_rng(0)
        scene += rng.normal(0, NOISE, scene.shape)
        scene[rng.random(scene.shape[:3]) < UNSEEN] = np.nan
    stamps, poses = itertools.count(NANOSECONDS, NANOSECONDS // FPS), itertools.cycle(scene)
    return lambda: pipeline.step(Observation(next(stamps), CLIP_FRAME, next(poses)))


def _rig(forecaster: Forecaster, settings: Settings, people: int) -> Job:
    cameras = [
        SimulatedCamera(f"c{i}", (x, y, 1.5), occlusion=True) for i, (x, y) in enumerate(CORNERS)
    ]
    topics = ",".join(camera.name for camera in cameras)
    pipeline = Pipeline(
        structs.replace(settings, input_topic=topics, layout="model", latency=0.0), forecaster
    )
    for camera in cameras:
        pipeline.transforms.add(camera.transform(CLIP_FRAME), static=True)
    loop = list(film(crowd(people, LOOP), cameras, NANOSECONDS))
    frames = (
        (replace(seen, stamp_ns=seen.stamp_ns + later), received_ns + later)
        for later in itertools.count(0, round(LOOP * NANOSECONDS))
        for received_ns, seen in loop
    )
    return lambda: [pipeline.step(*next(frames)) for _ in cameras]
