import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from rosbags.highlevel import AnyReader

from pose_forecast_node.features import warping
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.tasks import TaskMatcher
from pose_forecast_node.features.warping import cheapest_path, mean_path, partners, warp
from pose_forecast_node.outputs.features_cloud import FEATURES, TASKS
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.geometry import resample
from support import messages as m
from support.mocap import arm_exercise
from support.streams import STANDING


def test_the_papers_worked_example():
    source, target = np.array([0.0, 2, 3, 6, 8, 9]), np.array([1.0, 3, 4, 5, 7, 10, 11])
    expected = [[0, 0], [1, 1], [2, 1], [2, 2], [3, 3], [4, 4], [5, 5], [5, 6]]
    assert warp(source[:, None], target[:, None]).tolist() == expected


@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 99))
def test_the_path_is_as_cheap_as_the_textbooks(height, width, seed):
    costs = np.random.default_rng(seed).random((height, width))
    totals = np.full((height + 1, width + 1), np.inf)
    totals[0, 0] = 0
    for i, j in np.ndindex(height, width):
        totals[i + 1, j + 1] = costs[i, j] + min(totals[i, j], totals[i + 1, j], totals[i, j + 1])
    path = cheapest_path(costs.__getitem__, height, width)
    assert path[[0, -1]].tolist() == [[0, 0], [height - 1, width - 1]]
    assert {tuple(step) for step in np.diff(path, axis=0)} <= {(0, 1), (1, 0), (1, 1)}
    assert costs[tuple(path.T)].sum() == pytest.approx(totals[-1, -1])


@pytest.mark.parametrize(("height", "width"), [(701, 500), (90, 1500), (1500, 1)])
def test_long_recordings_are_warped_in_a_band_to_the_same_path(monkeypatch, height, width):
    knots = np.random.default_rng(0).normal(size=(20, 6))
    a = resample(np.linspace(0, 19, height), np.arange(20), knots)
    b = resample(19 * np.linspace(0, 1, width) ** 2, np.arange(20), knots)
    exact, cells, distances = warp(a, b), [], warping.distances
    monkeypatch.setattr(warping, "MAX_EXACT_CELLS", 1000)
    monkeypatch.setattr(warping, "BAND", 5)
    monkeypatch.setattr(
        warping, "distances", lambda x, y: cells.append(len(x) * len(y)) or distances(x, y)
    )
    assert warp(a, b).tolist() == exact.tolist()
    assert sum(cells) < height * width or width == 1


@given(st.integers(1, 30), st.integers(1, 30), st.floats(0.001, 50))
def test_the_mean_path_is_a_path(height, width, temperature):
    a, b = np.split(np.random.default_rng(height * width).random((height + width, 3)), [height])
    path = mean_path(a, b, warp(a, b), temperature)
    assert path[[0, -1]].tolist() == [[0, 0], [height - 1, width - 1]]
    assert {tuple(step) for step in np.diff(path, axis=0)} <= {(0, 1), (1, 0), (1, 1)}


def test_the_mean_path_runs_straight_through_noise(monkeypatch):
    monkeypatch.setattr(warping, "PIECE", 70)
    rng = np.random.default_rng(0)
    a, b = (np.linspace(0, 15, n)[:, None] + rng.normal(0, 0.3, (n, 2)) for n in (100, 199))
    cheapest = warp(a, b)
    hard, soft = (
        np.abs(partners(path) - 2 * np.arange(100)).mean()
        for path in (cheapest, mean_path(a, b, cheapest, 1))
    )
    assert soft < 0.6 * hard
    assert mean_path(a, b, cheapest, 1e-5).tolist() == cheapest.tolist()


def test_align_finds_the_same_moments_in_a_bag_and_a_slower_clip(command, tmp_path):
    bag = m.write_bag(tmp_path / "bag", m.session("kinect", arm_exercise("left", 60), 30))
    np.savez(
        tmp_path / "$low$.npz", other=arm_exercise("right", 30), slow=1.2 * arm_exercise("left", 75)
    )
    clip, out = tmp_path / "$low$.npz", tmp_path / "out"
    assert "npz:slow@0" in command("align", bag, clip, "--out", out)[2]
    assert command("align", bag, f"{clip}:slow@0", "--out", out)[0] == 0
    with (out / "correspondence.csv").open() as file:
        rows = [(float(r["seconds_a"]), float(r["seconds_b"])) for r in csv.DictReader(file)]
    assert max(abs(1.5 * a - b) for a, b in rows) < 0.13
    with Image.open(out / "side_by_side.gif") as animation:
        assert animation.n_frames > 30
    assert (out / "embedding_paths.png").exists()
    assert "already exists" in command("align", bag, bag, "--out", out)[2]


