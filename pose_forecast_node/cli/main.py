"""The `pose-forecast` command. Each subcommand imports what it needs only when it runs."""

import argparse
import importlib
import logging
import sys
from collections.abc import Sequence

from pose_forecast_node import __version__
from pose_forecast_node._util.threads import use_one_thread
from pose_forecast_node.errors import PoseForecastError, explaining_missing_extras

COMMANDS = (
    "demo doctor prepare plan calibrate nav2 view play replay convert evaluate adapt align search "
    "task bench pose-model train train-features export expi"
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("pose-forecast", description="Forecast people's motion.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in COMMANDS.split():
        module = importlib.import_module(f"{__package__}.{name.replace('-', '_')}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    use_one_thread()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pose_forecast_node").setLevel(logging.INFO)
    try:
        with explaining_missing_extras():
            return int(arguments.run(arguments) or 0)
    except BrokenPipeError:  # as under `| head`
        return 141
    except (PoseForecastError, OSError) as error:
        print(f"pose-forecast: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
