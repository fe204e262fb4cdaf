"""The shipped network: a separable GCN over two people, rolled out, with a dense path beside it."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import LIMB_SLACK
from pose_forecast_node.training.config import PairShape
from pose_forecast_node.training.dct import dct_matrix
from pose_forecast_node.training.layout import (
    length,
    mix_joints,
    mix_time,
    partner_of,
    per_person,
    turn,
)
from pose_forecast_node.training.precision import fast_precision

PLAN_TERMS = 12  # cosine terms in which the dense path sketches the whole second
PARTNER_TERMS = 3  # the dense path sees the partner's pose, velocity and acceleration
PARTNER_RANGE = 5.0  # metres; the partner fades out over the last one
SPEED_SCALE = 10.0  # brings metres per frame to about unit size
STILL = 0.01  # scaled motion (about 0.3 mm a frame) below which a forecast fades to standing still


class SeparableLayer(nn.Module):
    """Mixes time, then joints, then channels, and adds the result to its input."""

    def __init__(self, frames: int, joints: int, width: int) -> None:
        super().__init__()
        self.time = nn.Parameter(0.7 * torch.eye(frames) + 0.2 * torch.randn(frames, frames))
        self.space = nn.Parameter(
            0.7 * torch.eye(joints) + 0.15 * torch.randn(frames, joints, joints)
        )
        self.channels = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        mixed = mix_joints(self.space, mix_time(self.time, x))
        update = functional.leaky_relu(self.channels(mixed.reshape(-1, x.shape[3])), 0.2)
        return x + update.reshape(x.shape[0], x.shape[1], -1, x.shape[3])


class DenseBlock(nn.Module):
    """A residual two-layer perceptron on rows (N, width)."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.norm = nn.LayerNorm(width)
        self.first = nn.Linear(width, width)
        self.second = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        update: Tensor = self.second(self.dropout(functional.silu(self.first(self.norm(x)))))
        return x + update


