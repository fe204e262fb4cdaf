"""The launch files and the systemd unit's command, with real processes."""

import re

import pytest
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from pose_forecast_node.cli.params_file import ParamsFile
from pose_forecast_node.ros.environment import ros_context
from support.ros2_launch import ROOT
from support.shell import Shell

LAUNCH = "ros2 launch pose_forecast_node"


@pytest.fixture
def shell(loopback, tmp_path):
    return Shell(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model:=absent.onnx", "Cannot read the model"),
        ("bag:=absent", "absent"),
        ("source:=zedd", "no source 'zedd'"),
    ],
)
def test_a_failure_ends_the_launch_with_a_status(shell, arguments, message):
    status, output = shell.run(f"{LAUNCH} forecast.launch.py backend:=cpu {arguments}")
    assert status == 1
    assert message in output


def test_the_unit_starts_the_node_and_the_gate_from_a_copy_of_the_config(shell, peer):
    unit = (ROOT / "config/pose-forecast@.service").read_text()
    shell.env |= dict(
        word.split("=")
        for line in re.findall("^Environment=(.*)", unit, re.M)
        for word in line.split()
    )
    for file in (f"{shell.env['VENV']}/bin/activate", shell.env["SETUP"]):
        (shell.folder / file).parent.mkdir(parents=True)
        (shell.folder / file).touch()
    gate = "pose_forecast_gate: {ros__parameters: {base_frame: base_footprint}}"
    (shell.folder / "nav2.yaml").write_text(gate)
    (shell.folder / "copy.yaml").write_text((ROOT / "config/forecast.yaml").read_text())
    shell.env["LAUNCH_FILE"] = "nav2.launch.py"
    shell.env["ARGUMENTS"] = (
        f"source:=zed params_file:=copy.yaml nav2_params:=nav2.yaml namespace:={peer.namespace}"
    )
    assert re.search("^RuntimeDirectory=.+\nRuntimeDirectoryPreserve=restart$", unit, re.M)
    shell.env["RUNTIME_DIRECTORY"] = str(runtime := shell.folder / "run")
    command = re.search("^ExecStart=(.*)", unit, re.M)[1].replace("$$", "$")
    with shell.running(command) as peer.process:
        peer.status("Nothing publishes /zed/zed_node/body_trk/skeletons")
        peer.status("The robot is stopped")
        (frame,) = peer.call(GetParameters, "get_parameters", names=["base_frame"]).values
        assert frame.string_value == "base_footprint"
    assert peer.process.returncode == 0
    assert [file.name for file in runtime.iterdir()] == [f"{peer.namespace[1:]}.pose_forecast.json"]


def test_respawn_keeps_who_is_present_for_the_life_of_the_launch(shell, peer):
    (temporary := shell.folder / "tmp").mkdir()
    shell.env["TMPDIR"] = str(temporary)
    arguments = f"backend:=cpu respawn:=true namespace:={peer.namespace}"
    with shell.running(f"{LAUNCH} forecast.launch.py {arguments}") as peer.process:
        (file,) = peer.until(lambda: list(temporary.glob("pose-forecast-*/*.json")))
    assert not file.parent.exists()


SECTIONS = """
/**: {ros__parameters: {up: z, horizon: 0.7}}
/cell1/pose_forecast: {ros__parameters: {robot: "tool0:0.1"}}
cell2: {"**": {ros__parameters: {horizon: 0.9}}}
/*/pose_forecast: {ros__parameters: {coverage: 0.9, nested: {horizon: 0.1}}}
pose_forecast: {ros__parameters: {learn: false, up: z, up: auto}}
/**: {ros__parameters: {horizon: 0.8}}
"""


def test_a_parameter_file_is_read_as_ros_reads_it(tmp_path):
    (file := tmp_path / "cells.yaml").write_text(SECTIONS)
    with ros_context(["--ros-args", "--params-file", str(file)]) as context:
        for namespace in ("/", "/cell1", "/cell2", "/cell2/arm"):
            node = Node("pose_forecast", namespace=namespace, context=context)
            theirs = {name: given.value for name, given in node._parameter_overrides.items()}
            node.destroy_node()
            assert ParamsFile(file).values(namespace) == theirs
