"""Publish a recording as skeletons, in real time, for a running node."""

import itertools
import logging
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from pose_forecast_node.cli.options import RECORDING, add_input_options, positive, settings_from

log = logging.getLogger(__name__)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help=RECORDING)
    parser.add_argument(
        "--to", default="skeletons", help="one for each --topic (default: skeletons)"
    )
    parser.add_argument("--rate", type=positive, default=1.0, help="times real time (default: 1)")
    parser.add_argument(
        "--wait", type=positive, default=30.0, help="seconds to wait for a subscriber (default: 30)"
    )
    parser.add_argument("--model", help="the node's model, if it has a skeleton of its own")
    add_input_options(parser)


def run(arguments: Namespace) -> None:
    from pose_forecast_node.errors import InputError
    from pose_forecast_node.forecast.forecaster import skeleton_of
    from pose_forecast_node.perception.sources.rig import Rig
    from pose_forecast_node.recordings.playback import placed_observations
    from pose_forecast_node.ros.environment import new_node, ros_context, stop_on_signals
    from pose_forecast_node.ros.tools.depth_player import DepthPlayer
    from pose_forecast_node.ros.tools.player import Player

    settings = settings_from(arguments)
    if (count := len(settings.input_topics)) != len(arguments.to.split(",")):
        raise InputError(f"--to needs one topic for each of the {count} in --topic, with commas.")
    source = Rig(skeleton_of(settings.model), settings)
    frames = placed_observations(arguments.input, source)
    first = next(frames)  # a bad recording fails now, not after the wait
    stop = stop_on_signals()

    def idle(seconds: float) -> None:
        if stop.wait(seconds):
            raise KeyboardInterrupt

    with ros_context() as context:
        player = Player(node := new_node("pose_forecast_player", context), arguments.to, idle)
        depth = DepthPlayer(node, arguments.to, source.transforms)
        with suppress(KeyboardInterrupt):  # `ros2 launch` would report that as a crash
            if not player.wait_for_listener(arguments.wait):
                log.warning("Nothing subscribes to '%s'. Playing anyway.", arguments.to)
            frames = depth.following(itertools.chain([first], frames))
            count = player.play(frames, arguments.rate, depth.publish)
            print(f"Played {count} frames on '{arguments.to}'.")
