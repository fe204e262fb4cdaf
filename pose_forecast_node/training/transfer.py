"""Starts a network from another's weights, also if it rolls out or reads gaps differently."""

import torch

from pose_forecast_node.training.network import PairNetwork

MUST_MATCH = ("history", "width", "dense_width", "dense_blocks")


def can_transfer(earlier: PairNetwork, network: PairNetwork) -> bool:
    same = all(getattr(earlier.shape, size) == getattr(network.shape, size) for size in MUST_MATCH)
    return same and len(earlier.twins) == len(network.twins)


def transfer(earlier: PairNetwork, network: PairNetwork) -> None:
    """Inputs, passes and layers that `earlier` lacks start with no effect."""
    weights = earlier.state_dict()
    # The plan's terms are those nearest to the earlier plan: as each pass reads it, if the passes
    # are the same, and otherwise as a path.
    same_passes = earlier.shape.step == network.shape.step
    old, new = (n.plan_basis.flatten(0, 1) if same_passes else n.sketch for n in (earlier, network))
    terms = (torch.linalg.pinv(new.double()) @ old.double()).float()
    for name in ("plan.weight", "plan.bias"):
        plan = terms @ weights[name].reshape(earlier.plan_terms, -1)
        weights[name] = plan.reshape(-1, *weights[name].shape[1:])
    for name, ours in network.state_dict().items():
        if name in weights or ".channels." in name:
            theirs = weights.get(name, 0 * ours)
            shared = tuple(
                slice(min(sizes)) for sizes in zip(ours.shape, theirs.shape, strict=True)
            )
            ours.zero_()[shared] = theirs[shared]
