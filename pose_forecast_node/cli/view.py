"""Watch a running node's forecasts in 3D, in a browser."""

from argparse import ArgumentParser, Namespace
from contextlib import closing


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--topic", default="pose_forecast/forecast", help="default: %(default)s")
    parser.add_argument(
        "--host", default="127.0.0.1", help="default: %(default)s, this machine only"
    )
    parser.add_argument("--port", type=int, help="default: 8080, or any other if that is taken")
    parser.add_argument("--model", help="the node's model, if it has a skeleton of its own")
    parser.add_argument("--base-frame", help="of a mobile robot (default: base_link)")


def run(arguments: Namespace) -> None:
    from pose_forecast_node.forecast.forecaster import skeleton_of
    from pose_forecast_node.ros import environment as ros
    from pose_forecast_node.ros.subscriptions import check_topic_name
    from pose_forecast_node.ros.tools.viewer import feed_view
    from pose_forecast_node.viz.live_view import LiveView

    check_topic_name("--topic", arguments.topic)
    skeleton = skeleton_of(arguments.model)
    with (
        closing(LiveView(skeleton, arguments.host, arguments.port)) as view,
        ros.ros_context() as context,
    ):
        stop, node = ros.stop_on_signals(), ros.new_node("pose_forecast_view", context)
        feed_view(view, node, arguments.topic, arguments.base_frame)
        print(f"Open {view.url}", flush=True)
        with ros.executor_for(node) as executor:
            while not stop.is_set():
                executor.spin_once(0.1)
