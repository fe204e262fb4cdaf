import dataclasses
import signal
import subprocess
import sys

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from PIL import Image
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rosbags.highlevel import AnyReader
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from pose_forecast_node.learning.learning_file import load_learning
from pose_forecast_node.outputs import forecast_cloud
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from support import messages as m
from support.ros import NODE
from support.streams import run, stamp

CLIP = two_people_meeting(4)
OK, WARN, ERROR = range(3)


def frame(index):
    return m.cloud(stamp(index), "world", CLIP[index % len(CLIP)])


def test_playing_a_recording_gives_what_replay_gives(peer, command, tmp_path):
    np.savez(tmp_path / "clips.npz", pair=CLIP[:45], single=CLIP[45:65, :1])
    assert command("replay", tmp_path / "clips.npz", tmp_path / "bag")[0] == 0
    with AnyReader([tmp_path / "bag"]) as bag:
        replayed = [
            forecast_cloud.decode(bag.deserialize(d, c.msgtype))
            for c, _, d in bag.messages(bag.topics["/pose_forecast/forecast"].connections)
        ]
    peer.start()
    recorded = []
    peer.node.create_subscription(PointCloud2, "played", recorded.append, 1000)
    play = ["play", tmp_path / "clips.npz", "--to", f"{peer.namespace}/played", "--rate", "4"]
    with subprocess.Popen([sys.executable, "-m", "pose_forecast_node", *play]) as player:
        peer.until(lambda: player.poll() is not None)
    assert player.returncode == 0
    peer.until(lambda: len(recorded) == len(replayed))
    publisher = peer.publisher(PointCloud2)
    for cloud in recorded:  # one at a time, so that a busy machine skips none
        peer.ask(publisher, cloud)
    for live, offline in zip(peer.forecasts, replayed, strict=True):
        assert live.stamp_ns - peer.forecasts[0].stamp_ns == offline.stamp_ns - replayed[0].stamp_ns
        assert np.abs(live.positions - offline.positions).max() < 1e-5
        assert np.abs(live.radii - offline.radii).max() < 1e-5


def test_best_effort_input_markers_and_diagnostics(peer, forecaster):
    peer.start()
    assert peer.status(f"Nothing publishes {peer.namespace}/skeletons")[0] == ERROR
    drawn = []
    peer.node.create_subscription(MarkerArray, "pose_forecast/markers", drawn.append, 10)
    publisher = peer.publisher(PointCloud2, qos=qos_profile_sensor_data)
    for index, expected in enumerate(run(forecaster, CLIP[:12])):
        forecast = peer.ask(publisher, frame(index))
        assert (forecast.stamp_ns, forecast.frame_id) == (stamp(index), "world")
        assert np.allclose(forecast.positions, expected.positions, atol=1e-3)

    (markers,) = peer.until(
        lambda: [a.markers for a in drawn if a.markers[0].header.stamp.nanosec == 44 * 10**7]
    )
    ahead = next(marker for marker in markers if marker.ns == "in_1_s")
    assert np.allclose(
        [(p.x, p.y, p.z) for p in ahead.points],
        forecast.positions[-1, 0, BODY_13.edges.ravel()],
        atol=1e-5,
    )

    level, values = peer.status("No input is arriving")
    assert (level, values["forecasts"], values["backend"], values["people"]) == (
        ERROR,
        "12",
        "cpu",
        "unknown",
    )
    assert len(peer.forecasts) == 12  # silence, not an empty forecast
    lost = peer.ask(publisher, m.cloud(stamp(36), "world", CLIP[0, :0]))
    assert lost.unseen_for.min() > 0.5
    assert peer.call(Trigger, "forget_lost").success
    nobody = peer.ask(publisher, m.cloud(stamp(37), "world", CLIP[0, :0]))
    assert nobody.positions.size == 0


def test_no_message_stops_the_node(peer):
    peer.start(input_timeout=60)
    publisher, good = peer.publisher(PointCloud2), frame(0)
    bad = [
        dataclasses.replace(good, fields=[]),
        dataclasses.replace(good, data=good.data[:7]),
        dataclasses.replace(good, width=2**32 - 1),
        dataclasses.replace(good, point_step=0),
        m.cloud(stamp(0), "world", np.ones((2, 17, 3))),
        m.cloud(-5, "world", CLIP[0]),
        m.cloud(stamp(9999), "world", CLIP[0] * np.nan),
    ]
    payloads = [
        *map(m.serialize, bad),
        m.serialize(good)[:30],
        m.serialize(good).replace(b"world", b"\xff\xfe\xfd\xfc\xfb"),
    ]
    for count, payload in enumerate(payloads[:-1], 1):
        publisher.publish(payload)
        peer.until(lambda count=count: peer.status()[1]["dropped"] == str(count))
    assert not peer.forecasts
    publisher.publish(payloads[-1])
    peer.status(), peer.status()
    assert peer.ask(publisher, frame(1)).stamp_ns == stamp(1)


