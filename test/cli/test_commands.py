import json
import subprocess
import sys

import numpy as np
import pytest

from pose_forecast_node.simulation.people import two_people_meeting
from support import messages as m
from support.streams import gliding

HORIZONS = ["200", "400", "600", "1000"]


@pytest.fixture
def clips(tmp_path):
    np.savez(tmp_path / "glide.npz", a=gliding(2), b=gliding(1.6), short=gliding(1))
    return tmp_path / "glide.npz"


def test_evaluate_follows_the_protocol(command, clips):
    status, output, _ = command("evaluate", clips, clips, "--json")
    scores = json.loads(output)
    assert (status, scores["forecasts"]) == (0, 2 * (4 + 2))
    assert all(list(scores[key]) == HORIZONS for key in ("mpjpe_mm", "ame_mm", "coverage"))
    still, constant, _ = scores["baselines"].values()
    assert list(still["mpjpe_mm"].values()) == [200, 400, 600, 1000]
    assert {*still["ame_mm"].values(), *constant["mpjpe_mm"].values()} == {0}
    assert "constant velocity" in command("evaluate", clips)[1]


def test_a_bag_scores_as_its_clip_streamed(command, tmp_path):
    clip = two_people_meeting(3)
    np.savez(tmp_path / "clip.npz", clip)
    bag = m.write_bag(tmp_path / "bag", m.session("yolo", clip, 25), "sqlite3")
    streamed = json.loads(command("evaluate", tmp_path / "clip.npz", "--stream", "--json")[1])
    recorded = json.loads(command("evaluate", bag, "--json")[1])
    assert recorded["forecasts"] == streamed["forecasts"] == 70
    assert recorded["mpjpe_mm"] == pytest.approx(streamed["mpjpe_mm"], abs=0.1)


def test_replay_overwrites_nothing_and_leaves_nothing_when_it_fails(command, clips, tmp_path):
    assert "Wrote 115 forecasts" in command("replay", clips, tmp_path / "out")[1]
    assert "already exists" in command("replay", clips, tmp_path / "out")[2]
    assert command("replay", tmp_path / "absent", tmp_path / "other")[0] == 1
    assert {path.name for path in tmp_path.iterdir()} == {"glide.npz", "out"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "absent.onnx"], "Cannot read the model"),
        (["--coverage", "99"], "Bad parameter coverage"),
        (["--params-file", "absent.yaml"], "Check the path"),
    ],
)
def test_an_error_is_one_line(command, clips, options, message):
    status, output, errors = command("evaluate", clips, *options)
    assert (status, output, errors.count("\n")) == (1, "", 1)
    assert message in errors


def test_doctor_says_what_to_change(command, tmp_path):
    seen = 1000 * m.seen_from(m.OPTICAL_TURN, two_people_meeting(4, 5))
    seen[:, :, 11:] = np.nan
    frames = (
        ("/body", m.START + i * 2 * 10**8, m.zed(0, "optical", poses))
        for i, poses in enumerate(seen)
    )
    status, report, _ = command("doctor", m.write_bag(tmp_path / "bag", frames))
    assert status == 0
    for finding in (
        "zed_msgs/msg/ObjectsStamped",
        "5.0 Hz",
        "millimetres",
        "15.4%",
        "off level",
        "Stamps are zero",
        "left_ankle, right_ankle",
        "15 Hz or more",
    ):
        assert finding in report


def test_help_loads_no_large_library():
    script = "import sys, pose_forecast_node.cli.main; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
