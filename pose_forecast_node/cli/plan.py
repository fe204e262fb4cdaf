"""Print, as JSON, the nodes and parameters that forecast.launch.py starts for some arguments."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("given", nargs="*", metavar="NAME:=VALUE", help="as for `ros2 launch`")
    parser.add_argument("--below", default="/", help="a namespace that is pushed (default: /)")


def run(arguments: Namespace) -> None:
    from msgspec import json

    from pose_forecast_node.cli.launch_plan import Arguments, make_plan

    texts = dict(word.partition(":=")[::2] for word in arguments.given)
    print(json.format(json.encode(make_plan(Arguments.parse(texts), arguments.below))).decode())
