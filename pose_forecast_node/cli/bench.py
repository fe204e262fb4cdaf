"""Time forecasts on one core, beside the paper's network in eager torch."""

import json
import logging
import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import RECORDING, add_pipeline_options, positive, settings_from

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", type=Path, metavar="INPUT", help=f"also time {RECORDING}, end to end"
    )
    parser.add_argument("--seconds", type=positive, default=2.0, help="per row (default: 2)")
    parser.add_argument("--node", action="store_true", help="also time the node, over DDS")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_pipeline_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.evaluation import benchmark
    from pose_forecast_node.evaluation.timing import Timing, time_each
    from pose_forecast_node.pipeline import Pipeline, load_forecaster

    settings = settings_from(arguments)
    forecaster = load_forecaster(settings)
    jobs = benchmark.forecast_jobs(forecaster, settings)
    try:
        from pose_forecast_node.training.paper_timing import paper_job
    except ModuleNotFoundError:
        log.warning("Without torch, the paper's network is left out. It is in the 'train' extra.")
    else:
        jobs = {benchmark.PAPER: paper_job(), **jobs}

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        timings, extra = time_each(jobs, arguments.seconds), {}
        if arguments.input:
            pipeline = Pipeline(settings, forecaster)
            timings["recording, per frame"], speed = benchmark.time_recording(
                arguments.input, pipeline
            )
            extra["recording_times_real_time"] = speed
    finally:
        os.sched_setaffinity(0, cores)
    if arguments.node:
        from pose_forecast_node.ros.trial import run_trial

        overrides = {"backend": settings.backend, "model": settings.model, "learn": settings.learn}
        flags = [a for k, v in overrides.items() for a in ("-p", f"{k}:={json.dumps(v)}")]
        trial = run_trial(benchmark.scene_for(forecaster, 2, 10 * arguments.seconds), flags)
        timings["node, topic to topic, 2 people"] = Timing.of(trial.latencies)
        extra["node_peak_memory_mb"] = round(trial.peak_memory_mb)
    report = benchmark.report(forecaster, timings, extra)
    print(json.dumps(report, indent=2) if arguments.json else benchmark.format_report(report))
