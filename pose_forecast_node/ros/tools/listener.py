"""Listens to a live topic for a while, as the node would."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import ReceivedMessage
from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.ros.environment import executor_for, new_node, ros_context

DISCOVERY_TIME = 5.0  # seconds; DDS repeats an announcement that was missed after three


def listen(rig: Rig, seconds: float, deliver: Callable[[ReceivedMessage], None]) -> None:
    """If no topic was named and the default is silent, tries one that looks like skeletons."""
    from pose_forecast_node.ros.inputs import Inputs  # after the check that ROS is there
    from pose_forecast_node.ros.subscriptions import subscribe_tf

    settings, heard = rig.settings, False

    def on_received(received: ReceivedMessage) -> None:
        nonlocal heard
        heard = True
        deliver(received)

    with ros_context() as context:
        node = new_node("pose_forecast_doctor", context)
        subscribe_tf(node, rig.transforms)
        with executor_for(node) as executor:

            def spin(seconds: float, until: Callable[[], bool]) -> None:
                deadline = time.monotonic() + seconds
                while time.monotonic() < deadline and not until():
                    executor.spin_once(0.1)

            for topics in (choices := [settings.input_topics]):
                with ExitStack() as stack:
                    first, *_ = [
                        stack.enter_context(
                            closing(Inputs(node, topic, source, on_received, index))
                        )
                        for index, (topic, source) in enumerate(
                            zip(topics, rig.sources, strict=True)
                        )
                    ]
                    spin(max(seconds, DISCOVERY_TIME), lambda: heard)
                    if heard:
                        return spin(seconds, lambda: False)
                    problem = first.advice() or f"{first.name} has a publisher, but it is silent."
                    if not settings.topic_is_named and len(choices) == 1:
                        choices += [[other] for other in first.other_topics()[:1]]
    raise InputError(problem)
