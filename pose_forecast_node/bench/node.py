"""Times the real node, from a publisher in one process to a subscriber in the same."""

import json

from msgspec import structs

from pose_forecast_node._util.timing import Timing
from pose_forecast_node.bench.scenes import TRACKERS
from pose_forecast_node.bench.table import PAPER, Table
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.ros.environment import message_class
from pose_forecast_node.ros.tools.harness import run_node
from pose_forecast_node.settings import Settings

FEATURES_TOPIC, MARKERS_TOPIC = ("features", CLOUD), ("markers", MARKER_ARRAY)
ROWS = {
    "node, skeletons to forecast": ("skeletons", [FEATURES_TOPIC]),
    "node, with markers watched": ("skeletons", [FEATURES_TOPIC, MARKERS_TOPIC]),
    "node, from ZED messages": ("ZED", [FEATURES_TOPIC]),
    "node, from Kinect messages": ("Kinect", [FEATURES_TOPIC]),
}
_PASSED_ON = ("backend", "model", "coverage", "learn")


def measure(table: Table, forecaster: Forecaster, settings: Settings, seconds: float) -> None:
    values = structs.asdict(settings)
    flags = [word for name in _PASSED_ON for word in ("-p", f"{name}:={json.dumps(values[name])}")]

    starts = []
    for name, (kind, watched) in ROWS.items():
        tracker = TRACKERS[kind]
        try:
            message_class(tracker.message_type)
        except InputError as error:
            table.left_out[name] = str(error)
            continue
        harness = run_node(
            tracker.scene(forecaster.skeleton, max(10 * seconds, 0.5), FPS),
            [*flags, "--log-level", "error"],
            message_type=tracker.message_type,
            encode=tracker.as_bytes,
            watched=watched,
        )
        lost, memory = harness.frames_sent - len(harness.latencies), round(harness.peak_memory_mb)
        table.add(name, Timing.of(harness.latencies), PAPER, peak_mb=memory, frames_lost=lost)
        starts.append(harness.start_seconds)
    table.add("node, start to first forecast", Timing.of(starts))