def test_search_finds_the_same_pose_on_another_body(command, tmp_path):
    np.savez(tmp_path / "query.npz", arm_exercise("left", 51))
    np.savez(
        tmp_path / "others.npz",
        right=arm_exercise("right", 101),
        left=0.8 * arm_exercise("left", 101),
    )
    search = [
        "search",
        tmp_path / "query.npz",
        tmp_path,
        "--out",
        tmp_path / "sheet.png",
        "--top",
        3,
    ]
    assert "runs from 0.00 to 2.00 s" in command(*search, "--at", 9)[2]
    lines = command(*search, "--at", 1.2)[1].splitlines()
    assert lines[0].split() == ["0", "mm", "2.40", "s", f"{tmp_path}/others.npz:left@0"]
    assert len(lines) == 4
    assert (tmp_path / "sheet.png").exists()


@pytest.fixture
def watch(encoder):
    def take(side):
        return [PoseSequence.of(side, np.arange(100) / 25, arm_exercise(side, 100)[:, 0], encoder)]

    matcher = TaskMatcher({"raise left": take("left"), "raise right": take("right")}, 0.08)

    def answers(poses, fps=25):
        embeddings = encoder.embed(poses)
        return [matcher.update(i / fps, np.array([7]), e)[0] for i, e in enumerate(embeddings)]

    return answers


@pytest.mark.parametrize(("seconds", "fps"), [(4, 25), (3, 60), (6, 10)])
def test_progress_and_time_left_at_any_pace_and_rate(watch, seconds, fps):
    answer = watch(arm_exercise("right", seconds * fps), fps)[int(0.7 * seconds * fps)]
    assert answer.task == 1
    assert answer.progress == pytest.approx(0.7, abs=0.05)
    assert answer.time_left == pytest.approx(0.3 * seconds, rel=0.25)


@pytest.mark.parametrize(
    "poses",
    [
        two_people_meeting(4)[:, :1],
        np.tile(STANDING, (100, 1, 1, 1)),
        np.tile(arm_exercise("left", 9)[4], (100, 1, 1, 1)),
        arm_exercise("left", 100)[::-1],
    ],
    ids=["walking", "standing", "frozen midway", "backwards"],
)
def test_anything_else_is_none_of_these(watch, poses):
    assert np.mean([answer.task == -1 for answer in watch(poses)[40:]]) > 0.9


def test_replay_writes_features_and_tasks(command, encoder, tmp_path):
    (tmp_path / "tasks/left").mkdir(parents=True)
    np.savez(tmp_path / "tasks/left/take1.npz", arm_exercise("left", 50))
    np.savez(tmp_path / "tasks/right.npz", arm_exercise("right", 50))
    clip = np.concatenate([arm_exercise("right", 50), arm_exercise("left", 50) + 2], 1)[:40]
    np.savez(tmp_path / "in.npz", clip)
    assert (
        command("replay", tmp_path / "in.npz", tmp_path / "out", "--tasks", tmp_path / "tasks")[0]
        == 0
    )
    with AnyReader([tmp_path / "out"]) as bag:
        last = {
            c.topic.rpartition("/")[2]: bag.deserialize(d, c.msgtype) for c, _, d in bag.messages()
        }
    assert last["task_names"].data == '["left", "right"]'
    assert last["tasks"].data.view(TASKS)["task"].tolist() == [1, 0]
    fields = {field.name: field.count for field in last["features"].fields}
    assert fields == {"x": 1, "y": 1, "z": 1, "person_id": 1, "pose": 39, "embedding": 64}
    points = last["features"].data.view(FEATURES)
    assert np.allclose(points["z"], [0.92, 2.92])
    assert np.allclose(points["pose"], encoder.normalize(clip[-1]).reshape(2, 39), atol=1e-5)
    assert np.allclose(points["embedding"], encoder.embed(clip[-1]), atol=1e-5)
    assert (
        "not a folder with recordings"
        in command("replay", tmp_path / "in.npz", tmp_path / "o", "--tasks", "absent")[2]
    )
