"""Watch a running node's forecasts in 3D, in a browser."""

from argparse import ArgumentParser, Namespace
from contextlib import closing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--topic", default="pose_forecast/forecast", help="default: %(default)s")
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: %(default)s, this machine only"
    )
    parser.add_argument("--port", type=int, default=8080, help="default: %(default)s")
    parser.add_argument("--model", help="the node's model, if it has a skeleton of its own")


def run(arguments: Namespace) -> None:
    from pose_forecast_node.client import read_forecast
    from pose_forecast_node.forecast.forecaster import skeleton_of
    from pose_forecast_node.messages.cloud import CLOUD
    from pose_forecast_node.ros import environment as ros
    from pose_forecast_node.ros.subscriptions import NEWEST, check_topic_name, subscribe_safely
    from pose_forecast_node.viz.live_view import LiveView

    check_topic_name("--topic", arguments.topic)
    stop, skeleton = ros.stop_on_signals(), skeleton_of(arguments.model)
    with (
        closing(LiveView(skeleton, arguments.host, arguments.port)) as view,
        ros.ros_context() as context,
    ):
        node = ros.new_node("pose_forecast_view", context)
        subscribe_safely(
            node, CLOUD, arguments.topic, lambda m: view.show(read_forecast(m)), NEWEST
        )
        print(f"Open {view.url}", flush=True)
        with ros.executor_for(node) as executor:
            while not stop.is_set():
                executor.spin_once(0.1)
                view.check_age()
