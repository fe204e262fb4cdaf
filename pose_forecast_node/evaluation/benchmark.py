"""What `pose-forecast bench` times, and its table."""

import itertools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pose_forecast_node.arrays import Floats
from pose_forecast_node.evaluation.synthetic import crowd
from pose_forecast_node.evaluation.timing import Timing
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.stream import CLIP_FRAME, run_recording
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13

PAPER = "paper's network, eager torch"
SCENE_SECONDS = 36


def scene_for(forecaster: Forecaster, people: int, seconds: float) -> Floats:
    """The synthetic crowd, on the model's skeleton: each joint follows the nearest of ours."""
    rest = forecaster.skeleton.rest_pose
    nearest = np.linalg.norm(rest[:, None] - BODY_13.rest_pose, axis=2).argmin(1)
    scene: Floats = crowd(people, seconds)[:, :, nearest] + rest - BODY_13.rest_pose[nearest]
    return scene


def forecast_jobs(forecaster: Forecaster, settings: Settings) -> dict[str, Callable[[], object]]:
    def predict(people: int) -> Callable[[], object]:
        scene, frames = scene_for(forecaster, people, SCENE_SECONDS), forecaster.info.history
        windows = itertools.cycle([scene[i : i + frames] for i in range(len(scene) - frames)])
        return lambda: forecaster.predict(next(windows))

    def step(people: int) -> Callable[[], object]:
        pipeline = Pipeline(settings, forecaster)
        stamps = itertools.count(NANOSECONDS, NANOSECONDS // FPS)
        poses = itertools.cycle(scene_for(forecaster, people, SCENE_SECONDS))
        return lambda: pipeline.step(Observation(next(stamps), CLIP_FRAME, next(poses)))

    jobs = {f"Forecaster.predict, {people} people": predict(people) for people in (2, 8, 32)}
    if forecaster.info.fixed_frame:
        jobs |= {f"Pipeline.step, {people} people": step(people) for people in (2, 8, 32)}
    return jobs


def time_recording(path: Path, pipeline: Pipeline) -> tuple[Timing, float]:
    """Reading and forecasting each frame, and how many times real time that is overall."""
    moments, arrivals = [time.perf_counter()], []
    for received_ns, _ in run_recording(path, pipeline):
        moments.append(time.perf_counter())
        arrivals.append(received_ns / NANOSECONDS)
    speed = (arrivals[-1] - arrivals[0]) / (moments[-1] - moments[0])
    return Timing.of(np.diff(moments).tolist()), round(speed, 1)


def report(
    forecaster: Forecaster, timings: dict[str, Timing], extra: dict[str, float]
) -> dict[str, Any]:
    rows = {name: timing._asdict() for name, timing in timings.items()}
    for name, row in rows.items():
        if PAPER in timings and name.endswith(" 2 people"):
            row["times_faster"] = round(timings[PAPER].p50_ms / row["p50_ms"], 1)
    return {"backend": forecaster.backend, **extra, "timings": rows}


def format_report(figures: dict[str, Any]) -> str:
    lines = [f"{'':<34}{'p50 ms':>9}{'p99 ms':>9}  against the paper"]
    for name, row in figures["timings"].items():
        faster = f"  {row['times_faster']} times as fast" if "times_faster" in row else ""
        lines.append(f"{name:<34}{row['p50_ms']:>9.3f}{row['p99_ms']:>9.3f}{faster}")
    lines += [f"{k.replace('_', ' ')}: {v}" for k, v in figures.items() if k != "timings"]
    return "\n".join(lines)
