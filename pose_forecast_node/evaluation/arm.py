"""What the speed scale would have been, beside the arm in a recording."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from pose_forecast_node.errors import InputError, RecordingError
from pose_forecast_node.evaluation.production import Production, walking_reach
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.outputs.arm_inputs import hear_arm
from pose_forecast_node.outputs.loop import TICK
from pose_forecast_node.outputs.servo import ServoRelay
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.registry import CLIP_READERS
from pose_forecast_node.recordings.replay import BagTransport
from pose_forecast_node.recordings.stream import received_messages
from pose_forecast_node.robot.separation import SeparationMonitor, forecast_reach

POLICIES = {"forecast": forecast_reach, "rule": walking_reach}
TITLES = {"forecast": "With the forecast", "rule": "By the 1.6 m/s rule"}


def score_arm(path: Path, pipeline: Pipeline) -> dict[str, Production]:
    """The arm moves as it was recorded, whatever the scale. Gaps in the input are not counted."""
    settings, transport = pipeline.settings, BagTransport(lambda *_: None, ())
    monitors = {
        name: SeparationMonitor(settings, pipeline.robot, r) for name, r in POLICIES.items()
    }
    totals, problem, answered = {name: Production() for name in POLICIES}, "", False
    for monitor in monitors.values():
        hear_arm(transport, monitor)
        if settings.servo:
            ServoRelay(transport, monitor)
    last_ns, segment = None, None
    for received in received_messages(
        path, pipeline.source, transport.advance, transport.subscriptions
    ):
        now_ns, result = received.received_ns, None
        with suppress(InputError):
            result = pipeline.step(received.observation(), now_ns)
        if result and result.scene.segment != segment and path.suffix in CLIP_READERS:
            segment = result.scene.segment
            pipeline.forget_lost()  # they were in the clip before
        seconds = TICK if last_ns is None else (now_ns - last_ns) / NANOSECONDS
        seconds, last_ns = seconds if 0 <= seconds <= settings.input_timeout else 0.0, now_ns
        for name, monitor in monitors.items():
            try:
                space = pipeline.occupancy.at(now_ns)
                scale, answered = monitor.speed_scale(space, now_ns), True
            except InputError as error:
                scale, problem = monitor.stop(now_ns), str(error)
            gap = np.inf
            if scale and (state := monitor.state):
                present = space.result.present[None, ~space.result.lost]
                bodies = Volume.around(space.skeleton, present, np.zeros(present.shape[:3]))
                gap = float(bodies.clearance(state.centres, state.cover.radii).min())
            totals[name].add(seconds, scale, gap)
    if not answered:
        raise RecordingError(f"{path} never says where the robot is. {problem}")
    return totals


def format_arm(totals: Mapping[str, Production]) -> str:
    lines = [f"{'The robot':22}{'production kept':>16}{'stops':>8}{'closest approach, m':>22}"]
    for name, total in totals.items():
        closest = "-" if total.closest == np.inf else f"{total.closest:.2f}"
        lines.append(f"{TITLES[name]:22}{total.kept:16.1%}{total.stops:8}{closest:>22}")
    return "\n".join(lines)
