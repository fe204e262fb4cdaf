"""Runs the commands of docs/tutorial.md, as that page has them."""

import re

import pytest
from geometry_msgs.msg import Twist
from sensor_msgs.msg import Image, PointCloud2

from pose_forecast_node.ros.environment import stay_on_loopback
from support.rgbd import LENS, draw, write_pose_model
from support.ros2_launch import ROOT
from support.shell import Shell
from support.software_device import SoftwareCamera

BLOCKS = re.findall(r"```bash\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
DEMO, BAG, PLAY, CAMERA, ROBOT = (block.splitlines() for block in BLOCKS)


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """In a folder that has the tutorial's bag."""
    stay_on_loopback()
    shell = Shell(tmp_path_factory.mktemp("tutorial"))
    assert shell.run(BAG[1]) == (0, "")
    return shell


@pytest.fixture
def typed(shell, command, monkeypatch):
    """The output of a `pose-forecast` command. It runs in this process, which is quicker."""
    monkeypatch.chdir(shell.folder)

    def run(line):
        program, *arguments = line.split()
        status, output, errors = command(*arguments)
        assert (program, status) == ("pose-forecast", 0), errors
        return output

    return run


def heard(peer, kind, topic):
    messages = []
    peer.node.create_subscription(kind, topic, messages.append, 10)
    return messages


def test_make_demo_is_the_command_that_the_nodes_tests_run():
    assert DEMO == ["make demo"]
    assert (
        "\ndemo: .venv/demo.ready\n\t$(BIN)/pose-forecast demo\n" in (ROOT / "Makefile").read_text()
    )


def test_the_bag_is_checked_and_scored(shell, typed):
    _, _, doctor, evaluate = BAG
    assert "Nothing to change." in typed(doctor)
    assert re.search("MPJPE.*Within radius", typed(evaluate), re.S)
    assert (shell.folder / "demo_output/walk.html").is_file()


def test_the_bag_is_played_to_a_subscriber(shell, peer):
    subscribe, launch = PLAY
    with shell.running(subscribe) as shown, shell.running(launch) as peer.process:
        peer.until(lambda: re.search(r"person 1: \(.*\) within", shown.log.read_text()))
    assert peer.process.returncode == 0


def test_a_camera_gives_forecasts_and_an_overlay(shell, typed, peer):
    """A recording stands in for the camera, and a small model for the ones that are fetched."""
    prepare, launch = CAMERA
    SoftwareCamera(LENS).record(str(shell.folder / "a.db3"), [draw()] * 75)
    write_pose_model(shell.folder / "m.onnx")
    (shell.folder / "a.yaml").write_text("/**: {ros__parameters: {pose_model: m.onnx}}")
    assert "pose_forecast_camera is ready" in typed(f"{prepare} --params-file a.yaml")
    forecasts = heard(peer, PointCloud2, "/pose_forecast/forecast")
    pictures = heard(peer, Image, "/pose_forecast_camera/overlay")
    with shell.running(f"{launch} params_file:=a.yaml recording:=a.db3") as peer.process:
        peer.until(lambda: pictures and any(cloud.height == 1 for cloud in forecasts))


def test_the_robot_runs_and_stops_for_someone(shell, peer):
    """`ros2 topic` is not among the ROS wheels, so the test publishes and listens in its place."""
    slow, publish, echo, launch = ROBOT
    wanted, command = peer.node.create_publisher(Twist, publish.split()[5], 1), Twist()
    command.linear.x = 0.5
    peer.node.create_timer(0.05, lambda: wanted.publish(command))
    moved, forecasts = (
        heard(peer, Twist, echo.split()[3]),
        heard(peer, PointCloud2, "/pose_forecast/forecast"),
    )
    with shell.running(slow) as peer.process:
        assert peer.until(lambda: moved)[0].linear.x == 0
        with shell.running(launch) as peer.process:
            peer.until(lambda: moved[-1].linear.x == 0.5)

            def stands_for_a_second_of_forecasts():
                if moved[-1].linear.x:
                    forecasts.clear()
                return len(forecasts) > 25

            peer.until(stands_for_a_second_of_forecasts)
