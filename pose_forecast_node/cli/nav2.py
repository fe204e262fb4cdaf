"""Write a copy of your Nav2 parameter file with people added to it."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="NAV2_PARAMS", help="your parameter file")
    parser.add_argument("output", type=Path, metavar="OUTPUT", help="a file to create")
    parser.add_argument("--namespace", default="", help="of the robot, if it has one")
    parser.add_argument(
        "--zone",
        action="store_true",
        help="stop for people by a zone of Jazzy's collision monitor, in place of our gate",
    )


def run(arguments: Namespace) -> None:
    from ruamel.yaml import YAML

    from pose_forecast_node._util.files import refuse_existing, staged
    from pose_forecast_node._util.yaml_file import read_yaml
    from pose_forecast_node.robot.nav2_params import add_people

    refuse_existing(arguments.output)
    read_yaml(arguments.input)  # for its errors
    yaml = YAML()  # keeps the user's comments, order and quotes
    yaml.preserve_quotes, yaml.width = True, 4096
    params = yaml.load(arguments.input)
    done = add_people(params, arguments.namespace, zone=arguments.zone)
    with staged(arguments.output) as scratch:
        yaml.dump(params, scratch)
    print(*done, f"Wrote {arguments.output}.", sep="\n")
