"""A residual MLP from a normalised pose to 64 numbers, learned without labels."""

import torch
from torch import Tensor, nn

from pose_forecast_node.features.encoder import DIMENSIONS
from pose_forecast_node.features.normalization import normalize
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.training.config import EncoderConfig
from pose_forecast_node.training.features.bodies import Bodies
from pose_forecast_node.training.network import DenseBlock

FRAMES, FRAME_STRIDE = 32, 2  # a segment is 2.5 s
# Ranges of pose distance, from 0 to the largest in the segment, as in the paper.
POSITIVE = 0.2
EASY, HARD = (0.8, 1.0), (0.5, 0.75)
TRIPLET_MARGIN = 0.3  # of that largest distance
MAX_NOISE = 0.03
# Legs swing furthest, say least about a task, and are what trackers most often get wrong.
LEG_WEIGHT = 0.25
MAX_BEND = 0.12  # metres by which limbs are displaced, to cover poses that no actor took


class Embedding(nn.Module):
    """Normalised poses (N, 13, 3) to embeddings (N, 64)."""

    def __init__(self, config: EncoderConfig) -> None:
        super().__init__()
        self.first = nn.Linear(13 * 3, config.width)
        self.blocks = nn.Sequential(*(DenseBlock(config.width, 0) for _ in range(config.blocks)))
        self.readout = nn.Linear(config.width, DIMENSIONS)

    def forward(self, poses: Tensor) -> Tensor:
        embedded: Tensor = 0.03 * self.readout(self.blocks(self.first(4 * poses.flatten(-2))))
        return embedded


def embedding_loss(
    network: Embedding, bodies: Bodies, config: EncoderConfig, rng: torch.Generator, progress: float
) -> Tensor:
    """Two noisy bodies perform each segment, and their frames are compared all against all."""
    device = network.first.weight.device
    motion = bodies.as_captured(config.schedule.batch, rng, FRAMES, FRAME_STRIDE)
    bend = torch.randn(len(motion), 1, len(BODY_13.limbs), 3, generator=rng)
    bend *= MAX_BEND * torch.rand(len(motion), 1, 1, 1, generator=rng)
    motion = motion + torch.tensor(BODY_13.limb_carries) @ bend

    def normalised(poses: Tensor) -> Tensor:
        return torch.tensor(normalize(poses.numpy()), device=device).float().nan_to_num()

    def performed() -> Tensor:
        noise = MAX_NOISE * torch.rand(len(motion), 1, 1, 1, generator=rng)
        shaken = bodies.reshaped(motion, rng) + noise * torch.randn(motion.shape, generator=rng)
        embedded: Tensor = network(normalised(shaken))
        return embedded

    first, second, clean = performed(), performed(), normalised(motion)
    distance = torch.cdist(first, second)
    true = _pose_distances(clean, clean)
    largest = true.amax((1, 2), keepdim=True) + 1e-6
    low, high = (
        easy + (hard - easy) * min(2 * progress, 1) for easy, hard in zip(EASY, HARD, strict=True)
    )
    positive, negative = (
        true <= POSITIVE * largest,
        (true >= low * largest) & (true <= high * largest),
    )
    near, far = (
        (distance * chosen).sum(2) / chosen.sum(2).clamp(min=1) for chosen in (positive, negative)
    )
    ranking = (torch.relu(near - far + TRIPLET_MARGIN * largest[..., 0]) * negative.any(2)).mean()

    # Ranking alone leaves the scale, and poses of different segments, unrelated.
    others = clean.roll(1, 0)
    across = torch.cdist(first, second.roll(1, 0)) - _pose_distances(clean, others)
    return ranking + (distance - true).abs().mean() + across.abs().mean()


def _pose_distances(a: Tensor, b: Tensor) -> Tensor:
    """Weighted mean joint distance (segments, frames, frames)."""
    weights = a.new_tensor(1 - (1 - LEG_WEIGHT) * BODY_13.legs)[:, None, None]
    return (torch.cdist(a.transpose(1, 2), b.transpose(1, 2)) * weights).sum(1) / weights.sum()
