"""The ExPI dataset (Guo et al., CVPR 2022), for those who hold a licence, and its splits."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.recordings.formats.text import open_text, parse_rows
from pose_forecast_node.skeleton.body import BODY_13, Skeleton
from pose_forecast_node.skeleton.geometry import norm

EXPI_18 = Skeleton(
    joints=(
        "head",
        "left_head",
        "right_head",
        "back",
        *BODY_13.joints[1:],
        "left_toes",
        "right_toes",
    ),
    limbs=(*BODY_13.limbs, ("left_ankle", "left_toes"), ("right_ankle", "right_toes")),
    standing=(
        *((0.09, 0, 0.75), (-0.03, 0.08, 0.73), (-0.03, -0.08, 0.73), (-0.08, 0, 0.5)),
        *BODY_13.standing[1:],
        *((0.2, 0.1, -0.87), (0.2, -0.1, -0.87)),
    ),
)
COMMON = ("a-frame", "around-the-back", "coochie", "frog-classic", "noser", "toss-out", "cartwheel")
UNSEEN = {
    "acro1": ("back-flip", "big-ben", "chandelle", "check-the-change", "frog-turn", "twisted-toss"),
    "acro2": ("crunch-toast", "frog-kick", "ninja-kick"),
}
_VALUES = 2 * len(EXPI_18) * 3

Selection = list[tuple[str, str]]
"""(couple, action)"""


def experiments(split: str) -> dict[str, tuple[Selection, Selection]]:
    """What to train on and what to test on, for each model that the split calls for."""
    if split == "single":
        return {action: ([("acro2", action)], [("acro1", action)]) for action in COMMON}
    second, first = ([(couple, action) for action in COMMON] for couple in ("acro2", "acro1"))
    if split == "common":
        return {split: (second, first)}
    return {split: (second + first, [(c, a) for c, actions in UNSEEN.items() for a in actions])}


def read_takes(root: Path, selection: Iterable[tuple[str, str]]) -> dict[str, Floats]:
    """Every take of these actions, in the paper's frame."""
    root = root / "pi" if (root / "pi").is_dir() else root
    takes: dict[str, Floats] = {}
    for couple, action in selection:
        if not (files := sorted(root.glob(f"{couple}/{action}[0-9]*/mocap_cleaned.tsv"))):
            raise RecordingError(f"There is no {root}/{couple}/{action}1/mocap_cleaned.tsv.")
        takes |= {f"{couple}/{f.parent.name}": in_leader_frame(read_expi(f)) for f in files}
    return takes


def read_expi(path: Path) -> Floats:
    """(frames, 2, 18, 3) metres, leader first."""
    with open_text(path) as file:
        lines = file.read().replace('"', "").splitlines()
    # The first row of numbers ends the header, however many title lines a spreadsheet has added.
    numbers = re.compile(
        r"\s*[-+]?[\d.,]+(e[-+]?\d+)?(\s*[,;\t|]\s*[-+]?[\d.,]+(e[-+]?\d+)?){2}", re.I
    )
    start = next((i for i, line in enumerate(lines) if numbers.match(line)), len(lines))
    separator = next((s for s in ";\t|" if "".join(lines[start : start + 1]).count(s) > 50), ",")
    rows = [line if separator == "," else line.replace(",", ".") for line in lines[start:]]
    poses = parse_rows(rows, separator, _VALUES, path).reshape(-1, 2, len(EXPI_18), 3) / 1000
    if not 0.1 < np.median(norm(EXPI_18.spine @ poses)) < 1.5:
        raise RecordingError(f"{path} does not hold people in millimetres.")
    return poses


def in_leader_frame(poses: Floats) -> Floats:
    """Each frame in the leader's hips: x towards the right hip, the back in the x-z plane."""
    back, right_hip = EXPI_18.indices("back", "right_hip")
    centred = poses - (EXPI_18.pelvis @ poses[:, 0])[:, None, None]
    x = centred[:, 0, right_hip]
    y = np.cross(centred[:, 0, back], x)
    axes = np.stack([axis / norm(axis)[:, None] for axis in (x, y, np.cross(x, y))], -1)
    turned: Floats = centred @ axes[:, None]
    return turned
