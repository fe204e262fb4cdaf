"""Random draws on the generator's own device.

Every shape is fixed beforehand and nothing is read back, so a batch can be drawn in a CUDA graph.
"""

import torch
from torch import Tensor

CPU = torch.device("cpu")
LEAD_IN = 10  # frames before a window, in which a tracker's filter settles and a joint can be lost


def uniform(rng: torch.Generator, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    return torch.rand(shape, generator=rng, device=rng.device, dtype=dtype)


def normal(rng: torch.Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=rng, device=rng.device)


def pick(bank: Tensor, count: int, rng: torch.Generator) -> Tensor:
    """Rows of `bank`, with replacement."""
    return bank[torch.randint(len(bank), (count,), generator=rng, device=rng.device)]


def shuffled(count: int, rng: torch.Generator) -> Tensor:
    return uniform(rng, count).argsort()