class PairNetwork(nn.Module):
    """Forecasts each person in their own frame, with one set of weights for both.

    That makes it blind to where the pair stands, which way it faces and who is listed first.
    """

    pelvis: Tensor
    leftward: Tensor
    limb_vectors: Tensor
    limb_carries: Tensor
    encode: Tensor
    plan_basis: Tensor
    integrate: Tensor
    sketch: Tensor
    twins: Tensor
    heading_basis: Tensor
    upward: Tensor
    mirror: Tensor
    flatten: Tensor
    nudge: Tensor

    def __init__(self, skeleton: Skeleton, shape: PairShape) -> None:
        super().__init__()
        self.shape = shape
        joints, history, width = len(skeleton), shape.history, shape.width
        dense_width = shape.dense_width
        self.passes = math.ceil(HORIZON / shape.step)
        for name, constant in self._constants(skeleton).items():
            self.register_buffer(name, constant, persistent=False)

        self.dense_in = nn.Linear((history + PARTNER_TERMS) * joints * 3, dense_width)
        self.dense = nn.Sequential(
            *(DenseBlock(dense_width, shape.dropout) for _ in range(shape.dense_blocks)),
            nn.LayerNorm(dense_width),
        )
        self.plan = nn.Linear(dense_width, PLAN_TERMS * joints * 3)
        self.hint = nn.Linear(dense_width, joints * width)

        self.across = nn.Parameter(0.1 * torch.randn(history, joints, joints))
        self.embed = nn.Linear(9, width, bias=False)
        self.place = nn.Parameter(0.1 * torch.randn(self.passes, history, joints, 1, width))
        self.layers = nn.Sequential(
            *(SeparableLayer(history, joints, width) for _ in range(shape.layers))
        )
        self.readout = nn.Linear(width, 3)

        self.spread = nn.Sequential(
            nn.Linear(dense_width + 2 * joints, 128), nn.SiLU(), nn.Linear(128, HORIZON * joints)
        )
        with torch.no_grad():  # start close to holding still
            for layer in (self.plan, self.readout):
                layer.weight *= 0.05
                layer.bias.zero_()

    def _constants(self, skeleton: Skeleton) -> dict[str, Tensor]:
        frames = torch.eye(self.shape.history)
        # Higher terms are smaller; weighting them up lets the network read acceleration.
        gain = SPEED_SCALE * (0.7 + 0.5 * torch.arange(self.shape.history - 1.0))[:, None]
        velocity_terms = gain * dct_matrix(self.shape.history - 1) @ torch.diff(frames, dim=0)
        step_basis = dct_matrix(self.shape.step, self.shape.history)
        plan = dct_matrix(self.passes * self.shape.step, PLAN_TERMS).T
        return {
            "pelvis": torch.tensor(skeleton.pelvis)[None],
            "leftward": torch.tensor(skeleton.leftward)[None],
            "limb_vectors": torch.tensor(skeleton.limb_vectors),
            "limb_carries": torch.tensor(skeleton.limb_carries),
            "twins": torch.eye(len(skeleton))[torch.tensor(skeleton.mirrored)],
            "encode": torch.cat([2 * frames[-1:], velocity_terms]),
            "plan_basis": step_basis @ plan.reshape(self.passes, self.shape.step, PLAN_TERMS),
            "sketch": plan.cumsum(0)[:HORIZON] / SPEED_SCALE,
            "integrate": step_basis.T.cumsum(0) / SPEED_SCALE,
            # Even small constants are made here, since a CUDA graph cannot make one as it runs.
            "upward": torch.eye(9)[-1],
            "mirror": torch.tensor([1.0, -1, 1]),
            "flatten": torch.tensor([1.0, 1, 0]),
            "nudge": torch.tensor([0, 1e-6, 0]),
            # Takes the unit vector to a person's left to the columns (forward, left, up).
            "heading_basis": torch.tensor(
                [[0.0, 1, 0, -1, 0, 0, 0, 0, 0], [1, 0, 0, 0, 1, 0, 0, 0, 0], [0] * 9]
            ),
        }

    def forward(
        self, history: Tensor, roll_out: bool = True
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """History (pairs, T, 2, J, 3) to positions, radii, context and heading.

        Positions are (pairs, 25, 2, J, 3) and radii (pairs, 25, 2, J). For learning online, context
        (pairs, 2, F) describes each person in their own frame, whose axes are the columns of
        heading (pairs, 2, 3, 3). Without `roll_out`, the forecast is the dense path's sketch.
        """
        joints = history.shape[3]
        world = history.permute(1, 3, 0, 2, 4).reshape(self.shape.history, joints, -1, 3)
        origin = mix_joints(self.pelvis, world[-1:])
        heading = self._heading(world[-1:])
        to_world = heading.transpose(1, 2)
        nearness = self._nearness(origin)

        own = turn(world - origin, heading)
        other = turn(partner_of(world) - origin, heading) * nearness
        terms = mix_time(self.encode, own)
        seen = torch.cat([terms, mix_time(self.encode[:PARTNER_TERMS], other)])
        context, plan = self._sketch(seen, both_ways=roll_out and self.shape.both_ways)
        if roll_out:
            # Takes a point from the partner's own frame to this person's.
            facing = partner_of(to_world.permute(1, 0, 2)[None])[0].permute(1, 0, 2) @ heading
            offset = turn(partner_of(origin) - origin, heading)
            future = self._roll_out(
                own,
                other,
                context,
                plan,
                lambda window: (turn(partner_of(window), facing) + offset) * nearness,
            )
            travel = self._keep_limbs(future, own) - own[-1:]
        else:
            travel = mix_time(self.sketch, plan)

        motion = length(terms[1:]).mean(0, keepdim=True)
        travel = travel * torch.tanh(motion.mean(1, keepdim=True) / STILL)
        positions = world[-1:] + turn(travel, to_world)
        # Detached, so that learning how wrong it is cannot make the forecast worse.
        cues = torch.cat([context, per_person(torch.cat([motion, length(travel[-1:])]))], 1)
        radii = 0.01 + 0.3 * functional.softplus(self.spread(cues.detach().float()))
        return (
            positions.reshape(HORIZON, joints, -1, 2, 3).permute(2, 0, 3, 1, 4),
            radii.reshape(-1, 2, HORIZON, joints).transpose(1, 2),
            context.reshape(-1, 2, context.shape[1]),
            heading.reshape(-1, 2, 3, 3),
        )

    def _sketch(self, seen: Tensor, *, both_ways: bool) -> tuple[Tensor, Tensor]:
        """The dense path: its context (N, F), and its plan (PLAN_TERMS, J, N, 3).

        Averaging the plan with that for the mirror image is a second opinion at little cost, since
        the time goes on fetching the weights, not on using them.
        """
        rows, views = per_person(seen), 1 + both_ways
        if both_ways:
            rows = torch.cat([rows, per_person(self._mirrored(seen))], 1).reshape(-1, rows.shape[1])
        with fast_precision(self):
            context = self.dense(self.dense_in(rows))
            plans = self.plan(context).float().reshape(-1, views, PLAN_TERMS, seen.shape[1], 3)
        plans = plans.permute(1, 2, 3, 0, 4)
        plan = (plans[0] + self._mirrored(plans[1])) / 2 if both_ways else plans[0]
        return context.reshape(-1, views, self.shape.dense_width)[:, 0], plan

    def _mirrored(self, x: Tensor) -> Tensor:
        return mix_joints(self.twins, x) * self.mirror

    def _roll_out(
        self,
        own: Tensor,
        other: Tensor,
        context: Tensor,
        plan: Tensor,
        partner_in_own_frame: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """Each pass reads what the last one forecast, for both people."""
        with fast_precision(self):
            hint = self.hint(context).reshape(-1, own.shape[1], self.shape.width).transpose(0, 1)
        future = [self._advance(own, other, plan, hint, 0)]
        for index in range(1, self.passes):
            own = torch.cat([own, future[-1]])[-self.shape.history :]
            future.append(self._advance(own, partner_in_own_frame(own), plan, hint, index))
        return torch.cat(future)[:HORIZON]

    def _heading(self, pose: Tensor) -> Tensor:
        left = mix_joints(self.leftward, pose).reshape(-1, 3)
        # The nudge gives a direction to a torso that has none.
        left = left * self.flatten + self.nudge
        unit = left / torch.sqrt((left * left).sum(1, keepdim=True))
        return (unit @ self.heading_basis + self.upward).reshape(-1, 3, 3)

    @staticmethod
    def _nearness(origin: Tensor) -> Tensor:
        """1 for a partner in range. 0 for one far away, or for a lone person's own copy."""
        distance = length(partner_of(origin) - origin)
        return torch.minimum(distance * 20 - 0.01, PARTNER_RANGE - distance).clamp(0, 1)

    def _advance(
        self, own: Tensor, other: Tensor, plan: Tensor, hint: Tensor, index: int
    ) -> Tensor:
        """One pass of the rollout: the `step` frames that follow the two windows."""
        last = own[-1:]
        own_terms = mix_time(self.encode, own - mix_joints(self.pelvis, last))
        other_terms = mix_joints(self.across, mix_time(self.encode, other))
        planned = mix_time(self.plan_basis[index], plan)
        with fast_precision(self):
            nodes = self.embed(torch.cat([own_terms, other_terms, planned], -1))
            correction = self.readout(self.layers(nodes + hint + self.place[index].to(nodes.dtype)))
        return last + mix_time(self.integrate, planned + correction)

    def _keep_limbs(self, future: Tensor, observed: Tensor) -> Tensor:
        """Averaging over possible futures shortens limbs; this puts their length back."""
        limbs = mix_joints(self.limb_vectors, future)
        measured = length(mix_joints(self.limb_vectors, observed[-1:]))
        ratio = measured / length(limbs)
        scale = torch.maximum(ratio * (1 - LIMB_SLACK), (ratio * (1 + LIMB_SLACK)).clamp(max=1))
        return future + mix_joints(self.limb_carries, limbs * (scale - 1))
