"""Times the real node, from a publisher in one process to a subscriber in the same."""

import json

from msgspec import structs

from pose_forecast_node.bench.scenes import SENDERS
from pose_forecast_node.bench.table import PAPER, Table
from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.timing import Timing
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.ros.environment import message_class
from pose_forecast_node.ros.trial import run_trial
from pose_forecast_node.settings import Settings

FEATURES, MARKERS = ("features", CLOUD), ("markers", MARKER_ARRAY)
ROWS = {
    "node, skeletons to forecast": ("skeletons", [FEATURES]),
    "node, with markers watched": ("skeletons", [FEATURES, MARKERS]),
    "node, from ZED messages": ("ZED", [FEATURES]),
    "node, from Kinect messages": ("Kinect", [FEATURES]),
}
_PASSED_ON = ("backend", "model", "coverage", "learn", "warm_up")


def measure(table: Table, forecaster: Forecaster, settings: Settings, seconds: float) -> None:
    values = structs.asdict(settings)
    flags = [word for name in _PASSED_ON for word in ("-p", f"{name}:={json.dumps(values[name])}")]

    starts = []
    for name, (kind, watched) in ROWS.items():
        sender = SENDERS[kind]
        try:
            message_class(sender.message_type)
        except InputError as error:
            table.left_out[name] = str(error)
            continue
        trial = run_trial(
            sender.scene(forecaster.skeleton, max(10 * seconds, 0.5), FPS),
            [*flags, "--log-level", "error"],
            message_type=sender.message_type,
            encode=sender.as_bytes,
            watched=watched,
        )
        lost, memory = trial.frames_sent - len(trial.latencies), round(trial.peak_memory_mb)
        table.add(name, Timing.of(trial.latencies), PAPER, peak_mb=memory, frames_lost=lost)
        starts.append(trial.start_seconds)
    table.add("node, start to first forecast", Timing.of(starts))
