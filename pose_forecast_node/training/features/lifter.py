"""A causal temporal convolution network from 2D keypoints to bone directions (Liu et al., 2021)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pose_forecast_node.features.encoder import with_seen_flags
from pose_forecast_node.features.normalization import (
    BONES,
    KINEMATICS,
    LENGTHS,
    STANDARD_BODY,
    bone_directions,
)
from pose_forecast_node.simulation.keypoints import in_camera, project
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training.config import LifterConfig
from pose_forecast_node.training.features.bodies import Bodies, numpy_source
from pose_forecast_node.training.layout import length
from pose_forecast_node.training.precision import fast_precision

CYCLE_SHARE = 16  # one sample in so many goes round the cycle, which costs a window of windows


class Convolution(nn.Linear):
    """Unpadded, over (batch, frames, channels). As one product it is faster than Conv1d here."""

    def __init__(self, before: int, after: int, kernel: int) -> None:
        super().__init__(before * kernel, after)
        self.kernel = kernel

    def forward(self, x: Tensor) -> Tensor:
        if self.kernel > 1:
            frames = x.shape[1] - self.kernel + 1
            x = torch.cat([x[:, tap : tap + frames] for tap in range(self.kernel)], 2)
        return super().forward(x)


class Lifter(nn.Module):
    """A window of 2D keypoints to the bone directions of its last frame."""

    standard_body: Tensor

    def __init__(self, config: LifterConfig) -> None:
        super().__init__()
        width = config.width
        self.frames = config.first_kernel + sum(k - 1 for block in config.blocks for k in block)
        self.first = Convolution(13 * 3, width, config.first_kernel)
        self.blocks = nn.ModuleList()
        for kernels in config.blocks:
            layers = [layer for k in kernels for layer in (nn.SiLU(), Convolution(width, width, k))]
            self.blocks.append(nn.Sequential(nn.LayerNorm(width), *layers[1:]))
        self.norm = nn.LayerNorm(width)
        self.readout = nn.Linear(width, 3 * (len(BONES) + 3))
        self.register_buffer("standard_body", torch.tensor(STANDARD_BODY), persistent=False)

    def rotations(self, keypoints: Tensor) -> tuple[Tensor, Tensor]:
        """(N, frames, 13, 3) to bone directions (N, 12, 3) and torso axes as rows (N, 3, 3)."""
        points, seen = keypoints[..., :2], keypoints[..., 2:]
        count = seen.sum((1, 2), keepdim=True).clamp(min=1)
        centred = (points - (points * seen).sum((1, 2), keepdim=True) / count) * seen
        scaled = centred / torch.sqrt(
            (centred * centred).sum((1, 2, 3), keepdim=True) / count + 1e-12
        )
        # Earlier frames are given as movement, which is otherwise too small to notice.
        moved = 3 * (scaled[:, :-1] - scaled[:, -1:]) * seen[:, :-1]
        x = torch.cat([torch.cat([moved, 2 * scaled[:, -1:]], 1), 1 - seen], 3).flatten(2)
        with fast_precision(self):
            x = self.first(x)
            for block in self.blocks:
                update = block(x)
                x = x[:, -update.shape[1] :] + update
            vectors = self.readout(self.norm(x)).float().reshape(-1, len(BONES) + 3, 3)
        units = vectors / length(vectors)
        return units[:, : len(BONES)], units[:, len(BONES) :]

    def forward(self, keypoints: Tensor) -> Tensor:
        return self.standard_body @ self.rotations(keypoints)[0]


def lifting_loss(
    network: Lifter, bodies: Bodies, config: LifterConfig, rng: torch.Generator
) -> Tensor:
    """Reconstruction, cycle and consistency, as we read them from their names in the paper."""
    frames, batch, device = network.frames, config.schedule.batch, network.standard_body.device
    source = numpy_source(rng)

    def filmed(count: int, span: int) -> tuple[Tensor, np.ndarray]:
        motion = in_camera(bodies.draw(count, rng, span).numpy(), source)
        return torch.tensor(_detected(motion, source), device=device), motion[:, -1]

    keypoints, truth = filmed(batch, frames)
    true_directions, true_axes = (
        torch.tensor(a, device=device).float() for a in bone_directions(truth)
    )
    directions, axes = network.rotations(keypoints)
    own_lengths = torch.tensor(norm(BONES @ truth)[..., None], device=device)
    error = torch.tensor(KINEMATICS, device=device) @ ((directions - true_directions) * own_lengths)
    loss = length(error).mean() + 0.03 * length(axes - true_axes.transpose(1, 2)).mean()
    if not network.training or not config.cycle + config.consistency:
        return loss

    # Lift a segment, put it on the standard body, film that, and lift it again.
    count = max(batch // CYCLE_SHARE, 1)
    with torch.no_grad():  # with gradients here, both passes could agree on a constant pose
        windows = filmed(count, 2 * frames - 1)[0].unfold(1, frames, 1).permute(0, 1, 4, 2, 3)
        first, axes = network.rotations(windows.flatten(0, 1))
        posed = (network.standard_body @ first @ axes).reshape(count, frames, 13, 3)
        refilmed = functional.pad(posed[..., :2] / (posed[..., 2:] + 4.5), (0, 1), value=1)
    change = network.rotations(refilmed)[0] - first[frames - 1 :: frames]
    cycle = length(network.standard_body @ change).mean()
    consistency = length(change).mean() * float(LENGTHS.mean())  # in metres, like the others
    return loss + config.cycle * cycle + config.consistency * consistency


def _detected(motion: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Keypoints with up to 2 cm of jitter, dropouts, and now and then no legs."""
    count = len(motion)
    pixels = project(motion, rng, (0.02 * rng.random((count, 1, 1, 1), np.float32) ** 1.5))
    rate = 0.1 * (rng.random((count, 1, 1)) < 0.2)
    lost = rng.random(pixels.shape[:3], np.float32) < rate
    lost |= rng.random((count, 1, 13)) < rate / 2
    lost |= (rng.random((count, 1, 1)) < 0.04) & (BODY_13.legs > 0)
    pixels[lost] = np.nan
    return with_seen_flags(pixels)
