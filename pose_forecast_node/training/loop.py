"""The optimisation loop."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from tqdm import tqdm

from pose_forecast_node.errors import InputError
from pose_forecast_node.training.config import Schedule

Objective = Callable[[torch.Generator, float], Tensor]
"""The loss of a fresh batch, given a random source and the share of training that is done."""


def pick_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("This torch sees no CUDA device. Use --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@dataclass
class Trainer:
    """Takes a network through a schedule, resumably."""

    network: nn.Module
    schedule: Schedule
    seed: int
    device: torch.device

    def __post_init__(self) -> None:
        self.step = 0
        self.network.to(self.device)
        self._optimisers = _optimisers(self.network, self.schedule)
        self._rates = [optimiser.defaults["lr"] for optimiser in self._optimisers]

    def state(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        return {"step": self.step, "network": self.network.state_dict(), "optimisers": optimisers}

    def restore(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.network.load_state_dict(state["network"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)

    def run(self, objective: Objective, every: int, pause: Callable[[], str]) -> None:
        """Trains to the end. Calls `pause` every so many steps and last, and shows what it says."""
        steps = self.schedule.steps
        with tqdm(total=steps, initial=self.step, unit="step", disable=None) as progress:
            while self.step < steps:
                self._take_step(objective)
                progress.update()
                if self.step % every == 0 or self.step == steps:
                    self.network.eval()
                    if report := pause():
                        progress.write(f"step {self.step}/{steps}: {report}", sys.stderr)

    def _take_step(self, objective: Objective) -> None:
        # Seeding each step makes a resumed run the same as an unbroken one.
        seed = self.seed * 1_000_003 + self.step
        torch.manual_seed(seed)
        self.network.train().zero_grad()
        loss = objective(torch.Generator().manual_seed(seed), self.step / self.schedule.steps)
        torch.autograd.backward(loss)
        if self.schedule.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.schedule.clip_norm)
        for optimiser, rate in zip(self._optimisers, self._rates, strict=True):
            optimiser.param_groups[0]["lr"] = rate * rate_factor(self.schedule, self.step)
            optimiser.step()
        if not loss.isfinite():  # last, since reading it waits for the GPU
            raise InputError(f"Training diverged at step {self.step}. Lower the schedule's rates.")
        self.step += 1


def rate_factor(schedule: Schedule, step: int) -> float:
    if schedule.final_rate is not None:
        return 1.0 if step < 0.75 * schedule.steps else schedule.final_rate / schedule.rate
    warm_up = min(0.05 * schedule.steps, 200)
    return min((step + 1) / warm_up, (1 - step / schedule.steps) / 0.8, 1)


def _optimisers(network: nn.Module, schedule: Schedule) -> list[Optimizer]:
    """Muon for the hidden matrices, where it takes far fewer steps than Adam; Adam for the rest."""
    hidden: list[Tensor] = []
    rest: list[Tensor] = []
    for name, parameter in network.named_parameters():
        large = parameter.ndim == 2 and min(parameter.shape) >= 32
        suits = schedule.muon_rate and large and not name.startswith(("spread", "plan", "readout"))
        (hidden if suits else rest).append(parameter)
    betas = (0.9, 0.98 if hidden else 0.999)
    adam = AdamW(rest, schedule.rate, betas, weight_decay=schedule.weight_decay / 10, fused=True)
    if not hidden:
        return [adam]
    muon = torch.optim.Muon(
        hidden, schedule.muon_rate, schedule.weight_decay, adjust_lr_fn="match_rms_adamw"
    )
    return [adam, muon]
