import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from pose_forecast_node import __version__

ROOT = Path(__file__).parents[1]


def test_the_version_is_the_same_everywhere():
    for file, pattern in (
        ("setup.py", r'version="(.*)"'),
        ("package.xml", "<version>(.*)</version>"),
    ):
        assert re.search(pattern, (ROOT / file).read_text())[1] == __version__


def test_colcon_installs_what_ros2_launch_looks_for(tmp_path):
    ignored = shutil.ignore_patterns(
        ".*", "*.egg-info", "__pycache__", "runs", "build", "install", "log", "test"
    )
    shutil.copytree(ROOT, tmp_path / "src" / "pose_forecast_node", ignore=ignored)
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
