"""The cosine basis that both networks read time in."""

import numpy as np
import torch
from scipy.fft import dct
from torch import Tensor


def dct_matrix(frames: int, rows: int | None = None) -> Tensor:
    """(rows, frames) orthonormal DCT-II, cut or padded with zeros to `rows`."""
    basis = torch.tensor(dct(np.eye(frames), norm="ortho", axis=0), dtype=torch.float32)
    return torch.nn.functional.pad(basis, (0, 0, 0, (rows or frames) - frames))
