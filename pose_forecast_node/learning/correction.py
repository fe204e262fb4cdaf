"""A ridge regression, fitted as data streams in, from the network's context to its errors."""

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from pose_forecast_node._util.arrays import Floats

MEMORY = 40_000  # samples after which an old one counts 1/e: about 20 minutes of two people
REFIT_EVERY = 60  # samples
RIDGE = 1.0


class StreamingRidge:
    """Rows (N, features) in, and weights (features, outputs) out. Old rows fade."""

    def __init__(self, features: int, outputs: int) -> None:
        self.gram = np.zeros((features, features))
        self.moments = np.zeros((features, outputs))
        self.weights: Floats = np.zeros((features, outputs), np.float32)
        self._whiten: Floats = np.eye(features, dtype="f4") / np.float32(RIDGE**0.5)
        self._rows: list[Floats] = []

    def add(self, features: Floats, targets: Floats, importance: Floats) -> None:
        self._rows.extend(np.hstack([features, targets]) * np.sqrt(importance)[:, None])
        if len(self._rows) >= REFIT_EVERY:
            self.refit()

    def refit(self) -> None:
        size = len(self.gram)
        if self._rows:
            rows, self._rows = np.array(self._rows), []
            kept = np.exp(-len(rows) / MEMORY)
            products = rows[:, :size].T @ rows
            self.gram = kept * self.gram + products[:, :size]
            self.moments = kept * self.moments + products[:, size:]
        factor = cholesky(self.gram + RIDGE * np.eye(size), check_finite=False)
        self._whiten = np.ascontiguousarray(dtrtri(factor)[0], "f4")
        self.weights = self._whiten @ (self._whiten.T @ self.moments.astype("f4"))

    def novelty(self, features: Floats) -> Floats:
        """For each row, the logarithm of its leverage: high if it is unlike those fitted."""
        novelty: Floats = np.log(np.square(features @ self._whiten).sum(1) + 1e-12)
        return novelty
