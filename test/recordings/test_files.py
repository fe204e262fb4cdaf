import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pose_forecast_node.errors import RecordingError
from pose_forecast_node.recordings.clips import find_recordings, load_clips
from pose_forecast_node.recordings.formats.expi import experiments, in_leader_frame, read_expi
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.formats.registry import ReadOptions, read_clips
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.people import crowd, two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from support import messages as m
from support.mocap import bvh_text, expi_take, expi_text

CLIP = two_people_meeting(4).round(3)


def npz(tmp_path, clip):
    np.savez(tmp_path / "a.npz", take=clip)
    return dict(read_npz(tmp_path / "a.npz", BODY_13))["take"]


def test_steps_metres_and_a_lone_person_read_alike(tmp_path):
    steps = np.diff((CLIP * 1000).round(), axis=0, prepend=0).astype(np.int16)
    assert np.allclose(npz(tmp_path, steps), CLIP)
    assert np.array_equal(npz(tmp_path, CLIP), CLIP)
    assert np.array_equal(npz(tmp_path, CLIP[:, 0]), CLIP[:, :1])


@pytest.mark.parametrize(
    ("clip", "message"),
    [
        (CLIP[:, :, :12], r"shape \(100, 2, 12, 3\)"),
        ((CLIP * 1000).astype(np.int16), "positions, not steps"),
        ((CLIP * 1000).astype(np.int32), "int32"),
        (CLIP.astype(object), "number arrays"),
    ],
)
def test_ambiguous_arrays_are_refused(tmp_path, clip, message):
    with pytest.raises(RecordingError, match=message):
        npz(tmp_path, clip)


def bvh(tmp_path, text, **options):
    (tmp_path / "a.bvh").write_bytes(text.encode())
    ((_, clip),) = read_clips(tmp_path / "a.bvh", ReadOptions(**options))
    return clip


@pytest.mark.parametrize(
    "save",
    [
        str,
        str.upper,
        lambda t: "\ufeffA title\n" + t.replace("\n", " \r\n\r\n").replace(".0 ", "\t"),
    ],
)
def test_bvh_in_metres_with_z_up_at_25_fps(tmp_path, save):
    expected = BODY_13.rest_pose + np.array([0, 0, 0.92])
    raised = Rotation.from_euler("y", -90, degrees=True)
    expected[[3, 5]] = expected[1] + raised.apply(expected[[3, 5]] - expected[1])
    expected = expected + np.arange(26)[:, None, None, None] * [0.04, 0, 0]
    assert np.allclose(bvh(tmp_path, save(bvh_text())), expected)


def test_bvh_overrides(tmp_path, caplog):
    text = bvh_text().replace("rig:Head", "Bonce")
    assert np.isnan(bvh(tmp_path, text)[0, 0, :, 0]).tolist() == [True] + [False] * 12
    assert "has no head" in caplog.text
    named = bvh(tmp_path, text, bvh_fps=100, bvh_joints={"head": "Bonce"})
    assert (len(named), np.isfinite(named).all()) == (13, True)
    with pytest.raises(RecordingError, match=r"no Nut, which is given for head"):
        bvh(tmp_path, text, bvh_joints={"head": "Nut"})


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Frames: 51", "Frames: 60", "holds 51"),
        ("92.0", "92,0", "decimal point"),
        ("}", "", "malformed"),
        ("0.02", "0", "Frame Time"),
    ],
)
def test_broken_bvh(tmp_path, old, new, message):
    with pytest.raises(RecordingError, match=message):
        bvh(tmp_path, bvh_text().replace(old, new))


@pytest.mark.parametrize(
    "save",
    [
        str,
        lambda t: t.replace(",", "\t"),
        lambda t: t.replace(",", ";").replace(".", ","),
        lambda t: "Take 1\n\n" + t + ",,\n",
        lambda t: t.partition("\n")[2],
    ],
)
def test_expi_as_spreadsheets_save_it(tmp_path, save):
    (tmp_path / "take.tsv").write_text(save(expi_text(expi_take())))
    assert np.allclose(read_expi(tmp_path / "take.tsv"), expi_take())


def test_the_papers_frame():
    take = expi_take()
    framed = in_leader_frame(take)
    leader = framed[:, 0]
    assert np.allclose(leader[:, 10], -leader[:, 11])
    assert np.allclose(leader[:, 11, 1:], 0)
    assert np.allclose(leader[:, 3, 1], 0)
    assert (leader[:, 11, 0] > 0).all()
    assert (leader[:, 3, 2] > 0).all()
    assert np.allclose(in_leader_frame(take @ Rotation.random(None, 0).as_matrix() + 3), framed)


@pytest.mark.parametrize(
    ("split", "sizes"), [("common", (1, 7, 7)), ("single", (7, 1, 1)), ("unseen", (1, 14, 9))]
)
def test_expi_splits_never_test_on_what_they_train_on(split, sizes):
    for train, test in experiments(split).values():
        assert (len(experiments(split)), len(train), len(test)) == sizes
        assert not set(train) & set(test)


def test_a_bag_becomes_level_clips_of_at_most_two(tmp_path):
    scene = crowd(3, 4) + np.array([0, 0, 5])[:, None, None] * [1, 0, 0]
    bag = m.write_bag(tmp_path / "bag", m.session("cloud", scene, 25))
    pair, single = load_clips([bag], ReadOptions(), Settings()).values()
    assert np.allclose(np.concatenate([pair, single], 1), scene, atol=1e-5)


def test_an_npz_with_y_up_is_levelled(tmp_path):
    np.savez(tmp_path / "a.npz", take=CLIP[..., [1, 2, 0]])
    (clip,) = load_clips([tmp_path], ReadOptions(), Settings()).values()
    assert (BODY_13.spine @ clip)[..., 2].min() > 0.44


def test_test_sets_in_a_folder_are_left_out(tmp_path):
    for name in ("train.npz", "test_a.npz", "notes.txt"):
        (tmp_path / name).touch()
    assert list(find_recordings([tmp_path])) == [tmp_path / "train.npz"]
