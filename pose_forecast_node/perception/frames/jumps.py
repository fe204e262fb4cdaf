"""Finds steps in TF, which move the fixed frame and not the people."""

from collections import deque

import numpy as np
from scipy.linalg import polar

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.skeleton.geometry import norm, transformed

MIN_JUMP = 0.02  # metres, where the people are
MAX_INTERVAL = 0.5  # seconds between frames, beyond which the camera may have done anything


class JumpDetector:
    """Compares the camera's pose with where its recent velocity would have taken it."""

    def __init__(self) -> None:
        self._last: tuple[float, Floats] | None = None
        # TF spreads a step over the frames between two of its samples; a median ignores those.
        self._velocities: deque[Floats] = deque(maxlen=9)

    def update(self, seconds: float, camera: Floats | None, poses: Floats) -> Floats | None:
        """(4, 4) from the fixed frame as it was to as it is, if it may have jumped."""
        if camera is None:
            return None
        last, self._last = self._last, (seconds, camera)
        if last is None or not 0 < (step := seconds - last[0]) < MAX_INTERVAL:
            self._velocities.clear()
            return None
        if not self._velocities and camera.tobytes() == last[1].tobytes():  # a camera on a wall
            return None
        usual = np.sort(self._velocities, 0)[len(self._velocities) // 2] if self._ready else 0
        self._velocities.append((np.linalg.solve(last[1], camera) - np.eye(4)) / step)
        expected = last[1] @ (np.eye(4) + usual * step)
        jump: Floats = camera @ np.linalg.inv(expected)
        if not (norm(transformed(poses, jump) - poses) > MIN_JUMP).any():
            return None
        expected[:3, :3] = polar(expected[:3, :3])[0]  # rigid again
        return np.asarray(camera @ np.linalg.inv(expected))

    @property
    def _ready(self) -> bool:
        return len(self._velocities) == self._velocities.maxlen
