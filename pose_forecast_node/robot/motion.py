"""The arm's path, when all that we know is how it has been moving."""

from collections import deque
from collections.abc import Callable

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.robot.model import ArmState
from pose_forecast_node.robot.stopping import PERIOD, Path, Stops
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.geometry import norm

WINDOW_NS, MEMORY_NS = 60_000_000, 500_000_000
MIN_SPEED = 0.002  # m/s
STEADY = 0.8  # the cosine between two headings in a row. Noise and sharp turns fall short of it
TURNING = 0.25  # the share of its travel by which the arm may stray from its heading
RESERVE = 0.06  # metres short of the protective distance at which it is stopped, to pay for probes
PROBE = 0.02  # the scale at which a stopped arm may show which way it now wants to go
MIN_WAIT, WAIT_SHARE = 1.0, 0.25  # between probes: seconds, and a share of the time held so far
BLOCKED, FREED = 0.05, 0.15  # scales along its heading at which it is held, and let go again

Judge = Callable[[Path, float], float]
"""The highest scale along a path, with so many metres added to the protective distance."""


class SeenMotion:
    """A moving arm is taken to carry on, and one that stands to set off in any direction.

    An arm that we have stopped would then never show that it wants to back off. So it is stopped a
    little early, and now and then allowed a crawl, which ends as soon as its direction is seen.
    """

    def __init__(self) -> None:
        self._history: deque[tuple[ArmState, float]] = deque(maxlen=64)
        self._heading: Floats | None = None
        """(N, 3): the velocities with which it was moving when we stopped it."""
        self._held_at = self._probe_at = 0.0

    def add(self, state: ArmState, scale: float) -> None:
        """`scale` is the one that the arm has been given until now."""
        history = self._history
        last = history[-1][0] if history else state
        since = state.stamp_ns - last.stamp_ns
        if last.cover is not state.cover or last.frame != state.frame or since < -MEMORY_NS:
            history.clear()
            self._heading = None
        if not history or since > WINDOW_NS // 8:
            history.append((state, scale))
        while history[0][0].stamp_ns < state.stamp_ns - MEMORY_NS:
            history.popleft()

    def base_moves(self) -> bool:
        """Whether the URDF's root does, which no trajectory or command tells."""
        (first, _), (last, _) = self._history[0], self._history[-1]
        return bool(np.count_nonzero(np.abs(last.root - first.root) > MIN_SPEED))

    def velocities(self) -> Floats | None:
        """(N, 3), or None if the arm shows no steady heading."""
        picked = [self._history[-1][0]]
        for state, _ in reversed(self._history):
            if state.stamp_ns <= picked[-1].stamp_ns - WINDOW_NS:
                picked.append(state)
        if len(picked) < 3:
            return None
        newest, middle, oldest = picked[:3]
        late, early = newest.centres - middle.centres, middle.centres - oldest.centres
        velocities = late * (NANOSECONDS / (newest.stamp_ns - middle.stamp_ns))
        steady = np.vdot(late, early) > STEADY * np.sqrt(
            np.vdot(late, late) * np.vdot(early, early)
        )
        return velocities if steady and norm(velocities).max() > MIN_SPEED else None

    def path(self, velocities: Floats, stops: Stops, settings: Settings) -> Path:
        """Straight on, as fast as it would go at full scale if it were still speeding up."""
        state, seen = self._history[-1][0], float(norm(velocities).max())
        slowed = max(min(scale for _, scale in self._history), PROBE)
        gain = (PERIOD + settings.reaction_time) / max(settings.stopping_time, PERIOD)
        speed = max(seen, min(seen / slowed + gain * settings.robot_speed, settings.robot_speed))
        centres = state.centres + (stops.progress * speed / seen)[:, None, None] * velocities
        return Path.through(centres, state.cover.radii, TURNING)

    def scale(self, judge: Judge, stops: Stops, settings: Settings) -> float:
        state = self._history[-1][0]
        now = state.stamp_ns / NANOSECONDS
        if (velocities := self.velocities()) is not None:
            scale = judge(self.path(velocities, stops, settings), RESERVE)
            if scale >= (BLOCKED if self._heading is None else FREED):
                self._heading = None
                return scale
            self._held_at = now if self._heading is None else self._held_at
            self._probe_at = now + max(MIN_WAIT, WAIT_SHARE * (now - self._held_at))
            self._heading = velocities
            return 0.0

        mobile = state.kinematics.mobile if state.kinematics else np.ones(len(state.centres))
        reach = settings.robot_speed * np.outer(stops.progress, mobile)
        centres = np.broadcast_to(state.centres, (*reach.shape, 3))
        scale = judge(Path(centres, state.cover.radii + reach, np.diff(reach, axis=0)), 0.0)
        if (
            self._heading is None
            or judge(self.path(self._heading, stops, settings), RESERVE) >= FREED
        ):
            self._heading = None
            return scale
        return min(scale, PROBE) if now >= self._probe_at else 0.0
