"""Holds out motion that is really unseen: other subjects, or failing that other takes."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import HORIZON
from pose_forecast_node.training.config import TrainConfig

ENOUGH_SUBJECTS = 20
SUBJECTS_OF_A_SET = 8  # enough where the config names the set, since others are held out too
PIECE = 250  # frames; with few takes, long ones are cut so that some can be held out


def split_clips(
    clips: Mapping[str, Floats],
    frames: int,
    share: float,
    seed: int,
    subjects: int = ENOUGH_SUBJECTS,
) -> tuple[list[Floats], list[Floats]]:
    """Clips to train on and clips to hold out, each at least `frames` long.

    A name such as `13_04.1` is read as subject 13, take 04, piece 1. With fewer than `subjects`
    subjects, takes are held out.
    """
    train: list[Floats] = []
    held: list[Floats] = []
    rng = np.random.default_rng(seed)
    for people in (1, 2):
        usable = {k: c for k, c in clips.items() if c.shape[1] == people and len(c) >= frames}
        groups = _grouped(usable, lambda name: name.rpartition("/")[2].partition("_")[0])
        if len(groups) < subjects:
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


def split_sets(
    clips: Mapping[str, Floats], files: Sequence[str], config: TrainConfig
) -> tuple[list[tuple[Floats, float]], dict[str, list[Floats]]]:
    """Clips to train on, each with its weight, and the held-out clips of each set.

    A clip's name starts with the number of its file in `files`. A file that the config names is a
    set of its own. The rest make two: `solo` and `pairs`.
    """
    if unknown := sorted(set(config.sets) - set(files)):
        raise InputError(
            f"The config's sets name {', '.join(unknown)}, but the data has no such file. "
            "Give that data too, or take the name out."
        )
    sets: dict[str, dict[str, Floats]] = {}
    for name, clip in clips.items():
        file = files[int(name.partition("/")[0])] if config.sets else ""
        sets.setdefault(file if file in config.sets else "", {})[name] = clip

    frames = config.network.history + HORIZON
    train: list[tuple[Floats, float]] = []
    held: dict[str, list[Floats]] = {}
    for name, members in sorted(sets.items()):
        if weight := config.sets.get(name, 1.0):
            subjects = SUBJECTS_OF_A_SET if name else ENOUGH_SUBJECTS
            used, unused = split_clips(members, frames, config.validation, config.seed, subjects)
            train += [(clip, weight) for clip in used]
        else:
            unused = [clip for clip in members.values() if len(clip) >= frames]
        for clip in unused:
            held.setdefault(name or ("solo", "pairs")[clip.shape[1] - 1], []).append(clip)
    if not train:
        raise InputError("Every set has a weight of 0, so there is nothing to train on.")
    return train, held
