"""Operations on tensors laid out (time, joints, people, channels).

Mixing time, joints or channels is then one plain MatMul with no transpose, which is what makes the
exported graph fast.
"""

import torch
from torch import Tensor


def mix_time(matrix: Tensor, x: Tensor) -> Tensor:
    """(T', T) applied to (T, J, N, C)."""
    mixed = matrix @ x.reshape(x.shape[0], -1)
    return mixed.reshape(matrix.shape[0], x.shape[1], -1, x.shape[3])


def mix_joints(matrix: Tensor, x: Tensor) -> Tensor:
    """(J', J), or one such matrix per frame, applied to (T, J, N, C)."""
    mixed = matrix @ x.reshape(x.shape[0], x.shape[1], -1)
    return mixed.reshape(x.shape[0], matrix.shape[-2], -1, x.shape[3])


def turn(x: Tensor, rotation: Tensor) -> Tensor:
    """(T, J, N, 3) row vectors times each person's own (N, 3, 3)."""
    frames, joints = x.shape[:2]
    turned = x.reshape(frames * joints, -1, 3).transpose(0, 1) @ rotation
    return turned.transpose(0, 1).reshape(frames, joints, -1, 3)


def per_person(x: Tensor) -> Tensor:
    """(T, J, N, C) to one row per person."""
    return x.permute(2, 0, 1, 3).reshape(-1, x.shape[0] * x.shape[1] * x.shape[3])


def partner_of(x: Tensor) -> Tensor:
    """Swaps the two people of each pair in (T, J, N, 3)."""
    pairs = x.reshape(x.shape[0], x.shape[1], -1, 6)
    return torch.cat([pairs[..., 3:], pairs[..., :3]], -1).reshape(x.shape[0], x.shape[1], -1, 3)


def length(x: Tensor) -> Tensor:
    # A product with ones is several times faster than a reduction over an axis of three.
    return torch.sqrt((x * x) @ x.new_ones(3, 1) + 1e-12)
