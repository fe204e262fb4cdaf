"""The correction in a learning file of format 1: linear in one model's context, and now fixed."""

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri

from pose_forecast_node._util.arrays import Floats

UNFAMILIAR, FADE = 1.4, 0.6  # log leverage above the usual at which it ends, and the fade to that


class InheritedCorrection:
    """A ridge regression, from its sums (F, F) and (F, outputs)."""

    def __init__(self, gram: Floats, moments: Floats, usual_novelty: float) -> None:
        self.stored = {"gram": gram, "moments": moments, "usual_leverage": usual_novelty}
        self._limit = usual_novelty + UNFAMILIAR
        self._whiten = np.ascontiguousarray(dtrtri(cholesky(gram + np.eye(len(gram))))[0], "f4")
        self._weights = self._whiten @ (self._whiten.T @ moments.astype("f4"))

    def amounts(self, context: Floats) -> Floats:
        """(P, outputs), fading out for motion unlike what it was fitted to."""
        leverage = np.log(np.square(context @ self._whiten).sum(1, keepdims=True) + 1e-12)
        amounts: Floats = context @ self._weights * np.clip((self._limit - leverage) / FADE, 0, 1)
        return amounts
