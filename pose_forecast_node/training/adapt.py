"""Fine-tunes a model on a site's recordings."""

import shutil
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import torch
from msgspec import structs, to_builtins

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node._util.files import staged
from pose_forecast_node.evaluation.scorecard import Scorecard
from pose_forecast_node.evaluation.scoring import score_windows
from pose_forecast_node.forecast.forecaster import Forecaster
from pose_forecast_node.forecast.model_info import HORIZON, SHIPPED_MODEL
from pose_forecast_node.recordings.clips import load_clips
from pose_forecast_node.recordings.formats.registry import ReadOptions
from pose_forecast_node.settings import Settings
from pose_forecast_node.training.calibrate import calibrate
from pose_forecast_node.training.config import AS_RECORDED, Mix, Schedule
from pose_forecast_node.training.export import read_network, write_model
from pose_forecast_node.training.loop import Trainer
from pose_forecast_node.training.objective import forecasting
from pose_forecast_node.training.rehearsal import Rehearsal
from pose_forecast_node.training.sampler import Sampler
from pose_forecast_node.training.split import split_clips

SITE_HELD_OUT = 0.2
MAX_HELD_OUT_FRAMES = 30_000  # scoring more would take time and tell nothing new
CALIBRATION_PAIRS = 1500
REHEARSAL = 1.0  # weight beside the site's own loss
MIN_ADAPTATION_GAIN = 0.01
# A site has a left and a right, so little is mirrored. The rest keeps it from learning by heart.
SITE_MIX = Mix(
    pairs=0,
    meetings=0,
    reshaped=0.6,
    tracked=0.4,
    mirrored=0.1,
    size_spread=0.08,
    hidden=0.1,
    spliced=0,
    damped=0,
    stunts=1,
    fast=1,
    speeds=(0.88, 0.94, 1.0, 1.06, 1.13),
)
SCHEDULE = Schedule(steps=1000, batch=48, rate=1e-3, muon_rate=0, weight_decay=0, sketch_share=0)


class AdaptationScores(NamedTuple):
    """Scorecard summaries on the held-out part."""

    before: dict[str, Any]
    after: dict[str, Any]

    @property
    def better(self) -> bool:
        """Clearly better over all horizons, and no worse at the last."""
        before, after = (list(scores["mpjpe_mm"].values()) for scores in self)
        return bool(
            sum(after) < (1 - MIN_ADAPTATION_GAIN) * sum(before) and after[-1] <= before[-1]
        )


class Adaptation:
    """One fine-tuning run, judged on takes that it holds out."""

    def __init__(self, paths: list[Path], settings: Settings, seed: int) -> None:
        model = Path(settings.model).expanduser() if settings.model else SHIPPED_MODEL
        self._base, self._seed = Forecaster.load(model, backend="cpu"), seed
        info = self._base.info
        self._network = read_network(model, info)
        clips = load_clips(paths, ReadOptions(info.skeleton), settings)
        self._train, self._held = split_clips(clips, info.history + HORIZON, SITE_HELD_OUT, seed)
        self._rehearsal = Rehearsal(self._network, self._train, info, seed)
        # People at a site do use one hand more than the other.
        self._network.shape = structs.replace(self._network.shape, both_ways=False)

    def run(self, out: Path, device: torch.device, steps: int | None = None) -> AdaptationScores:
        """Writes `out` only if the outcome is better."""
        schedule = structs.replace(SCHEDULE, steps=steps or SCHEDULE.steps)
        trainer = Trainer(self._network, schedule, self._seed, device)
        objective = forecasting(self._network, self._sampler(self._train, SITE_MIX), schedule)

        def loss(rng: torch.Generator, progress: float) -> torch.Tensor:
            remembered = self._rehearsal.loss(self._network, schedule.batch, rng)
            return objective(rng, progress) + REHEARSAL * remembered

        trainer.run(loss, schedule.steps, lambda: "")

        rng = torch.Generator().manual_seed(self._seed)
        # A few held-out takes show few surprises, so the radii must also cover varied copies.
        mixes = (AS_RECORDED, SITE_MIX)
        conditions = [self._sampler(self._held, m).draw(CALIBRATION_PAIRS, rng) for m in mixes]
        info = structs.replace(
            self._base.info,
            network=to_builtins(self._network.shape),
            calibration=calibrate(self._network, conditions, shrink=False),
            notes={
                "adapted_from": self._base.model.digest,
                "site_frames": sum(map(len, self._train)),
            },
        )
        with tempfile.TemporaryDirectory() as folder:
            candidate = Path(folder, "candidate.onnx")
            write_model(self._network, info, candidate)
            adapted = Forecaster.load(candidate, backend="cpu")
            outcome = AdaptationScores(self._score(self._base), self._score(adapted))
            if outcome.better:
                with staged(out) as scratch:
                    shutil.copyfile(candidate, scratch)
        return outcome

    def _sampler(self, clips: list[Floats], mix: Mix) -> Sampler:
        mix = mix if self._base.info.gaps else structs.replace(mix, hidden=0)
        return Sampler(clips, self._base.skeleton, self._base.info.history, mix, self._seed)

    def _score(self, forecaster: Forecaster) -> dict[str, Any]:
        card, left = Scorecard(), MAX_HELD_OUT_FRAMES
        for clip in self._held:
            score_windows(card, forecaster, clip[: max(left, 0)])
            left -= len(clip)
        return card.summary()
