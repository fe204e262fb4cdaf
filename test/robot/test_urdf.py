"""The cover and the kinematics, on the real UR5 and Panda descriptions."""

import sysconfig
from pathlib import Path

import numpy as np
import pytest
import trimesh
import yourdfpy
from scipy.spatial.transform import Rotation

from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.robot.model import Robot
from pose_forecast_node.robot.urdf import parse_urdf
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation import arm as ur5e
from pose_forecast_node.skeleton.geometry import norm

PREFIX = Path(sysconfig.get_path("purelib"), "cmeel.prefix")
ROBOTS = PREFIX / "share/example-robot-data/robots"
UR5 = ROBOTS / "ur_description/urdf/ur5_robot.urdf"
PANDA = ROBOTS / "panda_description/urdf/panda.urdf"


def described(urdf, **settings):
    robot = Robot(Settings(robot="urdf", **settings), TfBuffer())
    robot.describe(urdf)
    return robot


def one_link(geometry):
    return f'<robot name="r"><link name="a"><collision><geometry>{geometry}</geometry></collision></link></robot>'  # noqa: E501


@pytest.mark.filterwarnings("ignore::DeprecationWarning:yourdfpy")
@pytest.mark.parametrize("path", [UR5, PANDA], ids=["ur5", "panda"])
def test_the_cover_holds_every_mesh_closely_by_joint_states_and_by_tf(path):
    rng, robot = np.random.default_rng(0), Robot(Settings(robot=str(path)), TfBuffer())
    theirs = yourdfpy.URDF.load(
        str(path),
        load_meshes=False,
        build_collision_scene_graph=True,
        load_collision_meshes=True,
        filename_handler=lambda fname: fname.replace("package:/", f"{PREFIX}/share"),
    )
    for second in (1, 20, 40):
        now, joints = second * 10**9, theirs.actuated_joints
        positions = {
            joint.name: rng.uniform(joint.limit.lower, joint.limit.upper) for joint in joints
        }
        theirs.update_cfg(positions)
        if second < 40:
            robot.hear_joints(positions.items(), now)
        for joint in theirs.robot.joints if second == 40 else ():
            at = theirs.get_transform(joint.child, joint.parent)
            pose = (*at[:3, 3], *Rotation.from_matrix(at[:3, :3].copy()).as_quat())
            robot.transforms.add(
                StampedTransform(joint.parent, joint.child, now, pose), static=False
            )
        centres, radii = robot.locate(theirs.base_link, now)
        mesh = theirs.collision_scene.to_mesh()
        surface = np.vstack([mesh.vertices, trimesh.sample.sample_surface(mesh, 4000, seed=0)[0]])
        assert (norm(surface[:, None] - centres) - radii).min(1).max() < 1e-6
        assert len(radii) <= 32
        assert radii.max() < 0.14


def test_meshes_are_found_in_the_workspace_and_a_missing_one_is_named(monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", "")
    robot = described(UR5.read_text())
    with pytest.raises(InputError, match=r"package://.*/base\.stl of link 'base_link' is missing"):
        robot.locate("world", 0)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(PREFIX))
    robot.describe(UR5.read_text())
    with pytest.raises(InputError, match="joint 'shoulder_pan_joint'"):
        robot.locate("world", 0)


def test_a_mesh_is_scaled_and_a_damaged_one_is_named(tmp_path):
    trimesh.creation.box([100, 100, 100]).export(tmp_path / "mm.stl")
    scaled = one_link('<mesh filename="mm.stl" scale="0.001 0.001 0.001"/>')
    assert parse_urdf(scaled.encode(), tmp_path).cover.radii == pytest.approx([0.0866], abs=1e-3)
    (tmp_path / "bad.stl").write_bytes(b"\1" * 99)
    for name, words in (("mm.stl", "Check the scale"), ("bad.stl", r"bad\.stl .* cannot be read")):
        with pytest.raises(InputError, match=words):
            parse_urdf(one_link(f'<mesh filename="{name}"/>').encode(), tmp_path)


@pytest.mark.parametrize(
    ("urdf", "words"),
    [
        ("", "cannot be read"),
        (ur5e.urdf()[:-200], "cannot be read"),
        ('<robot name="r"><link name="a"/></robot>', "no <collision>"),
        ('<robot xmlns:x="http://www.ros.org/wiki/xacro"><x:include/></robot>', "through xacro"),
        (ur5e.urdf().replace('<link name="world"/>', ""), "one tree"),
        (ur5e.urdf().replace("continuous", "floating"), "shoulder_pan_joint.* is floating"),
        (ur5e.urdf().replace('xyz="0 0 1"', 'xyz="0 0 0"'), "an axis"),
    ],
    ids=range(7),
)
def test_a_bad_urdf_leaves_the_robot_unplaced_with_a_reason(urdf, words):
    robot = described(one_link('<sphere radius="0.1"/>'))
    assert len(robot.locate("a", 0)[1]) == 1
    robot.describe(urdf)
    with pytest.raises(InputError, match=words):
        robot.locate("a", 0)


def test_a_load_is_added_and_put_down_while_running():
    robot = described(one_link('<sphere radius="0.1"/>'))
    robot.carry("a:0.05+0.4")
    centres, radii = robot.locate("a", 0)
    surface = np.linspace([0.05, 0, 0], [0.05, 0, 0.4], 99)
    assert (norm(surface[:, None] - centres) - radii).min(1).max() < 1e-9
    assert radii[1:].max() < 0.07
    with pytest.raises(InputError, match="no link 'b'"):
        robot.carry("b:0.1")
    robot.carry("")
    assert len(robot.locate("a", 0)[1]) == 1


def test_the_robot_is_unplaced_until_described_and_when_its_joints_fall_silent():
    with pytest.raises(InputError, match="No URDF has come"):
        Robot(Settings(robot="urdf"), TfBuffer()).locate("world", 0)
    with pytest.raises(InputError, match="no URDF file"):
        Robot(Settings(robot="absent.urdf"), TfBuffer())
    robot = described(ur5e.urdf())
    robot.hear_joints(((name, 0.0) for name in ur5e.JOINTS), 0)
    robot.hear_joints([("elbow_joint", np.nan)], 0)
    assert np.isfinite(robot.state("world", 200_000_000).centres).all()
    with pytest.raises(InputError, match="Neither joint_states nor TF"):
        robot.state("world", 300_000_000)
