"""Times the real node, from a publisher in one process to a subscriber in the same."""

import json
from collections.abc import Sequence

from msgspec import structs

from pose_forecast_node.bench.scenes import SENDERS, Sender
from pose_forecast_node.bench.table import PAPER, Table
from pose_forecast_node.errors import InputError, PoseForecastError
from pose_forecast_node.evaluation.timing import Timing
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.messages.kinect import MARKER_ARRAY
from pose_forecast_node.recordings.typestore import serialized
from pose_forecast_node.ros.environment import message_class
from pose_forecast_node.ros.trial import Trial, run_trial
from pose_forecast_node.settings import Settings

FEATURES, MARKERS = ("features", CLOUD), ("markers", MARKER_ARRAY)
ROWS = {
    "node, skeletons to forecast": ("skeletons", [FEATURES]),
    "node, with markers watched": ("skeletons", [FEATURES, MARKERS]),
    "node, from ZED messages": ("ZED", [FEATURES]),
    "node, from Kinect messages": ("Kinect", [FEATURES]),
}
STARTS, START_SECONDS = 3, 5.0
_PASSED_ON = ("backend", "model", "coverage", "learn", "warm_up")


def measure(table: Table, forecaster: Forecaster, settings: Settings, seconds: float) -> None:
    values = structs.asdict(settings)
    flags = [word for name in _PASSED_ON for word in ("-p", f"{name}:={json.dumps(values[name])}")]

    def play(
        sender: Sender, length: float, watched: Sequence[tuple[str, str]], *, wait: bool
    ) -> Trial:
        trial = run_trial(
            sender.scene(forecaster.skeleton, length, FPS),
            [*flags, "--log-level", "error"],
            message_type=sender.message_type,
            encode=lambda seen: serialized(sender.encode(seen)),
            watched=watched,
            wait=wait,
        )
        if not trial.latencies:
            raise PoseForecastError(f"The node answered nothing in {length:g} s.")
        return trial

    for name, (sender, watched) in ROWS.items():
        try:
            message_class(SENDERS[sender].message_type)
        except InputError as error:
            table.left_out[name] = str(error)
            continue
        trial = play(SENDERS[sender], max(10 * seconds, 1), watched, wait=True)
        lost, memory = trial.frames_sent - len(trial.latencies), round(trial.peak_memory_mb)
        table.add(name, Timing.of(trial.latencies), PAPER, peak_mb=memory, frames_lost=lost)

    repeats = STARTS if seconds >= 1 else 1
    starts = [play(SENDERS["skeletons"], START_SECONDS, (), wait=False) for _ in range(repeats)]
    waits = [trial.received_at[0] - trial.started_at for trial in starts]
    table.add("node, start to first forecast", Timing.of(waits))
