"""The NumPy types used throughout."""

from typing import Any  # noqa: F401, used in the quoted types

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pose_forecast_node.errors import InputError

Floats = NDArray["np.floating[Any]"]  # quoted for NumPy 1.21
Ints = NDArray["np.integer[Any]"]
Mask = NDArray[np.bool_]


def as_floats(values: ArrayLike, name: str) -> Floats:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
