from pathlib import Path

import pytest

from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.cli.params_file import read_settings
from pose_forecast_node.errors import InputError
from pose_forecast_node.robot.gate_settings import GateSettings
from pose_forecast_node.settings import Settings, describe_settings, parse_settings, refuse_misspelt

ROOT = Path(__file__).parents[1]


def test_the_config_file_and_the_manual_list_every_parameter():
    file = ROOT / "config" / "forecast.yaml"
    assert read_settings(file) == Settings()
    for name in describe_settings(Settings):
        assert f"\n    {name}: " in file.read_text()
        assert f"`{name}`" in (ROOT / "docs" / "node.md").read_text()


@pytest.mark.parametrize("tracker", ["zed", "kinect", "yolo", "hri"])
def test_each_tracker_has_a_config(tracker):
    assert read_settings(ROOT / "config" / f"{tracker}.yaml").input_topic.startswith("/")


def test_values_as_people_type_them():
    typed = {"max_hidden": 1, "backend": "CPU", "learn": "False", "use_sim_time": True}
    assert parse_settings(typed, Settings()) == Settings(max_hidden=1.0, backend="cpu", learn=False)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"coverage": 99}, r"coverage.*0\.999"),
        ({"backend": "gpu"}, "backend.*auto, tensorrt or cpu"),
        ({"max_hidden": float("nan")}, "max_hidden"),
        ({"learn": "perhaps"}, "learn"),
        ({"fixed_fram": "odom"}, "Did you mean 'fixed_frame'"),
    ],
)
def test_a_bad_value_is_named(values, message):
    with pytest.raises(InputError, match=message):
        parse_settings(values, Settings())


def test_only_this_nodes_section_is_read(tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("detector:\n  ros__parameters: {model: theirs.pt}\n")
    with pytest.raises(InputError, match="no parameters for this node"):
        read_settings(file)
    file.write_text(file.read_text() + "arm:\n  pose_forecast:\n    ros__parameters: {up: z}\n")
    assert read_settings(file) == Settings(up="z")


@pytest.mark.parametrize(
    "name",
    [
        "base_frame_id",
        "serial_no",
        "mode",
        "task",
        "footprint_topic",
        "input_topics",
        "ir_camera_info_topic",
    ],
)
def test_another_nodes_parameter_in_a_shared_file_is_accepted(name, caplog):
    for base in (Settings(), CameraSettings(), GateSettings()):
        assert parse_settings({name: "x"}, base) == base
    assert f"'{name}' is taken to be another node's" in caplog.text


@pytest.mark.parametrize("name", ["protective_distanse", "stoping_time", "Robot", "horzion"])
def test_a_slip_of_the_keys_is_still_refused(name):
    with pytest.raises(InputError, match="Did you mean"):
        parse_settings({name: 1}, Settings())


def test_our_nodes_share_a_file_without_a_word(caplog):
    kinds = (Settings, CameraSettings, GateSettings)
    for kind in kinds:
        refuse_misspelt([name for other in kinds for name in other.__struct_fields__], kind)
    assert not caplog.text


CELLS = """
/**: {ros__parameters: {up: z, horizon: 0.7}}
/cell1/pose_forecast: {ros__parameters: {robot: "tool0:0.1"}}
cell2: {"**": {ros__parameters: {horizon: 0.9}}}
/lidar/**: {ros__parameters: {rate: 5}}
"""


def test_of_several_namespaces_one_must_be_chosen(tmp_path, command):
    (file := tmp_path / "cells.yaml").write_text(CELLS)
    status, _, errors = command("doctor", "a.npz", "--params-file", file)
    assert status == 1
    assert "namespaces /cell1 and /cell2. Choose one with --namespace" in errors
    assert read_settings(file, "cell1") == Settings(up="z", horizon=0.7, robot="tool0:0.1")
    assert read_settings(file, "/cell2/") == Settings(up="z", horizon=0.9)
