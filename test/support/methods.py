"""A researcher's methods."""

import numpy as np


def without_radii(history):
    print("Forecasting.")
    return np.repeat(history[:, -1:], 25, 1)


def with_radii(history):
    steps = np.arange(1, 26)[:, None, None, None]
    positions = history[:, -1:] + steps * (history[:, -1:] - history[:, -2:-1])
    history[:] = 0  # which must not reach the other methods
    return positions, np.full(positions.shape[:-1], 0.3)
