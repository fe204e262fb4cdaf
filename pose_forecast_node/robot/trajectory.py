"""The arm's path, when it follows a trajectory that we have heard."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicHermiteSpline, make_interp_spline

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import NANOSECONDS
from pose_forecast_node.robot.kinematics import Kinematics
from pose_forecast_node.robot.model import MAX_POSITION, ArmState
from pose_forecast_node.robot.stopping import Path, Stops
from pose_forecast_node.skeleton.geometry import norm

STEP = 0.005  # seconds between samples
MAX_DURATION, MAX_POINTS = 300.0, 10_000
TOLERANCE = 0.03  # radians or metres by which a joint may be off the trajectory
PATIENCE = 2.0  # seconds at full scale without progress, after which it is not being executed


class Trajectory:
    """Joint positions over time. We find the arm's place on it by where the arm is.

    Its times only say how fast the arm goes at full scale, since our scale stretches them.
    """

    def __init__(
        self,
        names: Sequence[str],
        times: Floats,
        positions: Floats,
        velocities: Floats | None,
        heard_ns: int,
    ) -> None:
        """Times (T,) in seconds, and positions and velocities (T, names)."""
        parts = [positions] if velocities is None else [positions, velocities]
        if not (
            all(p.shape == (len(times), len(names)) for p in parts)
            and all((np.abs(p) < MAX_POSITION).all() for p in parts)
            and 0 < len(times) <= MAX_POINTS
            and 0 <= times[0] <= times[-1] <= MAX_DURATION
            and (np.diff(times) > 0).all()
        ):
            raise InputError(
                f"A trajectory needs a position for each joint at up to {MAX_POINTS} rising times, "
                f"within {MAX_DURATION:g} s."
            )
        self.duration = float(times[-1])
        self._names, self._points = list(names), (times, positions, velocities)
        self._joints: tuple[str, ...] = ()
        """The robot's joints that `_samples` was made for."""
        self._samples = self._columns = self._turn = np.empty((0, 0))
        """Positions every STEP; weights that pick those joints from the robot's; a full turn."""
        self._index, self._idle = 0, 0.0
        self._matched_ns = self._asked_ns = heard_ns

    def path(
        self, kinematics: Kinematics, state: ArmState, stops: Stops, scale: float
    ) -> Path | None:
        """None unless the arm is on its way along it. `scale` is the one that it has been given."""
        if self._joints != kinematics.names:
            self._sample(kinematics, state)
        samples, first = self._samples, self._index
        self._idle += scale * max(state.stamp_ns - self._asked_ns, 0) / NANOSECONDS
        self._asked_ns = state.stamp_ns
        if first >= len(samples) - 1:
            return None
        # A path may cross itself or turn back, so look only as far as the arm can have come.
        elapsed = max(state.stamp_ns - self._matched_ns, 0) / NANOSECONDS
        joints = self._columns @ state.joints
        offsets = samples[first : first + math.ceil(elapsed / STEP) + 6] - joints
        offsets -= self._turn * np.rint(offsets / math.tau)  # TF gives an angle without its turns
        nearest = int(norm(offsets).argmin())
        if max(map(abs, offsets[nearest].tolist())) > TOLERANCE:
            return None
        self._index, self._matched_ns = first + nearest, state.stamp_ns
        self._idle *= not nearest
        if self._idle > PATIENCE:
            return None
        rows = [self._index + math.ceil(seconds / STEP) for seconds in stops.progress.tolist()]
        ahead = samples.take(rows, 0, mode="clip")
        return Path.through(state.moved((ahead - ahead[0]) @ self._columns), state.cover.radii)

    def _sample(self, kinematics: Kinematics, state: ArmState) -> None:
        """As a joint trajectory controller does, which starts from where the arm is."""
        self._joints, self._index = kinematics.names, 0
        if not (shared := [name for name in self._names if name in kinematics.names]):
            self._samples = np.empty((0, 0))
            return
        self._columns = np.equal.outer(np.array(shared, object), kinematics.names).astype(float)
        self._turn = math.tau * self._columns @ kinematics.turning
        times, positions, velocities = self._points
        theirs = [self._names.index(name) for name in shared]
        positions = positions[:, theirs]
        velocities = None if velocities is None else velocities[:, theirs]
        if times[0] > 0:
            times, positions = np.r_[0, times], np.vstack([self._columns @ state.joints, positions])
            velocities = None if velocities is None else np.pad(velocities, ((1, 0), (0, 0)))
        if velocities is None:
            curve = make_interp_spline(times, positions, 1)
        else:
            curve = CubicHermiteSpline(times, positions, velocities)
        samples = curve(np.minimum(np.arange(0, self.duration + STEP, STEP), self.duration))
        # We cannot see how much of a pause is left, so the arm may leave at any moment.
        self._samples = samples[np.r_[True, np.abs(np.diff(samples, axis=0)).max(1) > 1e-7]]
