"""Look at a live topic or a recording, and say what was found and what to change."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import RECORDING, add_pipeline_options, positive, settings_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", metavar="INPUT", help=f"a topic, or {RECORDING} (default: find a topic)"
    )
    parser.add_argument("--seconds", type=positive, default=5.0, help="to listen (default: 5)")
    add_pipeline_options(parser)


def run(arguments: Namespace) -> int:
    from pose_forecast_node.diagnostics.input_report import InputReport
    from pose_forecast_node.pipeline import Pipeline
    from pose_forecast_node.recordings.stream import received_messages

    path = Path(arguments.input or "")
    recorded = arguments.input and (path.exists() or path.suffix)  # a topic's name has no dot
    if not recorded:
        arguments.input_topic = arguments.input or arguments.input_topic
    pipeline = Pipeline(settings_from(arguments))
    input_report = InputReport(pipeline)
    if recorded:
        for received in received_messages(path, pipeline.source):
            input_report.add(received)
    else:
        from pose_forecast_node.ros.tools.listener import listen

        listen(pipeline.source, arguments.seconds, input_report.add)
    print(input_report.report())
    return 0 if input_report.people_seen else 1
