"""Our set-up only adds to a user's Nav2 parameters."""

from argparse import ArgumentParser
from pathlib import Path

import pytest

from pose_forecast_node._util.yaml_file import read_yaml
from pose_forecast_node.cli import nav2
from pose_forecast_node.errors import InputError
from pose_forecast_node.robot.gate_settings import GateSettings

HUMBLE = """
local_costmap:
  local_costmap:
    ros__parameters:
      robot_base_frame: base_footprint  # ours
      robot_radius: 0.25
      plugins: ["lidar", "cushion"]
      lidar: {plugin: "nav2_costmap_2d::VoxelLayer", enabled: True}
      cushion: {plugin: "nav2_costmap_2d::InflationLayer"}
"""
JAZZY = f"""{HUMBLE}
collision_monitor:
  ros__parameters:
    cmd_vel_in_topic: smoothed
    enable_stamped_cmd_vel: true
    polygons: [Approach]
    Approach: {{action_type: approach}}
    observation_sources: [scan]
    scan: {{type: scan}}
"""
COSTMAP = "/local_costmap/local_costmap/ros__parameters/"
MONITOR = "/collision_monitor/ros__parameters/"


def flat(tree, path=""):
    if not isinstance(tree, dict):
        return {path: tree}
    return {k: v for key, value in tree.items() for k, v in flat(value, f"{path}/{key}").items()}


@pytest.fixture
def add(tmp_path):
    def add(text, *options):
        """What it writes, and those of the user's values that it has changed."""
        own, new = tmp_path / "own.yaml", tmp_path / "new.yaml"
        own.write_text(text)
        nav2.add_arguments(parser := ArgumentParser())
        nav2.run(parser.parse_args([str(own), str(new), *options]))
        before, after = flat(read_yaml(own)), flat(read_yaml(new))
        return read_yaml(new), {key: after[key] for key in before if after[key] != before[key]}

    return add


def test_the_gate_goes_before_the_monitor_and_the_lidar_stays(add, tmp_path):
    params, changed = add(JAZZY, "--namespace", "/robot1")
    assert changed == {
        f"{COSTMAP}plugins": ["lidar", "people_layer", "cushion"],
        f"{MONITOR}cmd_vel_in_topic": "cmd_vel_gated",
    }
    assert GateSettings(**params["pose_forecast_gate"]["ros__parameters"]) == GateSettings(
        cmd_vel_in_topic="smoothed",
        enable_stamped_cmd_vel=True,
        base_frame="base_footprint",
        robot_radius=0.25,
    )
    assert flat(params)[f"{COSTMAP}people_layer/people/topic"] == "/robot1/pose_forecast/obstacles"
    assert "# ours" in (written := (tmp_path / "new.yaml").read_text())
    assert "&id" not in written  # ROS reads no YAML aliases
    with pytest.raises(InputError, match="already exists"):
        add(JAZZY)


def test_with_no_monitor_the_gate_goes_before_the_base(add, capsys):
    params, changed = add(f'{HUMBLE}      footprint: "[[0.4, 0.3], [0.4, -0.3], [-0.2, 0]]"')
    gate = params["pose_forecast_gate"]["ros__parameters"]
    assert (gate["cmd_vel_in_topic"], gate["robot_radius"]) == ("cmd_vel", 0.5)
    assert list(changed) == [f"{COSTMAP}plugins"]
    assert "must now listen to cmd_vel_gated" in capsys.readouterr().out


def test_a_zone_keeps_the_users_polygons_to_their_own_sources(add):
    params, changed = add(JAZZY.replace("base_footprint", "base_link"), "--zone")
    assert changed == {
        f"{COSTMAP}plugins": ["lidar", "people_layer", "cushion"],
        f"{MONITOR}polygons": ["Approach", "PeopleStop"],
        f"{MONITOR}observation_sources": ["scan", "people"],
    }
    assert flat(params)[f"{MONITOR}Approach/sources_names"] == ["scan"]
    sections = flat(read_yaml(Path(__file__).parents[2] / "config/nav2.yaml"))
    assert all(flat(params)[key] == value for key, value in sections.items())
    assert not sections.keys() & changed.keys()  # merged by hand, it replaces no list


@pytest.mark.parametrize(
    ("text", "options", "saying"),
    [
        ("", (), "no local_costmap"),
        ("a: [", (), "not valid YAML"),
        (HUMBLE, ("--zone",), "no collision_monitor"),
        (HUMBLE.replace('"lidar", ', '"people_layer", '), (), "added already"),
        (f"{HUMBLE}      footprint: round", (), "not numbers"),
        (JAZZY.replace("cmd_vel_in_topic", "other"), (), "Set the collision_monitor's"),
        (f"{HUMBLE}/b/local_costmap: {{ros__parameters: {{}}}}", (), "one robot's"),
    ],
)
def test_a_file_that_will_not_do_is_refused(add, tmp_path, text, options, saying):
    with pytest.raises(InputError, match=saying):
        add(text, *options)
    assert not (tmp_path / "new.yaml").exists()
