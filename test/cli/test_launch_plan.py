"""What the launch file starts, and what `prepare` builds for it."""

import ast
import json
from pathlib import Path

import pytest

from pose_forecast_node.camera.networks import load_detector
from pose_forecast_node.cli.launch_plan import Arguments, make_plan
from pose_forecast_node.errors import InputError
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.gpu import start_tensorrt
from support.rgbd import write_pose_model

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "config"
ZED = "/zed/zed_node/body_trk/skeletons"


def planned(below="/", **texts):
    """The plan, and all that each node is given, by name."""
    plan = make_plan(Arguments.parse({k: str(v) for k, v in texts.items()}), below)
    return plan, {node.name: node.values(plan.namespace) for node in plan.nodes}


@pytest.fixture
def params(tmp_path):
    def write(pattern="/**", **values):
        (tmp_path / "p.yaml").write_text(json.dumps({pattern: {"ros__parameters": values}}))
        return tmp_path / "p.yaml"

    return write


def test_the_launch_file_and_the_manual_have_every_argument():
    body = ast.parse((ROOT / "launch/forecast.launch.py").read_text()).body
    (declared,) = (s.value for s in body if isinstance(getattr(s, "value", None), ast.Dict))
    assert tuple(ast.literal_eval(declared)) == Arguments.__struct_fields__
    for name in Arguments.__struct_fields__:
        assert f"`{name}`" in (ROOT / "docs/node.md").read_text()


def test_a_copy_of_the_defaults_does_not_undo_the_source():
    _, nodes = planned(source="zed", params_file=CONFIG / "forecast.yaml")
    assert list(nodes) == ["pose_forecast"]
    assert nodes["pose_forecast"]["input_topic"] == ZED
    _, nodes = planned(source="realsense_ros", params_file=CONFIG / "realsense.yaml")
    assert nodes["pose_forecast_camera"]["color_topic"] == "/camera/camera/color/image_raw"


def test_a_changed_value_overrides_the_source_and_an_argument_overrides_both(params):
    given = {"source": "zed", "params_file": params(input_topic="/mine", backend="tensorrt")}
    assert planned(**given)[1]["pose_forecast"]["input_topic"] == "/mine"
    _, nodes = planned(**given, topic="skeletons", backend="cpu", autostart="False")
    assert nodes["pose_forecast"] == {
        "input_topic": "skeletons",
        "backend": "cpu",
        "autostart": False,
    }


def test_each_camera_gets_a_node_and_a_topic():
    plan, nodes = planned(source="realsense", serial="0123, 9", use_sim_time="true")
    assert nodes["pose_forecast"]["input_topic"] == "camera1/skeletons,camera2/skeletons"
    first = {"serial": "0123", "camera_name": "camera1", "use_sim_time": True}
    assert nodes["pose_forecast_camera_camera1"] == first
    assert plan.nodes[2].remappings == {"skeletons": "camera2/skeletons"}


def test_a_bag_is_played_from_the_files_topics_into_the_pushed_namespace(params):
    file = params("/fleet/a/pose_forecast", input_topic=["/l", "/r"], layout="coco_17")
    plan, nodes = planned("/fleet", bag="b", namespace="a", params_file=file, source="realsense")
    assert nodes == {"pose_forecast": {"input_topic": "skeletons,skeletons_2", "layout": "model"}}
    assert plan.play == [
        "--to=/fleet/a/skeletons,/fleet/a/skeletons_2",
        "--topic=/l,/r",
        f"--params-file={file}",
        "--namespace=/fleet/a",
        "--",
        "b",
    ]
    plan, _ = planned(bag="b", source="zed", params_file=params("lidar", rate=5))
    assert plan.play == ["--to=/skeletons", f"--topic={ZED}", "--", "b"]


def test_a_file_for_another_namespace_is_refused(params):
    with pytest.raises(InputError, match="no parameters for /cell1/pose_forecast, only for"):
        planned(namespace="cell1", params_file=params("pose_forecast", robot="urdf"))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"source": "nav2"}, "no source 'nav2'. Choose .*zed"),
        ({"overlay": "yes"}, "overlay must be true or false"),
        ({"params_file": "absent.yaml"}, "Cannot read absent.yaml"),
        ({"sorce": "zed"}, "no argument 'sorce'"),
    ],
)
def test_a_bad_argument_is_named(texts, message):
    with pytest.raises(InputError, match=message):
        planned(**texts)


def test_after_prepare_the_nodes_build_nothing(command, gpu, params, tmp_path, monkeypatch):
    (_, trt), model = gpu, str(write_pose_model(tmp_path / "m.onnx"))

    def start(file, ports):  # the stand-in runs one model at a time
        trt._cpu = CpuBackend(file)
        return start_tensorrt(file, ports)

    monkeypatch.setattr("pose_forecast_node.runtime.runner.start_tensorrt", start)
    status, output, _ = command("prepare", "--params-file", params(pose_model=model, fps=15))
    assert (status, output.count("is ready, on the backend tensorrt")) == (0, 2)
    assert trt.builds == 2
    assert Pipeline().forecaster.backend == load_detector(model, "auto").backend == "tensorrt"
    assert trt.builds == 2


def test_prepare_finds_what_would_stop_the_node(command, params):
    status, _, errors = command("prepare", "--params-file", params(tasks="absent", backend="cpu"))
    assert status == 1
    assert "Bad parameter tasks" in errors


def test_each_namespace_has_its_presence_file_and_a_bag_has_none(params):
    def file(**texts):
        return planned(**texts)[1]["pose_forecast"].get("presence_file")

    assert file() is file(bag="b", presence_folder="/run/p") is None
    assert file(presence_folder="/run/p") == "/run/p/pose_forecast.json"
    assert file(presence_folder="/run/p", namespace="a/b") == "/run/p/a.b.pose_forecast.json"
    assert file(presence_folder="/run/p", params_file=CONFIG / "forecast.yaml")
    assert file(presence_folder="/run/p", params_file=params(presence_file="own")) == "own"
    assert file(bag="b", params_file=params(presence_file="own")) == ""
