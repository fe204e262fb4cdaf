"""The optimisation loop."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.optim import AdamW, Optimizer
from tqdm import tqdm

from pose_forecast_node.errors import InputError
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.training.config import PairShape, PaperShape, Schedule
from pose_forecast_node.training.network import PairNetwork, length
from pose_forecast_node.training.paper_network import PaperNetwork

Network = PairNetwork | PaperNetwork
Draw = Callable[[int, torch.Generator], Tensor]

RADIUS_QUANTILE = 0.99


def build_network(skeleton: Skeleton, shape: PairShape | PaperShape) -> Network:
    if isinstance(shape, PaperShape):
        return PaperNetwork(len(skeleton), shape)
    return PairNetwork(skeleton, shape)


def pick_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("This torch sees no CUDA device. Use --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def loss_of(network: Network, windows: Tensor, frames: int, roll_out: bool) -> Tensor:
    """Mean joint distance, plus the loss that makes radii a quantile of that distance."""
    history, truth = windows[:, : network.shape.history], windows[:, network.shape.history :]
    if isinstance(network, PaperNetwork):
        return length(network.rollout(history, frames) - truth[:, :frames]).mean()
    positions, radii, _, _ = network(history, roll_out)
    errors = length(positions - truth)[..., 0]
    excess = errors.detach() - radii
    pinball = torch.maximum(RADIUS_QUANTILE * excess, (RADIUS_QUANTILE - 1) * excess)
    return errors[:, :frames].mean() + pinball.mean()


@dataclass
class Trainer:
    network: Network
    schedule: Schedule
    seed: int
    device: torch.device

    def __post_init__(self) -> None:
        self.step = 0
        self.network.to(self.device)
        self._optimisers = _optimisers(self.network, self.schedule)
        self._rates = [optimiser.defaults["lr"] for optimiser in self._optimisers]

    @property
    def rolling_out(self) -> bool:
        return self.step >= self.schedule.sketch_share * self.schedule.steps

    def state(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        return {"step": self.step, "network": self.network.state_dict(), "optimisers": optimisers}

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

    def run(self, draw: Draw, every: int, pause: Callable[[], str]) -> None:
        """Trains to the end. Calls `pause` every so many steps and last, and shows what it says."""
        steps = self.schedule.steps
        with tqdm(total=steps, initial=self.step, unit="step", disable=None) as progress:
            while self.step < steps:
                self._take_step(draw)
                progress.update()
                if self.step % every == 0 or self.step == steps:
                    self.network.eval()
                    if report := pause():
                        progress.write(f"step {self.step}/{steps}: {report}", sys.stderr)

    def _take_step(self, draw: Draw) -> None:
        # Seeding each step makes a resumed run the same as an unbroken one.
        seed = self.seed * 1_000_003 + self.step
        torch.manual_seed(seed)
        windows = draw(self.schedule.batch, torch.Generator().manual_seed(seed))
        self.network.train().zero_grad()
        windows = windows.contiguous().to(self.device)
        loss = loss_of(self.network, windows, self.schedule.loss_frames, self.rolling_out)
        if not loss.isfinite():
            raise InputError(f"Training diverged at step {self.step}. Lower the schedule's rates.")
        torch.autograd.backward(loss)
        if self.schedule.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.schedule.clip_norm)
        for optimiser, rate in zip(self._optimisers, self._rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * rate_factor(self.schedule, self.step)
            optimiser.step()
        self.step += 1


def rate_factor(schedule: Schedule, step: int) -> float:
    if schedule.final_rate is not None:
        return 1.0 if step < 0.75 * schedule.steps else schedule.final_rate / schedule.rate
    warm_up = min(0.05 * schedule.steps, 200)
    return min((step + 1) / warm_up, (1 - step / schedule.steps) / 0.8, 1)


def _optimisers(network: Network, schedule: Schedule) -> list[Optimizer]:
    """Muon for the hidden matrices, where it takes far fewer steps than Adam; Adam for the rest."""
    hidden: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in network.named_parameters():
        large = parameter.ndim == 2 and min(parameter.shape) >= 32
        suits = schedule.muon_rate and large and not name.startswith(("spread", "plan"))
        (hidden if suits else rest).append(parameter)
    betas = (0.9, 0.98 if hidden else 0.999)
    adam = AdamW(rest, schedule.rate, betas, weight_decay=schedule.weight_decay / 10, fused=True)
    if not hidden:
        return [adam]
    muon = torch.optim.Muon(
        hidden, schedule.muon_rate, schedule.weight_decay, adjust_lr_fn="match_rms_adamw"
    )
    return [adam, muon]
