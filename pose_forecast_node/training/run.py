"""A training run: a folder with its config, its checkpoint and, at the end, its model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from msgspec import structs

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.files import refuse_existing
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import ModelInfo
from pose_forecast_node.recordings.clips import find_recordings, load_clips
from pose_forecast_node.recordings.formats.registry import ReadOptions
from pose_forecast_node.runtime.model_file import GAPS_FORMAT, MODEL_FORMAT
from pose_forecast_node.settings import Settings
from pose_forecast_node.training.calibrate import calibrate, errors_and_radii
from pose_forecast_node.training.checkpoint import read_tensors, write_tensors
from pose_forecast_node.training.config import AS_RECORDED, Mix, TrainConfig
from pose_forecast_node.training.draws import CPU
from pose_forecast_node.training.export import read_network, write_model
from pose_forecast_node.training.loop import Trainer
from pose_forecast_node.training.network import PairNetwork
from pose_forecast_node.training.objective import build_network, forecasting
from pose_forecast_node.training.sampler import Batch, Sampler
from pose_forecast_node.training.split import split_sets
from pose_forecast_node.training.transfer import can_transfer, transfer

CHECKPOINT, MODEL = "checkpoint.pt", "model.onnx"
CHECKPOINT_FORMAT = 1
PEOPLE_PER_CHECKPOINT = 500_000  # a few minutes of one core
GPU_SPEED_UP = 50
VALIDATION_PAIRS = 3000


def _read_checkpoint(folder: Path) -> dict[str, Any]:
    saved = read_tensors(folder / CHECKPOINT)
    if saved.get("format") != CHECKPOINT_FORMAT:
        raise InputError(f"{folder / CHECKPOINT} is not a checkpoint that this release can read.")
    return saved


def config_of(folder: Path) -> TrainConfig:
    values = msgspec.json.decode(_read_checkpoint(folder)["config"])
    if values["network"]["kind"] == "pair":
        values["network"].setdefault("gaps", False)
    return msgspec.convert(values, TrainConfig)


def check_folder(folder: Path, *, resume: bool) -> None:
    refuse_existing(folder / MODEL)
    if (folder / CHECKPOINT).exists() and not resume:
        raise InputError(f"{folder} holds an earlier run. Add --resume, or choose another folder.")


class Run:
    """Trains, scores and exports one forecaster."""

    def __init__(
        self,
        config: TrainConfig,
        clips: Mapping[str, Floats],
        device: torch.device,
        *,
        files: Sequence[str] = (),
        fixed_frame: bool = True,
    ) -> None:
        self._config, self._fixed_frame, self._device = config, fixed_frame, device
        self._identity = {
            "config": msgspec.json.encode(config).decode(),
            "data": sorted([name, len(clip)] for name, clip in clips.items()),
        }
        # A network that is not told of gaps could only learn to distrust every joint.
        self._mix = config.mix if config.network.gaps else structs.replace(config.mix, hidden=0)
        self._train, held = split_sets(clips, files, config)
        self._validation = self._validation_sets(held)
        torch.manual_seed(config.seed)
        self._network = build_network(config.skeleton, config.network)
        self._trainer = Trainer(self._network, config.schedule, config.seed, device)

    @classmethod
    def on_recordings(
        cls, config: TrainConfig, paths: list[Path], settings: Settings, device: torch.device
    ) -> "Run":
        files = list(find_recordings(paths))
        options = ReadOptions(config.skeleton, config.bvh_fps, config.bvh_joints)
        clips = load_clips(files, options, settings)
        return cls(config, clips, device, files=[file.stem for file in files])

    def start_from(self, model: Path) -> None:
        earlier = read_network(model, Forecaster.load(model, backend="cpu").info)
        if not (isinstance(self._network, PairNetwork) and can_transfer(earlier, self._network)):
            raise InputError(f"{model} has another network than the config asks for.")
        transfer(earlier, self._network)

    def restore(self, folder: Path) -> None:
        saved = _read_checkpoint(folder)
        if config_of(folder) != self._config or saved["data"] != self._identity["data"]:
            raise InputError(
                f"{folder} was started with another config or other data. Give the same."
            )
        self._trainer.restore(saved)

    def complete(self, folder: Path) -> Path:
        """Trains, from the folder's checkpoint if it has one, and returns the model file."""
        if (folder / CHECKPOINT).exists():
            self.restore(folder)
        clips, weights = zip(*self._train, strict=True)
        sampler = self._sampler(clips, self._mix, self._config.seed, weights, self._device)

        def save_and_score() -> str:
            state = {"format": CHECKPOINT_FORMAT, **self._identity, **self._trainer.state()}
            write_tensors(folder / CHECKPOINT, state)
            scores = (f"{name} {at[0]:.0f}/{at[1]:.0f}" for name, at in self.scores().items())
            return f"held-out mm at 400/1000 ms: {', '.join(scores)}"

        people = PEOPLE_PER_CHECKPOINT * (GPU_SPEED_UP if self._device.type == "cuda" else 1)
        every = min(max(people // (2 * self._config.schedule.batch), 1), 5000)
        objective = forecasting(self._network, sampler, self._config.schedule)
        self._trainer.run(objective, every, save_and_score)
        self.export(folder / MODEL)
        return folder / MODEL

    def scores(self) -> dict[str, list[float]]:
        """Held-out MPJPE in millimetres at 400 and 1000 ms."""
        errors = {k: errors_and_radii(self._network, b)[0] for k, b in self._validation.items()}
        return {
            k: np.round(1000 * np.nanmean(e[:, [9, 24]], (0, 2, 3), float), 1).tolist()
            for k, e in errors.items()
        }

    def export(self, path: Path) -> None:
        config, network = self._config, self._network
        conditions = list(self._validation.values())
        if config.network.gaps:  # it tells the conditions apart itself
            conditions = [Batch.joined(conditions)]
        info = ModelInfo(
            format=GAPS_FORMAT if config.network.gaps else MODEL_FORMAT,
            skeleton=config.skeleton,
            history=config.network.history,
            fixed_frame=self._fixed_frame,
            calibration=calibrate(network, conditions, margin=config.margin),
            network=msgspec.to_builtins(config.network),
            notes={"steps": self._trainer.step, "seed": config.seed, "held_out_mm": self.scores()},
        )
        write_model(network, info, path)

    def _sampler(
        self,
        clips: Sequence[Floats],
        mix: Mix,
        seed: int,
        weights: Sequence[float] | None = None,
        device: torch.device = CPU,
    ) -> Sampler:
        given = clips, self._config.skeleton, self._config.network.history, mix, seed
        return Sampler(*given, weights=weights, centred=self._fixed_frame, device=device)

    def _validation_sets(self, held: Mapping[str, list[Floats]]) -> dict[str, Batch]:
        sources = {name: (clips, AS_RECORDED) for name, clips in held.items()}
        everything = [clip for clips in held.values() for clip in clips]
        if self._mix.tracked:
            # A real tracker has faults that we did not think of, so radii must also hold for a
            # tracker twice as noisy as any trained on.
            for name, noise in (("tracked", 1), ("noisier", 2)):
                faults = {"reshaped": 1, "tracked": 1, "noise": noise * self._mix.noise}
                sources[name] = everything, structs.replace(AS_RECORDED, **faults)
        if self._mix.hidden:
            sources["hidden"] = everything, structs.replace(AS_RECORDED, hidden=1)
        seed = self._config.seed + 1  # other bodies and faults than those trained on
        return {
            name: self._sampler(clips, mix, seed).draw(
                min(VALIDATION_PAIRS, sum(map(len, clips)) // 2),
                torch.Generator().manual_seed(seed),
            )
            for name, (clips, mix) in sources.items()
        }