def test_the_lifecycle_and_parameters(peer):
    def change(*labels):
        return [
            peer.call(ChangeState, "change_state", transition=Transition(label=label)).success
            for label in labels
        ]

    def set_parameter(name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return peer.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    peer.start(autostart="false")
    assert peer.status("Not active")[0] == WARN
    (described,) = peer.call(
        DescribeParameters, "describe_parameters", names=["coverage"]
    ).descriptors
    assert "radius" in described.description
    assert "0.999" in set_parameter("coverage", 2.0).reason
    assert set_parameter("model", "/no/such.onnx").successful
    assert change("configure") == [False]
    assert peer.status("/no/such.onnx")[0] == ERROR
    assert set_parameter("model", "").successful
    assert set_parameter("max_hidden", 1).successful
    for index in range(2):
        assert change("configure", "activate") == [True, True]
        assert "clean up" in set_parameter("max_hidden", 2).reason
        assert set_parameter("coverage", 0.9).successful
        assert "0.999" in set_parameter("coverage", 2.0).reason
        publisher = peer.publisher(PointCloud2)
        peer.ask(publisher, frame(index))
        assert change("deactivate") == [True]
        publisher.publish(m.serialize(frame(5)))
        peer.status("Not active")
        assert change("cleanup") == [True]
        assert len(peer.forecasts) == index + 1


def test_simulated_time_stands_in_for_a_zero_stamp(peer):
    peer.start(use_sim_time="true")
    publisher, clock = peer.publisher(PointCloud2), Clock()
    clock.clock.sec = 42
    peer.publisher(Clock, "/clock").publish(clock)
    peer.status(), peer.status()  # diagnostics also go on while that clock stands still
    assert peer.ask(publisher, m.cloud(0, "world", CLIP[0])).stamp_ns == 42 * 10**9


def test_a_topic_of_the_wrong_type_is_diagnosed(peer):
    peer.node.create_publisher(String, "skeletons", 1)
    peer.start()
    assert peer.status("carries std_msgs/msg/String")[0] == ERROR


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly_and_what_it_learned_is_saved(
    peer, forecaster, tmp_path, number, capfd
):
    file = tmp_path / "site.npz"
    peer.start(learning_file=file)
    publisher = peer.publisher(PointCloud2)
    for index in range(50):
        peer.ask(publisher, frame(index))
    assert peer.call(Trigger, "save_learning").success
    assert load_learning(file, forecaster).samples > 0
    assert peer.call(Trigger, "reset_learning").success
    assert load_learning(file, forecaster).samples == 0
    for index in range(50, 90):
        peer.ask(publisher, frame(index))
    peer.process.send_signal(number)
    assert peer.process.wait(20) == 0
    assert load_learning(file, forecaster).samples > 0
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("coverage:=7", "Bad parameter coverage: 7"),
        ("modle:=x", "Did you mean 'model'"),
        ("model:=/no/such.onnx", "Cannot read the model"),
        ("layout:=coco", "no layout 'coco'"),
        ("input_topic:=a b", "input_topic"),
    ],
)
def test_a_bad_parameter_is_one_message(parameter, message):
    node = subprocess.run(
        [*NODE, "-p", "backend:=cpu", "-p", parameter], capture_output=True, text=True, timeout=60
    )
    assert node.returncode == 1
    assert node.stderr.count(message) == 1
    assert "Traceback" not in node.stderr


def test_the_demo_leaves_an_animation(tmp_path):
    demo = [
        sys.executable,
        "-m",
        "pose_forecast_node",
        "demo",
        "--seconds",
        "3",
        "--out",
        tmp_path / "a.gif",
    ]
    output = subprocess.check_output(demo, text=True, timeout=120)
    assert "synthetic" in output
    assert "error at 1 s" in output
    with Image.open(tmp_path / "a.gif") as animation:
        assert animation.n_frames > 15


def test_view_serves_on_loopback_and_subscribes(peer):
    peer.start()
    topic = f"{peer.namespace}/pose_forecast/forecast"
    command = [
        sys.executable,
        "-m",
        "pose_forecast_node",
        "view",
        "--topic",
        topic,
        "--port",
        "18431",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as view:
        try:
            assert view.stdout.readline().startswith("Open http://127.0.0.1:")
            peer.until(lambda: peer.node.count_subscribers(topic) == 2)
        finally:
            view.terminate()
    assert view.returncode == 0
