"""A robot's links, joints and collision geometry, from its URDF."""

import io
import logging
import os
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import trimesh
import yourdfpy  # type: ignore[import-untyped]

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.robot.cover import Cover, spheres_around
from pose_forecast_node.robot.kinematics import JOINT_KINDS, Joint, Kinematics

log = logging.getLogger(__name__)

MESH_SUFFIXES = (".stl", ".dae", ".obj", ".ply", ".glb")
MAX_FILE_BYTES = 64 * 2**20
MAX_LINK_SIZE = 10.0  # metres; beyond it a mesh is surely in millimetres
MAX_FACES = 2000  # a finer mesh is replaced by its convex hull
ROUNDING = 1.02  # a mesh of a sphere or a cylinder lies just inside it


def read_urdf(path: Path) -> Kinematics:
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"Bad parameter robot: there is no URDF file of up to 64 MB at {path}.")
    return parse_urdf(path.read_bytes(), path.absolute().parent)


def parse_urdf(text: bytes, folder: Path | None = None) -> Kinematics:
    """`folder` is where the file lies, if it came from one."""
    try:
        # yourdfpy would read around an error, and so leave links out.
        if any("xacro" in element.tag for element in ElementTree.fromstring(text).iter()):
            raise InputError("The URDF still holds xacro. Run it through xacro first.")
        urdf = yourdfpy.URDF.load(io.BytesIO(text), build_scene_graph=False, load_meshes=False)
        links, (root, joints) = urdf.robot.links, _tree(urdf.robot)
        cover = Cover.of(
            (link.name, *sphere)
            for link in links
            if link.collisions
            for sphere in spheres_around(_edges(link, folder))
        )
    except InputError:
        raise
    except Exception as error:  # the parsers raise whatever a missing part leads to
        raise InputError(f"The URDF cannot be read: {error!r}. Try check_urdf on it.") from error
    if not cover.links:
        raise InputError("The URDF has no <collision> geometry. Add some, or give spheres.")
    if bare := [link.name for link in links if link.visuals and not link.collisions]:
        log.warning("These links have no <collision>, so are not covered: %s.", ", ".join(bare))
    return Kinematics(root, joints, cover)


def _tree(robot: Any) -> tuple[str, list[Joint]]:
    """The root link, and the joints from there outwards."""
    names = {link.name for link in robot.links}
    reached, joints = list(names - {joint.child for joint in robot.joints})[:1], []
    for link in reached:
        for joint in (j for j in robot.joints if j.parent == link and j.child not in reached):
            joints.append(_joint(joint, robot))
            reached.append(joint.child)
    if set(reached) != names or len(joints) != len(robot.joints) or not names:
        raise InputError("The URDF's links do not form one tree. Try check_urdf on it.")
    return reached[0], joints


def _joint(joint: Any, robot: Any) -> Joint:
    if joint.type not in JOINT_KINDS:
        raise InputError(
            f"Joint '{joint.name}' of the URDF is {joint.type}, which is not supported. "
            "Start the URDF below that joint, and publish its pose on TF."
        )
    origin, mimic = np.eye(4) if joint.origin is None else joint.origin, joint.mimic
    length = 1.0 if joint.type == "fixed" else np.linalg.norm(joint.axis)
    if not (np.isfinite(origin).all() and 0 < length < np.inf):
        raise InputError(f"Joint '{joint.name}' of the URDF needs a finite origin and an axis.")
    if mimic and not any(other.name == mimic.joint for other in robot.joints):
        raise InputError(f"Joint '{joint.name}' mimics '{mimic.joint}', which the URDF lacks.")
    follows = (mimic.joint, mimic.multiplier, mimic.offset) if mimic else None
    ends = joint.parent, joint.child
    return Joint(joint.name, joint.type, *ends, origin, joint.axis / length, follows)


def _edges(link: Any, folder: Path | None) -> Floats:
    """(E, 2, 3) in the link's frame."""
    parts = []
    for collision in link.collisions:
        mesh = _mesh(collision.geometry, link.name, folder)
        mesh = mesh.convex_hull if len(mesh.faces) > MAX_FACES else mesh
        if collision.origin is not None:
            mesh.apply_transform(collision.origin)
        parts.append(mesh.vertices[mesh.edges_unique])
    edges: Floats = np.concatenate(parts)
    if not np.abs(edges).max() <= MAX_LINK_SIZE:
        raise InputError(
            f"Link '{link.name}' reaches over {MAX_LINK_SIZE:g} m. Check the scale of its mesh."
        )
    return edges


def _mesh(geometry: Any, link: str, folder: Path | None) -> Any:
    if geometry.box:
        return trimesh.creation.box(geometry.box.size)
    if geometry.cylinder:
        radius, length = geometry.cylinder.radius, geometry.cylinder.length
        return trimesh.creation.cylinder(ROUNDING * radius, length, 24)
    if geometry.sphere:
        return trimesh.creation.icosphere(2, ROUNDING * geometry.sphere.radius)
    name = geometry.mesh.filename
    if (path := _find(name, folder)) is None:
        raise InputError(
            f"The mesh {name} of link '{link}' is missing. "
            "Source the workspace that has it, or correct its path."
        )
    try:
        if path.suffix.lower() not in MESH_SUFFIXES or path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"give one of {', '.join(MESH_SUFFIXES)}, of up to 64 MB")
        scene = trimesh.load_scene(path, skip_materials=True)
        mesh = (scene.convert_units("meters") if scene.units else scene).to_mesh()
        if not len(mesh.faces):
            raise ValueError("it has no faces")
    except Exception as error:  # as above
        raise InputError(f"The mesh {name} of link '{link}' cannot be read: {error}.") from error
    scale = 1.0 if geometry.mesh.scale is None else geometry.mesh.scale
    return trimesh.Trimesh(mesh.vertices * scale, mesh.faces)


def _find(name: str, folder: Path | None) -> Path | None:
    if not name.startswith("package://"):
        places = [(folder or Path()) / name.removeprefix("file://")]
    else:
        roots = [Path(prefix, "share") for prefix in _paths("AMENT_PREFIX_PATH")]
        roots += [*map(Path, _paths("ROS_PACKAGE_PATH")), *(folder.parents if folder else ())]
        places = [root / name.removeprefix("package://") for root in roots]
    return next((place for place in places if place.is_file()), None)


def _paths(variable: str) -> list[str]:
    return list(filter(None, os.environ.get(variable, "").split(os.pathsep)))
