"""Generates real ROS interface packages for the trackers' messages, and caches them."""

import hashlib
import importlib.util
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from pose_forecast_node.recordings.bag.definitions import DEFINITIONS

PACKAGE_XML = """<package format="3"><name>{name}</name><version>0.0.0</version>
<description>For tests</description><maintainer email="tests@example.org">tests</maintainer>
<license>Apache-2.0</license><buildtool_depend>ament_cmake</buildtool_depend>
{depends}<member_of_group>rosidl_interface_packages</member_of_group>
<export><build_type>ament_cmake</build_type></export></package>
"""
CMAKE = """cmake_minimum_required(VERSION 3.16)
project({name})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
foreach(package service_msgs {needs})
  find_package(${{package}} REQUIRED)
endforeach()
# The ROS wheels name include folders of the machine that built them.
foreach(package builtin_interfaces service_msgs std_msgs geometry_msgs)
  set_property(TARGET ${{package}}::${{package}}__rosidl_generator_py
               PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")
endforeach()
rosidl_generate_interfaces({name} {files} DEPENDENCIES std_msgs geometry_msgs {needs})
ament_package()
"""
MESSAGES = {
    **{
        name: text
        for name, text in DEFINITIONS.items()
        if not name.startswith(("zed_interfaces", "object_rec"))
    },
    "tf2_msgs/msg/TFMessage": "geometry_msgs/TransformStamped[] transforms\n",
    # Of these, only the fields that we use.
    "shape_msgs/msg/SolidPrimitive": "uint8 SPHERE=2\nuint8 type\nfloat64[<=3] dimensions\n",
    "moveit_msgs/msg/CollisionObject": (
        "std_msgs/Header header\nstring id\nshape_msgs/SolidPrimitive[] primitives\n"
        "geometry_msgs/Pose[] primitive_poses\nbyte ADD=0\nbyte REMOVE=1\nbyte operation\n"
    ),
    "moveit_msgs/msg/PlanningSceneWorld": "CollisionObject[] collision_objects\n",
    "moveit_msgs/msg/PlanningScene": "PlanningSceneWorld world\n",
    "moveit_msgs/srv/GetPlanningScene": (
        "PlanningSceneComponents components\n---\nPlanningScene scene\n"
    ),
    "ur_msgs/srv/SetSpeedSliderFraction": "float64 speed_slider_fraction\n---\nbool success\n",
}


def generate() -> dict[str, str]:
    """The environment in which a process can import them."""
    key = hashlib.sha256(repr((MESSAGES, CMAKE)).encode()).hexdigest()[:12]
    root = Path(sys.prefix, "test_interfaces", key)
    prefix = root / "install"
    if not (root / "done").exists():
        for name in {name.split("/")[0] for name in MESSAGES}:
            if importlib.util.find_spec(name) is None:
                _write_package(root / "src" / name, name)
        env = _prepended(
            AMENT_PREFIX_PATH=sys.prefix,
            CMAKE_PREFIX_PATH=sys.prefix,
            PATH=Path(sys.executable).parent,
        )
        command = [sys.executable, "-m", "colcon", "build", "--merge-install", "--cmake-args"]
        command += ["-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={sys.executable}"]
        build = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True)
        assert build.returncode == 0, build.stdout[-3000:] + build.stderr[-3000:]
        (root / "done").touch()
    modules = next(prefix.glob(f"**/python{sysconfig.get_python_version()}/*-packages"))
    return _prepended(PYTHONPATH=modules, LD_LIBRARY_PATH=prefix / "lib", AMENT_PREFIX_PATH=prefix)


def _prepended(**paths) -> dict[str, str]:
    joined = {
        k: os.pathsep.join(filter(None, [str(v), os.environ.get(k)])) for k, v in paths.items()
    }
    return {**os.environ, **joined}


def _write_package(folder: Path, name: str) -> None:
    files = {
        f"{k.split('/', 1)[1]}.{k.split('/')[1]}": text
        for k, text in MESSAGES.items()
        if k.startswith(name)
    }
    for file, text in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(text)
    needs = "shape_msgs" * (name == "moveit_msgs")
    depends = f"<depend>{needs}</depend>" * bool(needs)
    (folder / "package.xml").write_text(PACKAGE_XML.format(name=name, depends=depends))
    (folder / "CMakeLists.txt").write_text(
        CMAKE.format(name=name, needs=needs, files=" ".join(files))
    )
