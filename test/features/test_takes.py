import numpy as np
import pytest

from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.takes import performers
from pose_forecast_node.recordings.sequences import load_tasks
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import two_people_meeting
from support import messages as m
from support.mocap import arm_exercise
from support.streams import STANDING


def performance(side, frames=50, still=0):
    return np.pad(arm_exercise(side, frames), [(still, still), (0, 0), (0, 0), (0, 0)], "edge")


def with_bystander(clip):
    return np.concatenate([np.tile(STANDING + [0, 1.5, 0], (len(clip), 1, 1, 1)), clip], 1)


def test_cut_picks_the_performer_trims_and_never_overwrites(command, encoder, tmp_path):
    clip = with_bystander(performance("left", still=40))
    bag, task = m.write_bag(tmp_path / "bag", m.session("kinect", clip, 25)), tmp_path / "t/step.1"
    assert command("task", "cut", bag, task)[0] == 0
    first = (task / "take1.npz").read_bytes()
    assert "(2.00 to 3.00 s)" in command("task", "cut", bag, task, "--from", 1.99, "--to", 3.01)[1]
    assert "already exists" in command("task", "cut", bag, task / "take1.npz")[2]
    assert (task / "take1.npz").read_bytes() == first

    # A take opens whatever layout the live topic has.
    tasks = load_tasks(Settings(tasks=str(tmp_path / "t"), layout="coco_17"), encoder)
    trimmed, middle = tasks["step.1"]
    assert 50 <= len(trimmed) <= 70
    assert np.allclose(trimmed.poses[[0, -1]], encoder.normalize(clip[[0, -1], 1]), atol=0.01)
    assert np.allclose(middle.poses, encoder.normalize(clip[50:76, 1]), atol=0.01)


@pytest.mark.parametrize(
    ("spec", "task", "options", "message"),
    [
        ("in.npz@0", "task", [], "does not move"),
        ("in.npz@2", "task", [], "matches nobody"),
        ("in.npz", "task", ["--from", 9], "(0.00 to 1.96 s)"),
        ("in.npz", "task", ["--from", 1, "--to", "nan"], "Nobody is in view"),
        ("in.npz", "task", ["--from", 1, "--to", 1.5], "must last 0.6 s"),
        ("in.npz", "bag", [], "not a folder of takes"),
    ],
)
def test_cut_says_why_there_is_no_take(command, tmp_path, spec, task, options, message):
    np.savez(tmp_path / "in.npz", with_bystander(performance("left")))
    (tmp_path / "bag").mkdir()
    (tmp_path / "bag/metadata.yaml").touch()
    status, _, error = command("task", "cut", tmp_path / spec, tmp_path / task, *options)
    assert (status, message in error) == (1, True), error
    assert not list(tmp_path.glob("*/*.npz"))


def test_someone_who_walks_past_is_not_the_performer(encoder):
    walker, worker = two_people_meeting(4)[50:, 0], performance("left", 100, 50)[:, 0]
    people = [PoseSequence.of("", np.arange(len(p)) / 25, p, encoder) for p in (walker, worker)]
    assert [len(person) for person in performers(people)] == [200]


def test_align_pairs_the_two_who_do_the_same(command, tmp_path):
    left, right = arm_exercise("left", 20), arm_exercise("right", 24)[:20] + [0, 2, 0]
    np.savez(tmp_path / "a.npz", right)
    np.savez(tmp_path / "b.npz", np.concatenate([left, right], 1))
    output = command("align", tmp_path / "a.npz", tmp_path / "b.npz", "--out", tmp_path / "o")[1]
    assert "b.npz:arr_0@1." in output


def test_check_finds_the_take_that_does_not_belong(command, tmp_path):
    def add(name, clip):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        np.savez(tmp_path / name, clip)

    def line(name):
        return next(row for row in output.splitlines() if row.startswith(str(tmp_path / name)))

    add("left/a.npz", performance("left"))
    assert "nothing to check it against" in command("task", "check", tmp_path)[2]
    add("left/b.npz", performance("left", 60))
    add("right/a.npz", performance("right"))
    status, output, _ = command("task", "check", tmp_path)
    assert status == 0
    assert output.splitlines()[1].split()[:2] == ["100%", "0%"]
    assert "only take of right" in line("right/a.npz")

    add("right/b.npz", performance("right", 60))
    add("right/misfiled.npz", performance("left", 40))
    add("right/both.npz", np.maximum(performance("left"), performance("right"))[::-1])
    status, output, _ = command("task", "check", tmp_path)
    assert status == 1
    assert "is taken for left" in line("right/misfiled.npz")
    assert "record it again" in line("right/both.npz").lower()
