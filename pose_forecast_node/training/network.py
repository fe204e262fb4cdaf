"""The shipped network: a separable GCN over two people, rolled out, with a dense path beside it."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from pose_forecast_node.forecast.model_info import HORIZON, STEP_TIMES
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

# Terms in which the dense path sketches the second's velocity, with and without `gaps`.
PLAN_TERMS = {True: 10, False: 12}
PARTNER_TERMS = 3  # the dense path sees the partner's pose, velocity and acceleration
PARTNER_RANGE = 5.0  # metres; the partner fades out over the last one
SPEED_SCALE = 10.0  # brings metres per frame to about unit size
STILL = 0.01  # scaled motion (about 0.3 mm a frame) below which a forecast fades to standing still
START_SPEED = 0.2  # m/s at which the least radius grows, since anyone may start to move


class SeparableLayer(nn.Module):
    """Mixes time, then joints, then channels, of rows (T * J * N, C), and adds the result."""

    def __init__(self, frames: int, joints: int, width: int) -> None:
        super().__init__()
        self.time = nn.Parameter(0.7 * torch.eye(frames) + 0.2 * torch.randn(frames, frames))
        self.space = nn.Parameter(
            0.7 * torch.eye(joints) + 0.15 * torch.randn(frames, joints, joints)
        )
        self.channels = nn.Linear(width, width)

    def forward(self, x: Tensor) -> Tensor:
        frames, joints = self.space.shape[:2]
        mixed = self.space @ (self.time @ x.reshape(frames, -1)).reshape(frames, joints, -1)
        update = self.channels(mixed.reshape(-1, self.channels.in_features))
        return x + functional.leaky_relu(update, 0.2)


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
    pose_term: Tensor
    mirrored_rows: Tensor
    mirrored_signs: Tensor
    least_radius: Tensor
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
        self.plan_terms = PLAN_TERMS[shape.gaps]
        self.passes = math.ceil(HORIZON / shape.step)
        for name, constant in self._constants(skeleton).items():
            self.register_buffer(name, constant, persistent=False)

        self.dense_in = nn.Linear(len(self.mirrored_rows), dense_width)
        self.dense = nn.Sequential(
            *(DenseBlock(dense_width, shape.dropout) for _ in range(shape.dense_blocks)),
            nn.LayerNorm(dense_width),
        )
        self.plan = nn.Linear(dense_width, self.plan_terms * joints * 3)
        self.hint = nn.Linear(dense_width, joints * width)

        self.across = nn.Parameter(0.1 * torch.randn(history, joints, joints))
        self.embed = nn.Linear(9, width, bias=False)
        self.place = nn.Parameter(0.1 * torch.randn(self.passes, history, joints, 1, width))
        self.layers = nn.Sequential(
            *(SeparableLayer(history, joints, width) for _ in range(shape.layers))
        )
        self.readout = nn.Linear(width, 3)

        self.spread = nn.Sequential(
            nn.Linear(dense_width + (2 + shape.gaps) * joints, 128),
            nn.SiLU(),
            nn.Linear(128, HORIZON * joints),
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
        plan = dct_matrix(self.passes * self.shape.step, self.plan_terms).T
        twins, mirror = torch.tensor(skeleton.mirrored), torch.tensor([1.0, -1, 1])
        rows = torch.arange((len(frames) + PARTNER_TERMS) * len(twins) * 3).reshape(
            -1, len(twins), 3
        )
        order, signs = rows[:, twins].flatten(), mirror.expand_as(rows).flatten()
        least_radius = torch.full((HORIZON,), 0.01)
        if self.shape.gaps:
            plan[:, -1] = torch.eye(len(plan))[0]  # a jump, to undo jitter or a wrong guess at once
            gaps = len(order) + torch.arange(len(frames) * len(twins)).reshape(len(frames), -1)
            order = torch.cat([order, gaps[:, twins].flatten()])
            signs = torch.cat([signs, torch.ones(gaps.numel())])
            least_radius += START_SPEED * torch.tensor(STEP_TIMES)
        return {
            "mirrored_rows": order,
            "mirrored_signs": signs,
            "least_radius": least_radius.repeat_interleave(len(twins)),
            "pose_term": 2 * frames[0].reshape(-1, 1, 1, 1),
            "pelvis": torch.tensor(skeleton.pelvis)[None],
            "leftward": torch.tensor(skeleton.leftward)[None],
            "limb_vectors": torch.tensor(skeleton.limb_vectors),
            "limb_carries": torch.tensor(skeleton.limb_carries),
            "twins": torch.eye(len(skeleton))[twins],
            "encode": torch.cat([0 * frames[-1:], velocity_terms]),
            "plan_basis": step_basis @ plan.reshape(self.passes, self.shape.step, -1),
            "sketch": plan.cumsum(0)[:HORIZON] / SPEED_SCALE,
            "integrate": step_basis.T.cumsum(0) / SPEED_SCALE,
            # Even small constants are made here, since a CUDA graph cannot make one as it runs.
            "upward": torch.eye(9)[-1],
            "mirror": mirror,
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

        With `gaps`, history has a fourth channel: the seconds for which each joint has been unseen.
        Positions are (pairs, 25, 2, J, 3) and radii (pairs, 25, 2, J). For learning online, context
        (pairs, 2, F) describes each person in their own frame, whose axes are the columns of
        heading (pairs, 2, 3, 3). Without `roll_out`, the forecast is the dense path's sketch.
        """
        joints, channels = history.shape[3:]
        world = history.permute(1, 3, 0, 2, 4).reshape(self.shape.history, joints, -1, channels)
        gaps = [torch.sqrt(world[..., 3:])] if self.shape.gaps else []
        world = world[..., :3] if self.shape.gaps else world
        present = world[-1:]
        origin, heading = mix_joints(self.pelvis, present), self._heading(present)
        to_world = heading.transpose(1, 2)
        # Motion is kept apart from the pose, so that a GPU that multiplies to three digits rounds
        # the motion, and not the place.
        pose, path = turn(present - origin, heading), turn(world - present, heading)
        terms = self._terms(pose, path)

        # These take the partner's terms from their own frame to this person's.
        faded = heading * self._nearness(origin).reshape(-1, 1, 1)
        facing = partner_of(to_world.permute(1, 0, 2)[None])[0].permute(1, 0, 2) @ faded
        offset = self.pose_term * turn(partner_of(origin) - origin, faded)

        def partner(terms: Tensor) -> Tensor:
            return turn(partner_of(terms), facing) + offset

        other = partner(terms)
        seen = [torch.cat([terms, other[:PARTNER_TERMS]]), *gaps]
        rows = torch.cat([per_person(part) for part in seen], 1)
        context, plan = self._sketch(rows, joints, both_ways=roll_out and self.shape.both_ways)
        if roll_out:
            travel = self._roll_out(pose, path, terms, other, context, plan, partner)
            travel = travel + self._limb_correction(pose + travel, pose)
        else:
            travel = mix_time(self.sketch, plan)

        motion = length(terms[1:]).mean(0, keepdim=True)
        travel = travel * torch.tanh(motion.mean(1, keepdim=True) / STILL)
        positions = present + turn(travel, to_world)
        cues = torch.cat([motion, length(travel[-1:]).detach(), *(gap[-1:] for gap in gaps)])
        cues = torch.cat([context.float(), per_person(cues)], 1)
        spread = self.spread(cues if self.shape.gaps else cues.detach())
        radii = self.least_radius + 0.3 * functional.softplus(spread)
        return (
            positions.reshape(HORIZON, joints, -1, 2, 3).permute(2, 0, 3, 1, 4),
            radii.reshape(-1, 2, HORIZON, joints).transpose(1, 2),
            context.reshape(-1, 2, context.shape[1]),
            heading.reshape(-1, 2, 3, 3),
        )

    def _terms(self, pose: Tensor, path: Tensor) -> Tensor:
        """The last pose, and then the cosine terms of the velocity along the path to it."""
        return mix_time(self.encode, path) + self.pose_term * pose

    def _sketch(self, rows: Tensor, joints: int, *, both_ways: bool) -> tuple[Tensor, Tensor]:
        """The dense path: its context (N, F), and its plan (terms, J, N, 3).

        Averaging the plan with that for the mirror image is a second opinion at little cost, since
        the time goes on fetching the weights, not on using them.
        """
        views = 1 + both_ways
        if both_ways:
            mirrored = rows.index_select(1, self.mirrored_rows) * self.mirrored_signs
            rows = torch.cat([rows, mirrored], 1).reshape(-1, rows.shape[1])
        with fast_precision(self):
            context = self.dense(self.dense_in(rows))
            plans = self.plan(context).float().reshape(-1, views, self.plan_terms, joints, 3)
        plans = plans.permute(1, 2, 3, 0, 4)
        plan = plans[0]
        if both_ways:
            plan = (plan + mix_joints(self.twins, plans[1]) * self.mirror) / 2
        return context.reshape(-1, views, self.shape.dense_width)[:, 0], plan

    def _roll_out(
        self,
        pose: Tensor,
        path: Tensor,
        terms: Tensor,
        other: Tensor,
        context: Tensor,
        plan: Tensor,
        partner: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """Travel from `pose`. Each pass reads what the last one forecast, for both people."""
        with fast_precision(self):
            hint = self.hint(context).reshape(-1, pose.shape[1], self.shape.width).transpose(0, 1)
        travel = [self._advance(terms, other, plan, hint, 0)]
        for index in range(1, self.passes):
            whole = self.shape.step == self.shape.history
            path = travel[-1] if whole else torch.cat([path, travel[-1]])[-self.shape.history :]
            last = path[-1:]
            reached = pose + last
            terms = self._terms(reached, path - last)
            own = terms - self.pose_term * mix_joints(self.pelvis, reached)
            travel.append(last + self._advance(own, partner(terms), plan, hint, index))
        return torch.cat(travel)[:HORIZON]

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
        """One pass of the rollout: travel over the `step` frames that follow these terms."""
        planned = mix_time(self.plan_basis[index], plan)
        given = torch.cat([own, mix_joints(self.across, other), planned], -1)
        with fast_precision(self):
            nodes = self.embed(given)
            nodes = nodes + hint + self.place[index].to(nodes.dtype)
            rows = self.readout(self.layers(nodes.reshape(-1, self.shape.width)))
        correction = rows.reshape(planned.shape[0], planned.shape[1], -1, 3)
        return mix_time(self.integrate, planned + correction)

    def _limb_correction(self, future: Tensor, observed: Tensor) -> Tensor:
        """Averaging over possible futures shortens limbs; adding this puts their length back."""
        limbs = mix_joints(self.limb_vectors, future)
        ratio = torch.sqrt(_squares(mix_joints(self.limb_vectors, observed)) / _squares(limbs))
        scale = torch.maximum(ratio * (1 - LIMB_SLACK), (ratio * (1 + LIMB_SLACK)).clamp(max=1))
        # ONNX Runtime is slow to broadcast over a last axis of one.
        growth = (scale - 1).reshape(-1, 1) @ scale.new_ones(1, 3)
        growth = growth.reshape(limbs.shape[0], limbs.shape[1], -1, 3)
        return mix_joints(self.limb_carries, limbs * growth)


def _squares(vectors: Tensor) -> Tensor:
    """The squared lengths (T, J * N) of (T, J, N, 3)."""
    squares = (vectors * vectors).reshape(-1, 3) @ vectors.new_ones(3, 1)
    return squares.reshape(vectors.shape[0], -1) + 1e-12
