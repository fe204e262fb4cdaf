"""Holds out motion that is really unseen: other subjects, or failing that other takes."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError

ENOUGH_SUBJECTS = 20
PIECE = 250  # frames; with few takes, long ones are cut so that some can be held out


def split_clips(
    clips: Mapping[str, Floats], frames: int, share: float, seed: int
) -> tuple[list[Floats], list[Floats]]:
    """Clips to train on and clips to hold out, each at least `frames` long.

    A name such as `13_04.1` is read as subject 13, take 04, piece 1.
    """
    train: list[Floats] = []
    held: list[Floats] = []
    rng = np.random.default_rng(seed)
    for people in (1, 2):
        usable = {k: c for k, c in clips.items() if c.shape[1] == people and len(c) >= frames}
        groups = _grouped(usable, lambda name: name.rpartition("/")[2].partition("_")[0])
        if len(groups) < ENOUGH_SUBJECTS:
            groups = _grouped(usable, lambda name: re.sub(r"\.\d+$", "", name))
        if len(groups) < ENOUGH_SUBJECTS:
            groups = [piece for group in groups for piece in _cut(group, frames)]
        count = max(round(share * len(groups)), 1) if len(groups) > 1 else 0
        for rank, index in enumerate(rng.permutation(len(groups))):
            (held if rank < count else train).extend(groups[index])
    if not held:
        raise InputError(
            f"There is too little motion to hold any out. Give at least two stretches of "
            f"{frames} unbroken frames; a few minutes is a useful amount."
        )
    return train, held


def _grouped(clips: Mapping[str, Floats], key: Callable[[str], str]) -> list[list[Floats]]:
    groups: dict[str, list[Floats]] = {}
    for name in sorted(clips):
        groups.setdefault(key(name), []).append(clips[name])
    return list(groups.values())


def _cut(take: list[Floats], frames: int) -> list[list[Floats]]:
    if sum(map(len, take)) < 2 * PIECE:
        return [take]
    size = max(PIECE, frames)
    return [[piece] for clip in take for piece in np.array_split(clip, max(len(clip) // size, 1))]
