"""Which joints a model has, and how they hang together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pose_forecast_node._util.arrays import Floats, Ints
from pose_forecast_node.errors import InputError

TORSO = ("left_shoulder", "right_shoulder", "left_hip", "right_hip")
TRUNK, LIMB = 0.13, 0.07  # metres of flesh around the lines of the skeleton
EXTREMITY = 0.18  # a hand, a foot or the skull reaches this far past the last joint


@dataclass(frozen=True)
class Skeleton:
    """The names of J joints, their limbs, and a rest pose in metres."""

    joints: tuple[str, ...]
    limbs: tuple[tuple[str, str], ...]
    """The rigid limbs as (parent, child), listed from the torso outwards."""
    standing: tuple[tuple[float, float, float], ...]
    """Each joint of a typical adult: pelvis at the origin, facing +x, arms hanging."""

    def __post_init__(self) -> None:
        if len(set(self.joints)) != len(self.joints):
            raise InputError(f"The skeleton names a joint twice: {', '.join(self.joints)}.")
        if len(self.standing) != len(self.joints):
            raise InputError(f"The skeleton needs {len(self)} standing positions, one per joint.")
        needed = {*TORSO, *(joint for limb in self.limbs for joint in limb)}
        if missing := sorted(needed - set(self.joints)):
            raise InputError(f"The skeleton needs these joints too: {', '.join(missing)}.")
        placed = set(TORSO)
        for parent, child in self.limbs:
            if child in placed:
                raise InputError(
                    f"Limb {parent}-{child} leads back to '{child}'. "
                    "List each limb once, from the torso outwards."
                )
            placed |= {parent, child}

    def __len__(self) -> int:
        return len(self.joints)

    def indices(self, *names: str) -> list[int]:
        return [self.joints.index(name) for name in names]

    def mean_of(self, *names: str) -> Floats:
        """(J,) weights that average the named joints."""
        weights = np.zeros(len(self), np.float32)
        weights[self.indices(*names)] = 1 / len(names)
        return weights

    @cached_property
    def rest_pose(self) -> Floats:
        return np.array(self.standing)

    @cached_property
    def pelvis(self) -> Floats:
        """(J,) weights: `pelvis @ pose` is the point between the hips."""
        return self.mean_of("left_hip", "right_hip")

    @cached_property
    def spine(self) -> Floats:
        """(J,) weights: the vector from the pelvis to between the shoulders."""
        return self.mean_of("left_shoulder", "right_shoulder") - self.pelvis

    @cached_property
    def leftward(self) -> Floats:
        """(J,) weights: the vector from the torso's right side to its left."""
        return self.mean_of("left_shoulder", "left_hip") - self.mean_of(
            "right_shoulder", "right_hip"
        )

    @cached_property
    def limb_vectors(self) -> Floats:
        """(limbs, J) weights: each limb's vector, parent to child."""
        rows = [self.mean_of(child) - self.mean_of(parent) for parent, child in self.limbs]
        return np.array(rows, np.float32).reshape(-1, len(self))

    @cached_property
    def limb_carries(self) -> Floats:
        """(J, limbs): 1 where the joint moves when that limb grows."""
        return np.array([self.beyond(child) for _, child in self.limbs]).reshape(-1, len(self)).T

    def beyond(self, *names: str) -> Floats:
        """(J,): 1 for the named joints and all that hang from them."""
        reached = set(names)
        for parent, child in self.limbs:
            if parent in reached:
                reached.add(child)
        return np.array([joint in reached for joint in self.joints], np.float32)

    @cached_property
    def legs(self) -> Floats:
        """(J,): 1 for the joints below the hips."""
        return self.beyond("left_hip", "right_hip") - 2 * self.pelvis

    @cached_property
    def mirrored(self) -> Ints:
        """(J,): each joint's twin on the other side, or itself."""
        other = {"left": "right", "right": "left"}
        twins = ["_".join(other.get(w, w) for w in name.split("_")) for name in self.joints]
        return np.array(
            [self.joints.index(twin) if twin in self.joints else j for j, twin in enumerate(twins)]
        )

    @cached_property
    def thickness(self) -> Floats:
        """(J,) metres of body around each joint."""
        parents = {parent for parent, _ in self.limbs}
        return np.array(
            [TRUNK if j in TORSO else LIMB if j in parents else EXTREMITY for j in self.joints]
        )

    @cached_property
    def edges(self) -> Ints:
        """(lines, 2) joint indices that draw a stick figure."""
        ls, rs, lh, rh = TORSO
        lines = [(ls, rs), (lh, rh), (ls, lh), (rs, rh), *self.limbs]
        if "head" in self.joints:
            lines += [("head", ls), ("head", rs)]
        return np.array([self.indices(*line) for line in lines])

    @cached_property
    def edge_vectors(self) -> Floats:
        """(2, lines, J) weights: where each edge starts, and its vector."""
        first, second = np.eye(len(self))[self.edges.T]
        return np.stack([first, second - first])

    @cached_property
    def edge_points(self) -> Floats:
        """(J + 2 * lines, J) weights: each joint, and the points that cut each edge in three."""
        start, line = self.edge_vectors
        return np.vstack([np.eye(len(self)), start + line / 3, start + 2 * line / 3])


_SIDES = {"left": 1, "right": -1}
# Metres out from the body's middle, and up from the pelvis.
_PARTS = {
    "shoulder": (0.18, 0.49),
    "elbow": (0.19, 0.21),
    "wrist": (0.2, -0.04),
    "hip": (0.1, 0.0),
    "knee": (0.1, -0.42),
    "ankle": (0.1, -0.84),
}
_LIMBS = (("shoulder", "elbow"), ("elbow", "wrist"), ("hip", "knee"), ("knee", "ankle"))

BODY_13 = Skeleton(
    joints=("head", *(f"{side}_{part}" for part in _PARTS for side in _SIDES)),
    limbs=tuple((f"{side}_{a}", f"{side}_{b}") for a, b in _LIMBS for side in _SIDES),
    standing=(
        (0.06, 0.0, 0.68),
        *((0.0, sign * out, up) for out, up in _PARTS.values() for sign in _SIDES.values()),
    ),
)
