"""How the node is doing, in words and numbers."""

import enum
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pose_forecast_node._util.drops import Drops
from pose_forecast_node.perception.sources.rig import SourceState
from pose_forecast_node.perception.tracking.scene import Scene
from pose_forecast_node.pipeline import Pipeline, Result

RATE_WINDOW = 3.0  # seconds
DROPS_WORTH_A_WARNING = 0.1  # share of recent input


class Level(enum.IntEnum):
    """The values of diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


class Status(NamedTuple):
    """One entry of /diagnostics."""

    level: Level
    message: str
    values: dict[str, str]
    parts: Mapping[str, Any] | None = None
    """Further entries, each a `Status`, by subject."""


def source_status(state: SourceState) -> Status:
    if state.failure:
        return Status(Level.ERROR, f"Its floor is not watched. {state.failure}", {})
    values = {
        "rate_hz": f"{1 / state.period:.1f}",
        "delay_ms": f"{1000 * state.delay:.0f}",
        "people": str(state.people),
    }
    return Status(Level(bool(state.warnings)), " ".join(state.warnings) or "Watching.", values)


def holding(scene: Scene) -> list[str]:
    """Who is lost near the robot, where and since when, and how to release them."""
    held = scene.lost[scene.lost.near_robot]
    people = [
        f"Person {person} {'is a shape with no skeleton, seen' if shape else 'was lost'} near the "
        f"robot {seconds:.0f} s ago, and is held at "
        f"({x:.1f}, {y:.1f}, {z:.1f}) in '{scene.frame_id}'."
        for person, shape, seconds, (x, y, z) in zip(
            held.ids, held.shape, held.undetected_for, held.poses.mean(1), strict=True
        )
    ]
    return [*people, "If nobody is there, call ~/forget_lost."] if people else []


class Health:
    """Counts forecasts and drops, and judges them. Times are seconds on any steady clock."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.drops = Drops()
        self._pipeline = pipeline
        self.forecasts = 0
        self._answered: deque[tuple[float, float]] = deque(maxlen=1000)
        self._dropped: deque[float] = deque(maxlen=1000)
        self._last: Result | None = None

    def answered(self, now: float, latency: float, result: Result) -> None:
        self.forecasts += 1
        self._answered.append((now, latency))
        self._last = result

    def dropped(self, now: float, reason: object, count: int = 1) -> bool:
        """True if this reason is new."""
        self._dropped.extend([now] * count)
        return self.drops.add(reason, count)

    def seeing(self, now: float) -> bool:
        timeout = self._pipeline.settings.input_timeout
        return bool(self._answered) and now - self._answered[-1][0] <= timeout

    def report(self, now: float, input_problem: str) -> Status:
        pipeline, learner = self._pipeline, self._pipeline.learning.learner
        recent = np.array([row for row in self._answered if now - row[0] < RATE_WINDOW])
        values = {
            "backend": pipeline.forecaster.backend,
            "backend_reason": pipeline.forecaster.backend_reason,
            "forecasts": str(self.forecasts),
            "dropped": str(self.drops.counts.total()),
            "rate_hz": "0",
        }
        if len(recent) > 1 and recent[-1, 0] > recent[0, 0]:
            values["rate_hz"] = f"{(len(recent) - 1) / (recent[-1, 0] - recent[0, 0]):.1f}"
            for name, level in (("latency_p50_ms", 50), ("latency_p99_ms", 99)):
                values[name] = f"{1000 * np.percentile(recent[:, 1], level):.2f}"
        seeing = self.seeing(now)
        if self._last is not None:
            values["people"] = str(len(self._last.person_ids)) if seeing else "unknown"
            values["lost"] = str(len(self._last.scene.lost.ids))
            values["frame"] = self._last.scene.frame_id
        values |= {f"depth: {topic}": use for topic, use in pipeline.people.depth.states().items()}
        if learner.samples:
            values["correcting"] = str(learner.correcting).lower()
            values["recent_error_mm"] = (
                f"{1000 * learner.recent_errors[0, int(learner.correcting)]:.0f}"
            )
            values["radius_scale"] = f"{learner.radius_scale[-1]:.2f}"
        values |= {f"dropped: {reason}": str(count) for reason, count in self.drops.counts.items()}

        dropped = sum(now - time < RATE_WINDOW for time in self._dropped)
        if not seeing:
            cause = self.drops.latest if dropped else input_problem or "No input is arriving."
            return Status(Level.ERROR, f"Blind, so publishing nothing. {cause}", values)
        warnings = self._warnings(dropped / (dropped + len(recent) or 1))
        level = Level.ERROR if pipeline.people.gravity.error else Level(bool(warnings))
        return Status(level, " ".join(warnings) or "Forecasting.", values)

    def _warnings(self, share_dropped: float) -> list[str]:
        warnings = [*(holding(self._last.scene) if self._last else ()), *self._pipeline.notes()]
        if share_dropped > DROPS_WORTH_A_WARNING:
            warnings.append(f"Dropping input. {self.drops.latest}")
        if self._last is not None and self._last.scene.unlocalized:
            warnings.append("Someone was reported without any usable joint, and cannot be placed.")
        if self._pipeline.forecaster.runner.degraded:
            warnings.append(f"Using the CPU: {self._pipeline.forecaster.backend_reason}.")
        return warnings
