"""Listens to a live topic for a while, as the node would."""

import time
from collections.abc import Callable
from contextlib import closing

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.sources import decoding_context
from pose_forecast_node.observation import Arrival
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.ros.environment import executor_for, new_node, ros_context
from pose_forecast_node.settings import Settings


def listen(pipeline: Pipeline, seconds: float, deliver: Callable[[Arrival], None]) -> None:
    """If no topic was named and the default is silent, tries one that looks like skeletons."""
    from pose_forecast_node.ros.inputs import Inputs  # after the check that ROS is there

    topics = [pipeline.settings.input_topic]
    decoding = decoding_context(
        pipeline.forecaster.skeleton, pipeline.settings, pipeline.transforms
    )
    heard = False

    def on_arrival(arrival: Arrival) -> None:
        nonlocal heard
        heard = True
        deliver(arrival)

    with ros_context() as context:
        node = new_node("pose_forecast_doctor", context)
        with executor_for(node) as executor:
            for topic in topics:
                with closing(Inputs(node, topic, decoding, on_arrival)) as inputs:
                    deadline = time.monotonic() + seconds
                    while time.monotonic() < deadline:
                        executor.spin_once(0.1)
                    if heard:
                        return
                    problem = inputs.advice() or f"{inputs.name} has a publisher, but it is silent."
                    if topic == Settings().input_topic:
                        topics += inputs.other_topics()[:1]
    raise InputError(problem)
