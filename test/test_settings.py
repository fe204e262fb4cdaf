from pathlib import Path

import pytest

from pose_forecast_node.cli.params_file import read_settings
from pose_forecast_node.errors import InputError
from pose_forecast_node.settings import Settings, describe_settings, parse_settings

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
