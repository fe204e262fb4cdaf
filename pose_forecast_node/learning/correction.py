"""A kernel regression, fitted as data streams in, from situations to the network's errors."""

import numpy as np
from scipy.linalg.blas import sgemm

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.learning.situation import WHERE

FEATURES = 512
ANYWHERE = 0.25  # share of the features that ignore place, and so carry over to the whole room
NOISE = 0.05  # of the best samples, as a share of the variance that can be learned
FORGETTING = 2e-5  # how far each sample takes what is known back toward knowing nothing


def by_rows(rows: Floats, matrix: Floats) -> Floats:
    """`rows @ matrix`. For a few rows, BLAS spends longer repacking the matrix than on that."""
    product: Floats = (rows[:, None] @ matrix)[:, 0] if len(rows) < 4 else rows @ matrix
    return product


class StreamingKernel:
    """A Kalman filter over the weights of random Fourier features (Rahimi and Recht, 2007).

    Every sample costs the same, so there is no refit for a frame to wait on.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        rng = np.random.RandomState(0)  # its stream never changes, and stored weights depend on it
        waves = FEATURES // 2
        self._waves = (
            rng.normal(0, 2**0.5, (inputs, waves)) * rng.uniform(0.6, 1.6, waves)
        ).astype("f4")
        self._waves[:WHERE, : int(ANYWHERE * waves)] = 0
        self.weights: Floats = np.zeros((FEATURES, outputs), np.float32)
        self.covariance: Floats = np.eye(FEATURES, dtype=np.float32)

    def features(self, situations: Floats) -> Floats:
        """(N, FEATURES), each row of unit length."""
        phases = situations.dot(self._waves)
        waves: Floats = np.concatenate([np.cos(phases), np.sin(phases)], 1) * (2 / FEATURES) ** 0.5
        return waves

    def update(self, features: Floats, surprises: Floats, importance: Floats) -> None:
        """`surprises` (N, outputs) is what the present weights leave unexplained."""
        spread = by_rows(features, self.covariance)
        expected = spread @ features.T + np.diag(NOISE / importance)
        whiten = np.linalg.inv(np.linalg.cholesky(expected)).astype(np.float32)
        gain, lost = whiten @ spread, FORGETTING * len(features)
        # In place, since a product of this size costs more to store than to compute.
        steps = (whiten @ surprises).astype(np.float32)
        sgemm(1, steps.T, gain, 1 - lost / 2, self.weights.T, overwrite_c=True)
        sgemm(-1, gain.T, gain, 1 - lost, self.covariance.T, overwrite_c=True)
        self.covariance.flat[:: FEATURES + 1] += lost

    def loosen(self, share: float) -> None:
        """Keeps the weights, but lets new samples overrule them sooner."""
        self.covariance *= 1 - share
        self.covariance.flat[:: FEATURES + 1] += share
