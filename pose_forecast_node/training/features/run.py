"""Trains the encoder or the lifter into a folder that PoseEncoder.load opens."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
import torch
from torch import Tensor

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.files import refuse_existing
from pose_forecast_node.errors import InputError
from pose_forecast_node.features.encoder import FeatureInfo, Part
from pose_forecast_node.runtime.backend import Ports
from pose_forecast_node.training.checkpoint import read_tensors, write_tensors
from pose_forecast_node.training.config import EncoderConfig, LifterConfig
from pose_forecast_node.training.export import write_graph
from pose_forecast_node.training.features.bodies import Bodies
from pose_forecast_node.training.features.embedding import (
    FRAME_STRIDE,
    FRAMES,
    Embedding,
    embedding_loss,
)
from pose_forecast_node.training.features.lifter import Lifter, lifting_loss
from pose_forecast_node.training.loop import Trainer
from pose_forecast_node.training.split import split_clips

HELD_OUT = 0.08
CHECKPOINT_EVERY = 1000


def train_features(
    config: EncoderConfig | LifterConfig,
    clips: Mapping[str, Floats],
    folder: Path,
    device: torch.device,
) -> Path:
    """Carries on from the folder's checkpoint, if it has one."""
    torch.manual_seed(config.seed)
    network: Embedding | Lifter
    part: Part
    if isinstance(config, LifterConfig):
        network, part = Lifter(config), "lifter"
        ports, frames = Ports("keypoints", (network.frames, 13, 3), ["pose"]), 2 * network.frames
    else:
        network, part = Embedding(config), "encoder"
        ports, frames = Ports("pose", (13, 3), ["embedding"]), FRAMES * FRAME_STRIDE
    model, checkpoint = folder / f"{part}.onnx", folder / f"{part}.pt"
    refuse_existing(model)
    train, held = (
        Bodies(c, frames, config.seed) for c in split_clips(clips, frames, HELD_OUT, config.seed)
    )

    def loss(bodies: Bodies, rng: torch.Generator, progress: float) -> Tensor:
        if isinstance(network, Lifter) and isinstance(config, LifterConfig):
            return lifting_loss(network, bodies, config, rng)
        assert isinstance(network, Embedding) and isinstance(config, EncoderConfig)
        return embedding_loss(network, bodies, config, rng, progress)

    trainer = Trainer(network, config.schedule, config.seed, device)
    identity = {"format": 1, "config": msgspec.json.encode(config).decode(), "data": sorted(clips)}
    if checkpoint.exists():
        saved = read_tensors(checkpoint)
        if any(saved.get(key) != value for key, value in identity.items()):
            raise InputError(
                f"{checkpoint} is of another config or other data. Use another folder."
            )
        trainer.restore(saved)

    def save_and_score() -> str:
        write_tensors(checkpoint, identity | trainer.state())
        with torch.no_grad():
            losses = [loss(held, torch.Generator().manual_seed(seed), 1) for seed in range(8)]
        return f"held-out loss {torch.stack(losses).mean():.4f}"

    trainer.run(lambda rng, progress: loss(train, rng, progress), CHECKPOINT_EVERY, save_and_score)
    info = FeatureInfo(part=part, notes=msgspec.to_builtins(config))
    write_graph(network, ports, info, model, halve=True)
    return model
