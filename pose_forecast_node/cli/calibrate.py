"""Find a second camera's pose and clock from someone who walks about in view of both."""

import json
import logging
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import add_input_options, positive, settings_from

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", nargs="?", type=Path, metavar="BAG", help="default: listen live")
    parser.add_argument("--seconds", type=positive, default=30.0, help="to listen (default: 30)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    add_input_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.diagnostics.calibration import CalibrationSession, format_results
    from pose_forecast_node.forecast.forecaster import skeleton_of
    from pose_forecast_node.perception.sources.rig import Rig
    from pose_forecast_node.recordings.stream import received_messages

    settings = settings_from(arguments)
    rig = Rig(skeleton_of(settings.model), settings)
    session = CalibrationSession(rig)
    if arguments.input:
        for received in received_messages(arguments.input, rig):
            session.add(received)
    else:
        from pose_forecast_node.ros.tools.listener import listen

        log.info("For %g s, walk all over the floor that the cameras share.", arguments.seconds)
        listen(rig, arguments.seconds, session.add)
    results, latency = session.results(), rig.sources[0].latency
    print(json.dumps(results, indent=2) if arguments.json else format_results(results, latency))
