"""Names for the NumPy types used throughout."""

from typing import Any  # noqa: F401, used in the quoted types

import numpy as np
from numpy.typing import NDArray

Floats = NDArray["np.floating[Any]"]  # quoted for NumPy 1.21
Ints = NDArray["np.integer[Any]"]
Mask = NDArray[np.bool_]
