"""Time the API, the node, the commands and the GPU, beside the paper's network in eager torch."""

import json
import logging
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from pose_forecast_node.cli.options import (
    RECORDING,
    add_pipeline_options,
    as_options,
    positive,
    settings_from,
)

log = logging.getLogger(__name__)
PARTS = ("api", "node", "commands", "gpu")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", type=Path, metavar="INPUT", help=f"also evaluate {RECORDING}"
    )
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument(
        "--seconds", type=positive, default=2.0, help="per row; ten times it for the node (2)"
    )
    parser.add_argument(
        "--bag-minutes", type=positive, default=3.0, help="length of the bags to time (3)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_pipeline_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.bench import api, commands, gpu
    from pose_forecast_node.bench.table import Table
    from pose_forecast_node.errors import InputError, PoseForecastError
    from pose_forecast_node.pipeline import load_forecaster

    if arguments.input and not arguments.input.exists():
        raise InputError(f"There is no {arguments.input}. Check the path.")
    settings, seconds = settings_from(arguments), arguments.seconds
    forecaster = load_forecaster(settings)
    table = Table(forecaster.backend)

    def node() -> None:
        from pose_forecast_node.bench.node import measure  # needs ROS

        measure(table, forecaster, settings, seconds)

    parts: dict[str, Callable[[], None]] = {
        "api": lambda: api.measure(table, forecaster, settings, seconds),
        "node": node,
        "commands": lambda: commands.measure(
            table, forecaster, as_options(arguments), arguments.bag_minutes, arguments.input
        ),
        "gpu": lambda: gpu.measure(table, forecaster.model, forecaster.info, seconds),
    }
    for name in (part for part in PARTS if part in (arguments.only or PARTS)):
        log.info("Timing: %s.", name)
        try:
            parts[name]()
        except PoseForecastError as error:
            if arguments.only:
                raise
            table.left_out[name] = str(error)
    print(json.dumps(asdict(table), indent=2) if arguments.json else table.text())
