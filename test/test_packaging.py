import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from pose_forecast_node import __version__
from pose_forecast_node.errors import PoseForecastError, explaining_missing_extras

ROOT = Path(__file__).parents[1]
IGNORED = shutil.ignore_patterns(
    ".*", "*.egg-info", "__pycache__", "runs", "build", "install", "log", "test"
)


def test_the_version_is_the_same_everywhere():
    for file, pattern in (
        ("setup.py", r'version="(.*)"'),
        ("package.xml", "<version>(.*)</version>"),
    ):
        assert re.search(pattern, (ROOT / file).read_text())[1] == __version__


def test_colcon_installs_what_ros2_launch_looks_for(tmp_path):
    shutil.copytree(ROOT, tmp_path / "src" / "pose_forecast_node", ignore=IGNORED)
    build = [sys.executable, "-m", "colcon", "build", "--base-paths", "src/pose_forecast_node"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    prefix = tmp_path / "install" / "pose_forecast_node"
    assert os.access(prefix / "lib/pose_forecast_node/pose_forecast_node", os.X_OK)
    for file in (
        "pose_forecast_node/launch/forecast.launch.py",
        "pose_forecast_node/config/zed.yaml",
        "ament_index/resource_index/packages/pose_forecast_node",
    ):
        assert (prefix / "share" / file).is_file()
    assert list(prefix.glob("**/weights/forecaster.onnx"))
    assert list(prefix.glob("**/presets/forecaster/default.yaml"))
    for command in ("bin/pose-forecast", "lib/pose_forecast_node/pose-forecast"):
        assert (prefix / command).read_text().startswith("#!/usr/bin/env python3\n")

    # As after rosdep and colcon alone: the package is there, and none of pip's libraries.
    (modules,) = prefix.glob("**/*-packages")
    for program in ("pose_forecast_node", "pose-forecast prepare"):
        script, *arguments = program.split()
        bare = [sys.executable, "-S", prefix / "lib/pose_forecast_node" / script, *arguments]
        run = subprocess.run(bare, env={"PYTHONPATH": modules}, capture_output=True, text=True)
        assert (run.returncode, run.stderr.count("\n")) == (1, 1)
        assert re.search(r"Run: .*python3 -m pip install .*'scipy>=1.8'", run.stderr)


def test_a_wheel_holds_every_file_of_the_package_and_its_launch_files(tmp_path):
    shutil.copytree(ROOT, tmp_path / "src", ignore=IGNORED)
    build = [sys.executable, "-c", "import setuptools.build_meta as b; b.build_wheel('..')"]
    subprocess.run(build, cwd=tmp_path / "src", check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = {name.rpartition("/share/pose_forecast_node/")[2] for name in wheel.namelist()}
    folders = (tmp_path / "src" / name for name in ("pose_forecast_node", "launch", "config"))
    files = [file for folder in folders for file in folder.rglob("*.*")]
    assert len(files) > 200
    assert {str(file.relative_to(tmp_path / "src")) for file in files} <= packed


def test_a_missing_extra_is_named_with_its_command():
    wanted = r"needs cv2.* pip install .*'opencv-python-headless"
    with pytest.raises(PoseForecastError, match=wanted), explaining_missing_extras():
        raise ModuleNotFoundError(name="cv2")
    with pytest.raises(ModuleNotFoundError), explaining_missing_extras():
        raise ModuleNotFoundError(name="not_ours")


@pytest.mark.parametrize(
    ("machine", "allowed"),
    [("aarch64", "1.18.1 1.27.0"), ("x86_64", "1.18.1 1.19.0 1.23.2 1.26.0 1.27.0")],
)
def test_arm_gets_no_onnx_runtime_that_aborts_with_cores_offline(monkeypatch, machine, allowed):
    described = {}
    monkeypatch.setattr("setuptools.setup", described.update)
    runpy.run_path(str(ROOT / "setup.py"))
    versions = ["1.18.1", "1.19.0", "1.23.2", "1.26.0", "1.27.0"]
    for one in map(Requirement, described["install_requires"]):
        applies = not one.marker or one.marker.evaluate({"platform_machine": machine})
        if one.name == "onnxruntime" and applies:
            versions = list(one.specifier.filter(versions))
    assert versions == allowed.split()


def test_systemd_accepts_the_unit():
    unit = ROOT / "config/pose-forecast@.service"
    run = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert run.returncode == 0
    assert "pose-forecast" not in run.stderr  # a misspelt key is only a warning


def test_the_viewers_layouts_name_topics_that_the_node_has():
    layout = json.loads(text := (ROOT / "config/foxglove.json").read_text())
    assert set(re.findall(r"\w+!\w+", json.dumps(layout["layout"]))) == set(layout["configById"])
    source = "".join(file.read_text() for file in ROOT.glob("pose_forecast_node/outputs/*.py"))
    for topic in re.findall(
        r"/pose_forecast/(\w+)", text + (ROOT / "config/forecast.rviz").read_text()
    ):
        assert re.search(f'"(~/)?{topic}"', source), topic
