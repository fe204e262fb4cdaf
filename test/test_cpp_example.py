"""The C++ example's reader, built against ROS's own headers. The wheels have no rclcpp to link."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from pose_forecast_node.outputs import forecast_cloud
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY
from support.streams import gliding, run

EXAMPLE = Path(__file__).parents[1] / "examples/cpp"
MAIN = """
#include <cstdio>
#include "forecast.hpp"
int main() {
  sensor_msgs::msg::PointCloud2 cloud;
  sensor_msgs::msg::PointField field;
  %s
  for (int byte; (byte = getchar()) != EOF;) cloud.data.push_back(byte);
  for (auto p : read_forecast(cloud))
    printf("%%u %%u %%f %%f %%f %%f %%f\\n", p.person_id, p.joint, p.time, p.x, p.y, p.z, p.radius);
}
"""


def test_it_reads_every_point_of_a_forecast_and_of_an_empty_one(forecaster, tmp_path):
    pair = np.concatenate([gliding(0.04), gliding(0.04) + [0, 2, 0]], 1)
    cloud = forecast_cloud.encode(BAG_FACTORY, result := run(forecaster, pair)[0])
    layout = f"cloud.point_step = {cloud.point_step};" + "".join(
        f'field.name = "{f.name}"; field.offset = {f.offset}; cloud.fields.push_back(field);'
        for f in cloud.fields
    )
    (tmp_path / "main.cpp").write_text(MAIN % layout)
    prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(":")), sys.prefix]
    folders = [EXAMPLE, *(one for prefix in prefixes for one in Path(prefix).glob("include/*/"))]
    build = ["g++", "-std=c++17", "-D_GLIBCXX_ASSERTIONS", *(f"-idirafter{one}" for one in folders)]
    subprocess.run([*build, "main.cpp"], cwd=tmp_path, check=True)

    assert subprocess.check_output(tmp_path / "a.out", input=b"") == b""
    lines = subprocess.check_output(tmp_path / "a.out", input=bytes(cloud.data)).splitlines()
    points = np.loadtxt(lines).reshape(2, 25, 13, 7).swapaxes(0, 1)
    assert np.allclose(points[..., 3:6], result.positions, atol=1e-5)
    assert np.allclose(points[..., 6], result.radii, atol=1e-5)
    assert points[-1, :, 12, :3].tolist() == [[1, 12, 1], [2, 12, 1]]
