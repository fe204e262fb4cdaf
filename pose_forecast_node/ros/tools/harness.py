"""Starts the real node in another process, plays to it, and keeps what comes back."""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from rclpy.node import Node

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.timing import peak_memory_mb
from pose_forecast_node.errors import PoseForecastError
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.common import Message
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.outputs import forecast_cloud
from pose_forecast_node.outputs.forecast_cloud import ReceivedForecast
from pose_forecast_node.recordings.stream import CLIP_FRAME, clip_observations
from pose_forecast_node.ros.environment import (
    executor_for,
    message_class,
    new_node,
    ros_context,
    stay_on_loopback,
)
from pose_forecast_node.ros.tools.player import Encoder, Player, as_cloud

START_TIMEOUT = 600.0  # a first TensorRT build can take minutes


@dataclass
class NodeHarness:
    """What was sent to a node in another process, and what came back when."""

    start_seconds: float = 0.0
    """From starting the node, with frames already coming, to its first forecast."""
    peak_memory_mb: float = 0.0
    frames_sent: int = 0
    forecasts: list[tuple[int, ReceivedForecast]] = field(default_factory=list)
    """Each with the number of the frame that it answers."""
    latencies: list[float] = field(default_factory=list)
    """Seconds from publishing a frame to receiving its forecast."""
    received_at: list[float] = field(default_factory=list)

    def rate(self) -> float:
        """Forecasts a second, lately."""
        recent = self.received_at[-25:]
        return (len(recent) - 1) / (recent[-1] - recent[0])


@contextmanager
def node_process(arguments: Sequence[str] = ()) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", "pose_forecast_node.ros.main", "--ros-args", *arguments]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


def run_node(
    clip: Floats,
    node_arguments: Sequence[str] = (),
    on_forecast: Callable[[NodeHarness], None] = lambda _: None,
    *,
    message_type: str = CLOUD,
    encode: Encoder = as_cloud,
    watched: Sequence[tuple[str, str]] = (),
    attach: Callable[[Node], None] = lambda _: None,
    fps: int = FPS,
) -> NodeHarness:
    """`watched` is other outputs to subscribe to, with their types. `attach` may add a robot."""
    stay_on_loopback()
    harness, started = NodeHarness(), time.perf_counter()
    with node_process(node_arguments) as process, ros_context() as context:
        node = new_node("pose_forecast_trial", context)
        sent: dict[int, tuple[int, float]] = {}

        def on_sent(stamp_ns: int) -> None:
            sent[stamp_ns] = harness.frames_sent, time.perf_counter()
            harness.frames_sent += 1

        def on_cloud(cloud: Message) -> None:
            now, forecast = time.perf_counter(), forecast_cloud.decode(cloud)
            harness.start_seconds = harness.start_seconds or now - started
            if forecast.stamp_ns not in sent:
                return
            frame, sent_at = sent[forecast.stamp_ns]
            harness.forecasts.append((frame, forecast))
            harness.latencies.append(now - sent_at)
            harness.received_at.append(now)
            on_forecast(harness)

        def until_answered() -> Iterator[tuple[int, Observation]]:
            """Only an answer shows that DDS has connected both ways."""
            for stamp in itertools.count(NANOSECONDS, NANOSECONDS // FPS):
                if harness.start_seconds:
                    return
                if time.perf_counter() - started > START_TIMEOUT:
                    raise PoseForecastError("The node does not answer. Is loopback up?")
                # In a frame of its own, so that tracking starts afresh with the clip.
                yield stamp, Observation(stamp, f"waiting_{CLIP_FRAME}", clip[0])

        node.create_subscription(message_class(CLOUD), "/pose_forecast/forecast", on_cloud, 100)
        for name, kind in watched:
            topic = f"/pose_forecast/{name}"
            node.create_subscription(message_class(kind), topic, lambda _: None, 10, raw=True)
        attach(node)
        with executor_for(node) as executor:

            def idle(seconds: float) -> None:
                if process.poll() is not None:
                    raise PoseForecastError("The node stopped; its message is above.")
                executor.spin_once(seconds)

            player = Player(node, "skeletons", idle, message_type, encode)
            player.play(until_answered())
            frames = zip(
                itertools.count(NANOSECONDS, NANOSECONDS // fps), clip_observations([clip])
            )
            player.play(((at, replace(o, stamp_ns=at)) for at, o in frames), sent=on_sent)
        harness.peak_memory_mb = peak_memory_mb(process.pid)
    return harness
