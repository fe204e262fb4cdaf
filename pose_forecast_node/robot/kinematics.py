"""From joint positions to where the spheres are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.errors import InputError
from pose_forecast_node.robot.cover import Cover

JOINT_KINDS = ("fixed", "revolute", "continuous", "prismatic")


class Joint(NamedTuple):
    """As in a URDF. `origin` is (4, 4), and `axis` a unit vector."""

    name: str
    kind: str
    parent: str
    child: str
    origin: Floats
    axis: Floats
    mimic: tuple[str, float, float] | None = None
    """The joint that it follows, a multiplier and an offset."""

    def position_in(self, pose: Floats) -> float:
        """The position at which the child has that pose (4, 4) in the parent's frame."""
        if self.kind == "prismatic":
            return float(self.origin[:3, :3] @ self.axis @ (pose - self.origin)[:3, 3])
        turn = self.origin[:3, :3].T @ pose[:3, :3]
        sine = self.axis @ (turn - turn.T)[(2, 0, 1), (1, 2, 0)]
        return float(np.arctan2(sine, turn.trace() - 1))


class Kinematics:
    """A tree of links with a cover of N spheres, moved by Q joints. Metres and radians."""

    def __init__(self, root: str, joints: Sequence[Joint], cover: Cover) -> None:
        """`joints` are listed from the root outwards."""
        self.root, self.tree, self.cover = root, joints, cover
        if unknown := set(cover.links) - {root, *(joint.child for joint in joints)}:
            raise InputError(f"The URDF has no link '{min(unknown)}'. Check the tool parameter.")
        carrying = set(cover.links)
        for joint in reversed(joints):
            if joint.child in carrying:
                carrying.add(joint.parent)

        # Links that are fixed to each other share one body, which saves their products.
        places: dict[str, tuple[int, Floats]] = {root: (0, np.eye(4))}
        moving, bases, self._parents = [], [], []
        for joint in (joint for joint in joints if joint.parent in places):
            body, offset = places[joint.parent]
            if joint.kind == "fixed":
                places[joint.child] = body, offset @ joint.origin
            elif joint.child in carrying:
                moving.append(joint)
                bases.append(offset @ joint.origin @ _basis(joint))
                self._parents.append(body)
                places[joint.child] = len(moving), np.eye(4)
        self._bases = np.reshape(bases, (-1, 4, 16))
        self.anchors = {link: np.linalg.inv(at) for link, (body, at) in places.items() if not body}
        """Each link that is fixed to the root, with the root's pose in it."""

        by_name = {joint.name: joint for joint in joints}
        drives = [joint.mimic or (joint.name, 1.0, 0.0) for joint in moving]
        self.names = tuple(dict.fromkeys(name for name, _, _ in drives))
        """The Q joints that move a sphere, and mimic no other."""
        self.joints = [by_name[name] for name in self.names]
        self.turning: Mask = np.array([joint.kind != "prismatic" for joint in self.joints], bool)
        self._gears = np.array(
            [[gear * (name == leader) for name in self.names] for leader, gear, _ in drives]
        ).reshape(len(drives), len(self.names))
        self._offsets = np.array([offset for *_, offset in drives])[:, None]

        spheres = np.zeros((len(moving) + 1, 4, len(cover.links)))
        for index, (link, centre) in enumerate(zip(cover.links, cover.centres, strict=True)):
            spheres[places[link][0], :, index] = places[link][1] @ [*centre, 1]
        self._spheres = spheres.reshape(-1, len(cover.links))
        self.mobile: Mask = spheres[0, 3] == 0
        """(N,): False for a sphere that no joint moves."""
        turns = [0]
        for parent, joint in zip(self._parents, moving, strict=True):
            turns.append(turns[parent] + (joint.kind != "prismatic" and not joint.mimic))
        self.wrist = int(np.argmax(turns))
        """The body after the last joint of the longest chain that turns."""

    def bodies(self, positions: Floats, root: Floats) -> Floats:
        """(bodies, K, 4, 4) for joint positions (K, Q), with the root at that pose."""
        angles = self._gears @ positions.T + self._offsets
        terms = np.ones((*angles.shape, 4))
        terms[..., 1], terms[..., 2], terms[..., 3] = np.sin(angles), np.cos(angles), angles
        steps = (terms @ self._bases).reshape(*angles.shape, 4, 4)
        poses = np.empty((len(steps) + 1, len(positions), 4, 4))
        poses[0] = root
        for body, parent in enumerate(self._parents):
            np.matmul(poses[parent], steps[body], poses[body + 1])
        return poses

    def centres(self, positions: Floats, root: Floats) -> Floats:
        """(K, N, 3) for the same."""
        rows = self.bodies(positions, root)[:, :, :3].transpose(1, 2, 0, 3)
        centres: Floats = rows.reshape(len(positions), 3, -1) @ self._spheres
        return centres.transpose(0, 2, 1)


def _basis(joint: Joint) -> Floats:
    """(4, 4, 4): the joint's motion is these, weighted by 1, sin q, cos q and q."""
    basis = np.zeros((4, 4, 4))
    basis[0] = np.eye(4)
    if joint.kind == "prismatic":
        basis[3, :3, 3] = joint.axis
    else:
        cross = np.cross(np.eye(3), joint.axis)
        basis[:3, :3, :3] += cross @ cross, cross, -cross @ cross
    return basis
