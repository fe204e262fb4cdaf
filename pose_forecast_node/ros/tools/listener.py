"""Listens to a live topic for a while, as the node would."""

import time
from collections.abc import Callable
from contextlib import closing

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import ReceivedMessage
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.ros.environment import executor_for, new_node, ros_context

DISCOVERY_TIME = 5.0  # seconds; DDS repeats an announcement that was missed after three


def listen(pipeline: Pipeline, seconds: float, deliver: Callable[[ReceivedMessage], None]) -> None:
    """If no topic was named and the default is silent, tries one that looks like skeletons."""
    from pose_forecast_node.ros.inputs import Inputs  # after the check that ROS is there

    settings, heard = pipeline.settings, False

    def on_received(received: ReceivedMessage) -> None:
        nonlocal heard
        heard = True
        deliver(received)

    with ros_context() as context:
        node = new_node("pose_forecast_doctor", context)
        with executor_for(node) as executor:

            def spin(seconds: float, until: Callable[[], bool]) -> None:
                deadline = time.monotonic() + seconds
                while time.monotonic() < deadline and not until():
                    executor.spin_once(0.1)

            for topic in (topics := [settings.input_topic]):
                with closing(Inputs(node, topic, pipeline.source, on_received)) as inputs:
                    spin(max(seconds, DISCOVERY_TIME), lambda: heard)
                    if heard:
                        return spin(seconds, lambda: False)
                    problem = inputs.advice() or f"{inputs.name} has a publisher, but it is silent."
                    if not settings.topic_is_named and len(topics) == 1:
                        topics += inputs.other_topics()[:1]
    raise InputError(problem)
