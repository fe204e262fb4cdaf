import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from pose_forecast_node import __version__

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
