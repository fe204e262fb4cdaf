import csv

import numpy as np
import pytest

from pose_forecast_node.camera import skeletons, video
from pose_forecast_node.recordings.formats.joints import in_columns
from pose_forecast_node.recordings.formats.registry import ReadOptions, read_clips
from pose_forecast_node.simulation.people import two_people_meeting
from support import messages as m

PAIR = two_people_meeting(2)


def test_clips_come_back_from_csv_and_npz(command, tmp_path, caplog):
    holed = PAIR.copy()
    holed[3, 0, 5] = holed[:10, 1] = np.nan
    clips = {'take "1", left': holed, "7": PAIR[:30, :1]}
    np.savez(tmp_path / "a.npz", fps=25, **clips)
    assert "80 frames in 2 clips" in command("convert", tmp_path / "a.npz", tmp_path / "b.csv")[1]
    assert command("convert", tmp_path / "b.csv", tmp_path / "c.npz")[0] == 0
    for back in (np.load(tmp_path / "c.npz"), dict(read_clips(tmp_path / "c.npz", ReadOptions()))):
        assert list(back) == list(clips)
        for name, clip in clips.items():
            np.testing.assert_allclose(back[name], clip, atol=1e-6)
    assert not caplog.text


def test_a_bag_gives_what_was_measured_in_the_fixed_frame(command, tmp_path):
    seen = PAIR.copy()
    seen[20:30, 0, 5] = seen[:10, 1] = np.nan
    frames = [poses[~np.isnan(poses).all((1, 2))] for poses in seen]
    bag = m.write_bag(tmp_path / "bag", m.session("cloud", frames, 25))
    assert command("convert", bag, tmp_path / "a.npz")[0] == 0
    np.testing.assert_allclose(np.load(tmp_path / "a.npz")["bag-0"], seen, atol=1e-5)
    assert command("evaluate", tmp_path / "a.npz")[0] == 0


def test_a_column_passes_on_only_well_after_its_person_has_left():
    times, poses = np.array([0, 1, 9.0]), np.ones((3, 13, 3))
    clip = in_columns(times, np.arange(3), np.array([5, 6, 7]), poses, "")
    assert np.isfinite(clip[:, :, 0, 0]).tolist() == [[True, False], [False, True], [True, False]]


def test_a_video_gives_one_array_of_pixels(command, tmp_path, monkeypatch):
    keypoints = np.arange(3 * 26, dtype="f4").reshape(3, 1, 13, 2)
    keypoints[1] = np.nan
    monkeypatch.setattr(skeletons, "load_detector", lambda *_: None)
    monkeypatch.setattr(video, "video_keypoints", lambda *_: (keypoints, np.array([0, 0.1, 0.5])))
    for name in ("a.npz", "a.csv"):
        assert command("convert", tmp_path / "clip.MP4", tmp_path / name)[0] == 0
    (array,) = np.load(tmp_path / "a.npz").values()
    np.testing.assert_array_equal(array, keypoints)
    rows = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [(float(r["time"]), r["head_y"][:2]) for r in rows] == [
        (0, "1."),
        (0.1, ""),
        (0.5, "53"),
    ]


@pytest.mark.parametrize(
    ("source", "target", "message"),
    [("a.npz", "a.npz", "already exists"), ("a.npz", "b.trc", ".csv"), ("x.csv", "b.npz", "path")],
)
def test_nothing_is_overwritten_or_left_behind(command, tmp_path, source, target, message):
    np.savez(tmp_path / "a.npz", PAIR)
    status, _, errors = command("convert", tmp_path / source, tmp_path / target)
    assert (status, message in errors) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]
