"""Where each tracker keeps each joint."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec import Struct

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node._util.yaml_file import checked, read_yaml
from pose_forecast_node.errors import InputError
from pose_forecast_node.skeleton.body import BODY_13, TORSO, Skeleton

MAX_LAYOUT_SIZE = 256


@dataclass(frozen=True, eq=False)
class Layout:
    """A tracker's `size` slots per person, and the slot of each of our joints (-1: it has none)."""

    name: str
    size: int
    slots: Ints
    names: Mapping[str, list[str]] = field(default_factory=dict)
    """In place of slots: what a file calls the point, or the points around, some of our joints."""

    def pick(self, points: Floats) -> Floats:
        """(..., size, 3) to (..., J, 3), NaN for joints that the tracker lacks."""
        return np.where(self.slots[:, None] >= 0, points[..., self.slots, :], np.nan)

    def mismatch(self, points: int) -> str:
        """What to tell a user whose messages hold `points` per person, or in all."""
        fitting = [name for name, (size, _) in NAMED_LAYOUTS.items() if points % size == 0]
        return (
            f"layout '{self.name}' has {self.size} joints per person. Set the layout parameter to "
            f"{' or '.join([*fitting, 'a YAML file of your own'])}."
        )


_OPENPOSE = (0, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10)
_KINECT = (27, 5, 12, 6, 13, 7, 14, 18, 22, 19, 23, 20, 24)
# Size, and the slots of BODY_13's joints.
NAMED_LAYOUTS: Mapping[str, tuple[int, tuple[int, ...]]] = {
    "body_13": (13, tuple(range(13))),
    "coco_17": (17, (0, *range(5, 17))),
    "zed_18": (18, _OPENPOSE),
    "openpose_18": (18, _OPENPOSE),
    "kinect_32": (32, _KINECT),
    "mediapipe_33": (33, (0, *range(11, 17), *range(23, 29))),
    "zed_34": (34, _KINECT),
    "zed_38": (38, (5, *range(12, 24))),
}


class _LayoutFile(Struct, forbid_unknown_fields=True):
    joints: dict[str, int | str | list[str]]
    size: int | None = None


class _Slots(Struct):
    size: int
    joints: dict[str, int]


@lru_cache(maxsize=32)
def named_layout(name: str, skeleton: Skeleton) -> Layout:
    size, slots = NAMED_LAYOUTS[name]
    return _layout(name, size, dict(zip(BODY_13.joints, slots, strict=True)), skeleton)


def load_layout(name: str, skeleton: Skeleton, *, names: bool = False) -> Layout:
    """`name` is "model" for the skeleton's own order, a named layout, or a YAML file.

    `names` allows a file that gives names, which the points on a topic do not have.
    """
    if name.lower() == "model":
        return Layout(name, len(skeleton), np.arange(len(skeleton)))
    if name.lower() in NAMED_LAYOUTS:
        return named_layout(name.lower(), skeleton)
    if Path(name).suffix.lower() not in (".yaml", ".yml"):
        raise InputError(
            f"There is no layout '{name}'. Choose model, {', '.join(NAMED_LAYOUTS)}, "
            "or give a .yaml file."
        )
    file = checked(read_yaml(Path(name).expanduser()), _LayoutFile, name)
    joints = {"_".join(k.lower().replace("-", " ").split()): v for k, v in file.joints.items()}
    if unknown := sorted(set(joints) - set(skeleton.joints)):
        raise InputError(f"{name}: no joint '{unknown[0]}'. Use {', '.join(skeleton.joints)}.")
    if len(joints) < len(file.joints):
        raise InputError(f"{name}: a joint is listed twice. Give each joint once.")
    if any(isinstance(value, int) or str(value).isdecimal() for value in joints.values()):
        sized = {} if file.size is None else {"size": file.size}
        return _by_slots(name, checked(sized | {"joints": joints}, _Slots, name), skeleton)
    if not names:
        raise InputError(f"{name} gives names, but a topic's points have none. Give their slots.")
    listed = {joint: v if isinstance(v, list) else [str(v)] for joint, v in joints.items()}
    return Layout(name, len(skeleton), np.arange(len(skeleton)), listed)


def _by_slots(name: str, file: _Slots, skeleton: Skeleton) -> Layout:
    joints = file.joints
    if missing := [joint for joint in TORSO if joint not in joints]:
        raise InputError(f"{name}: add a slot for {', '.join(missing)}.")
    if not 0 < file.size <= MAX_LAYOUT_SIZE:
        raise InputError(f"{name}: size must be from 1 to {MAX_LAYOUT_SIZE}, not {file.size}.")
    if outside := [joint for joint, slot in joints.items() if not 0 <= slot < file.size]:
        raise InputError(f"{name}: the slot of {outside[0]} must be from 0 to {file.size - 1}.")
    if len(set(joints.values())) < len(joints):
        raise InputError(f"{name}: a slot is listed twice. Give each joint its own.")
    return _layout(name, file.size, joints, skeleton)


def _layout(name: str, size: int, slots: Mapping[str, int], skeleton: Skeleton) -> Layout:
    return Layout(name, size, np.array([slots.get(joint, -1) for joint in skeleton.joints]))
