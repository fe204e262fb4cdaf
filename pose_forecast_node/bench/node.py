"""Times the real node, from a publisher in one process to a subscriber in the same."""

import json
from functools import partial
from tempfile import NamedTemporaryFile

from msgspec import structs

from pose_forecast_node._util.timing import Timing
from pose_forecast_node.bench.scenes import RATE, TRACKERS
from pose_forecast_node.bench.table import PAPER, Table
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.outputs.separation import FLOAT
from pose_forecast_node.ros.environment import message_class
from pose_forecast_node.ros.tools.arm import ArmDriver
from pose_forecast_node.ros.tools.harness import NodeHarness, run_node
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.arm import urdf

ROBOT_OUTPUTS = [
    *((name, FLOAT) for name in ("speed_scale", "separation", "time_to_breach")),
    *((name, CLOUD) for name in ("obstacles", "obstacles_clearing", "footprints", "features")),
]
ARM_PLACE, ARM_HEADING = (0.3, -0.9, 0.8), 1.5  # near enough to be slowed as the people pass
_PASSED_ON = ("backend", "model", "coverage", "learn")


def measure(table: Table, forecaster: Forecaster, settings: Settings, seconds: float) -> None:
    """A simulated arm follows the speed scale, and the robot's other outputs are subscribed."""
    values, starts = structs.asdict(settings), []
    flags = [word for name in _PASSED_ON for word in ("-p", f"{name}:={json.dumps(values[name])}")]
    for kind, tracker in TRACKERS.items():
        name, driver = f"node, from {kind} messages", ArmDriver()
        try:
            message_class(tracker.message_type)
        except InputError as error:
            table.left_out[name] = str(error)
            continue
        clip = tracker.scene(forecaster.skeleton, max(10 * seconds, 0.5), RATE)
        with NamedTemporaryFile("w", suffix=".urdf") as file:
            print(urdf(ARM_PLACE, ARM_HEADING), file=file, flush=True)
            harness = run_node(
                clip,
                [*flags, "-p", f"robot:={file.name}", "--log-level", "error"],
                partial(_start_arm, driver),
                message_type=tracker.message_type,
                encode=tracker.as_bytes,
                watched=ROBOT_OUTPUTS,
                attach=driver.attach,
                fps=RATE,
            )
        table.add(
            name,
            Timing.of(harness.latencies),
            PAPER,
            peak_mb=round(harness.peak_memory_mb),
            frames_lost=harness.frames_sent - len(harness.latencies),
            mean_speed_scale=round(driver.arm.progress / (len(clip) / RATE), 2),
        )
        starts.append(harness.start_seconds)
    table.add("node, start to first forecast", Timing.of(starts))


def _start_arm(driver: ArmDriver, harness: NodeHarness) -> None:
    if len(harness.forecasts) == 1:
        driver.start()
