"""Users' own files: names, rates, units and axes."""

import json

import numpy as np
import pytest

from pose_forecast_node.errors import RecordingError
from pose_forecast_node.recordings.clips import find_recordings, read_clean_clips
from pose_forecast_node.recordings.formats import registry
from pose_forecast_node.recordings.formats.normalization import AXES
from pose_forecast_node.recordings.formats.registry import ReadOptions, read_clips
from pose_forecast_node.simulation.people import two_people_meeting
from support import messages as m
from support.files import OPENSIM, SPREADSHEET, csv_text, trc_text, write_c3d, y_up
from support.mocap import bvh_text
from support.streams import STANDING, gliding


def walk(fps=25, seconds=4):
    return two_people_meeting(seconds, fps, noise=0)[:, :1]


ROUNDS = 120  # of damage, for each format
WALK = walk()
CSV = csv_text(WALK)
LYING = np.tile(STANDING[:, [0, 2, 1]] * [-1, 1, 1] + [0, 2, -0.2], (40, 1, 1, 1))


@pytest.fixture
def read(tmp_path):
    """The only clip in a file with this text, or these arrays."""

    def clip_of(content, name="a.csv", encoding="utf-8", **options):
        if isinstance(content, dict):
            np.savez(path := tmp_path / "a.npz", **content)
        else:
            (path := tmp_path / name).write_bytes(content.encode(encoding))
        ((_, clip),) = read_clips(path, ReadOptions(**options))
        return clip

    return clip_of


def assert_same(clip, expected=WALK, within=1e-3):
    np.testing.assert_allclose(clip, expected, atol=within, rtol=0)


def test_one_take_scores_alike_in_every_format(command, tmp_path):
    np.savez(tmp_path / "a.npz", WALK)
    np.savez(tmp_path / "b.npz", take=walk(100) * 100, fps=100)
    (tmp_path / "a.csv").write_text(csv_text(walk(30) * 100, 30))
    (tmp_path / "a.trc").write_text(trc_text(y_up(walk(60)) * 1000, 60, "mm"))
    write_c3d(tmp_path / "a.c3d", walk(120) / 0.0254, 120, "in")
    first, *others = (
        json.loads(command("evaluate", tmp_path / name, "--json")[1])
        for name in ("a.npz", "b.npz", "a.csv", "a.trc", "a.c3d")
    )
    for scores in others:
        assert scores["forecasts"] == first["forecasts"]
        assert scores["mpjpe_mm"] == pytest.approx(first["mpjpe_mm"], rel=0.02)


@pytest.mark.parametrize("mode", [[], ["--stream"]])
def test_the_options_reach_the_reader(command, tmp_path, mode):
    coco = np.ones((400, 1, 17, 3))
    coco[:, :, m.COCO_SLOTS] = y_up(walk(100)) * [1, -1, -1] / 0.3048
    np.savez(tmp_path / "theirs.npz", coco)
    np.savez(tmp_path / "ours.npz", WALK)
    options = ["--layout", "coco_17", "--fps", 100, "--unit", "ft", "--up=-y", *mode]
    theirs = json.loads(command("evaluate", tmp_path / "theirs.npz", "--json", *options)[1])
    ours = json.loads(command("evaluate", tmp_path / "ours.npz", "--json", *mode)[1])
    assert theirs["mpjpe_mm"] == pytest.approx(ours["mpjpe_mm"], abs=0.11)
    assert "--layout coco_17" in command("evaluate", tmp_path / "theirs.npz")[2]


def quoted(text):
    return "".join('"' + '","'.join(line.split(",")) + '"\n' for line in text.splitlines())


@pytest.mark.parametrize(
    "save",
    [
        str.upper,
        str.lower,
        lambda t: t.replace(",", ";").replace(".", ","),
        lambda t: t.replace(",", "\t"),
        lambda t: t.replace(",", "  "),
        lambda t: t.replace(",", " , "),
        lambda t: quoted(t).replace(".", ","),
        lambda t: "\ufeff" + t.replace("\n", "\r\n,,,\r\n\r\n"),
        lambda t: "Take 3, hall B\n\n" + t + "End of data\n",
        lambda t: t.replace("\n", ",\r"),
        lambda t: "".join(",".join(line.split(",")[::-1]) + "\n" for line in t.splitlines()),
        lambda t: t.replace("_X", " x (m)").replace("_Y", ".y [m]").replace("Time", "# time_s"),
        lambda t: t.replace("Left_", "l").replace("Right_", "r").replace("Head", "Nose"),
        lambda t: (
            t.replace("\n0.", "\n2026-03-01T09:30:00.")
            .replace("\n1.", "\n2026-03-01T09:30:01.")
            .replace("\n2.", "\n2026-03-01T09:30:02.")
            .replace("\n3.", "\n2026-03-01T09:30:03.")
        ),
        lambda t: t.replace("-", "\N{MINUS SIGN}"),
    ],
)
def test_a_spreadsheet_as_people_save_it(read, save):
    assert_same(read(save(CSV)))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_windows_encodings(read, encoding):
    assert_same(read("Prüfung\n" + CSV, encoding=encoding))


@pytest.mark.parametrize(("group", "mark", "digits"), [(",", ".", 1), (".", ",", 1), (",", ".", 0)])
def test_grouped_thousands_are_not_taken_for_fractions(read, group, mark, digits):
    marks = str.maketrans(",.", group + mark)
    rows = [
        ";".join(f"{value:,.{digits}f}" for value in (40 * index, *1000 * pose.ravel()))
        for index, pose in enumerate(WALK)
    ]
    header = CSV.partition("\n")[0].replace(",", ";")
    assert_same(read("\n".join([header, *rows]).translate(marks)))


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda t: t.replace("\n0.080,", "\n0.080,oops"), "line 4: 'oops.*not a number"),
        (lambda t: t.replace(".", ","), "line 2.*semicolons"),
        (lambda t: t.replace("Time", "Row"), "--fps"),
        (lambda t: t.replace("\n0.080,", "\n,"), "row 3 below the header has no time"),
        (lambda t: t.replace("\n0.080,", "\n#DIV/0!,"), "line 4"),
        (lambda t: t.replace("Hip", "Pocket"), "no shoulders and hips among Head.*--layout"),
        (lambda t: t.replace("Right_Knee", "Left_Knee"), "two points named left_knee"),
        (lambda t: t.partition("\n")[0], "no frames"),
        (lambda t: t.partition("\n")[2], "no header"),
        (lambda t: "\n".join([t.partition("\n")[0], *t.splitlines()[:0:-1]]), "backwards"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_fix(read, save, message):
    with pytest.raises(RecordingError, match=message):
        read(save(CSV))


def test_empty_cells_and_zeros_are_unseen_joints(read, tmp_path):
    holed = WALK.copy()
    holed[5, 0, 3] = np.nan
    for mark in ("", "NaN", "#N/A", "0"):
        assert_same(read(csv_text(holed).replace("nan", mark)), holed)
    ((_, clip),) = read_clips(write_c3d(tmp_path / "a.c3d", holed * 1000), ReadOptions())
    assert_same(clip, holed)


def test_dropped_frames_keep_their_time_and_a_long_gap_is_not_made_up(tmp_path, caplog):
    header, *rows = csv_text(gliding(4, fps=50), 50).splitlines()
    (tmp_path / "a.csv").write_text("\n".join([header, *rows[:20], *rows[23:100], *rows[150:]]))
    before, after = dict(read_clips(tmp_path / "a.csv", ReadOptions())).values()
    assert_same(before, gliding(4)[:50])
    assert_same(after, gliding(4)[75:])
    assert "new clips start at 3.00 s" in caplog.text


def test_people_side_by_side_or_on_rows_of_their_own(read):
    pair = two_people_meeting(4)
    names = [f"{person}_{name}" for person in ("p1", "p2") for name in SPREADSHEET]
    assert_same(read(csv_text(pair, names=names)), pair)
    (header, *first), (_, *second) = (csv_text(pair[:, i]).splitlines() for i in (0, 1))
    rows = [*(f"7,{row}" for row in first), *(f"3,{row}" for row in second[10:])]
    pair[:10, 1] = np.nan
    assert_same(read("\n".join([f"Body ID,{header}", *rows])), pair)


def test_numbered_columns_in_any_order_take_a_layout(read):
    coco, order = np.ones((100, 17, 3)), sorted(range(17), key=str)
    coco[:, m.COCO_SLOTS] = WALK[:, 0]
    text = csv_text(coco[:, order], names=[f"point_{number}" for number in order])
    assert_same(read(text, layout="coco_17"))


def test_a_row_of_totals_is_no_clip(read, caplog):
    header, *rows = CSV.splitlines()
    assert_same(read("\n".join([f"Take,{header}", *(f"a,{r}" for r in rows), f"Total,{rows[9]}"])))
    assert "the only row of clip 'Total'" in caplog.text


def test_a_marker_set_gives_the_points_between_its_markers(tmp_path):
    markers = {"LFHD": (0, 1), "RFHD": (0, -1)}
    for side, first in (("L", 1), ("R", 2)):
        parts = {"SHO": (0, 0), "ELB": (2, 0), "WRA": (4, 1), "WRB": (4, -1), "ASI": (6, 1)}
        parts |= {"PSI": (6, -1), "THI": (8, 3), "KNE": (8, 0), "ANK": (10, 0)}
        markers |= {side + name: (first + j, shift) for name, (j, shift) in parts.items()}
    points = np.stack([1000 * WALK[:, 0, j] + 30 * shift for j, shift in markers.values()], 1)
    file = write_c3d(tmp_path / "a.c3d", points, names=[f"Subject 1:{name}" for name in markers])
    assert_same(dict(read_clips(file, ReadOptions()))["a"])


def test_a_rig_with_the_side_last_and_helper_bones(read):
    text = bvh_text().replace("rig:", "")
    for side in ("Left", "Right"):
        for old, new in (
            ("ForeArm", "LoArm"),
            ("Arm", "UpArm"),
            ("UpLeg", "UpLeg"),
            ("Leg", "LoLeg"),
        ):
            text = text.replace(side + old, f"{new}_{side[0]}")
    text = text.replace("JOINT", "JOINT __UpLeg_L { OFFSET 0 0 0 CHANNELS 0 }\nJOINT", 1)
    assert_same(read(text, "a.bvh"), read(bvh_text(), "a.bvh"))


def test_a_rig_that_ends_at_its_neck(read):
    expected = read(bvh_text(), "a.bvh")
    expected[:, :, 0, 2] -= 0.05
    assert_same(read(bvh_text().replace("Head", "Neck"), "a.bvh"), expected)


@pytest.mark.parametrize("by_names", [True, False])
def test_a_layout_file_works_for_every_format(read, tmp_path, by_names):
    names, backwards = [f"M{letter}" for letter in "abcdefghijklm"], WALK[:, :, ::-1]
    joints = {joint: names[12 - i] if by_names else 12 - i for i, joint in enumerate(SPREADSHEET)}
    (layout := tmp_path / "layout.yaml").write_text(json.dumps({"size": 13, "joints": joints}))
    options = {"layout": str(layout)}
    assert_same(read(csv_text(backwards, names=names), **options))
    assert_same(read(trc_text(y_up(backwards), names=names), "a.trc", **options))
    assert_same(read({"take": backwards, "joint_names": names}, **options))
    file = write_c3d(tmp_path / "a.c3d", backwards, unit="m", names=names)
    assert_same(dict(read_clips(file, ReadOptions(**options)))["a"])
    layout.write_text("joints: {head: Bonce}")
    renamed = bvh_text().replace("Head", "Bonce")
    assert_same(read(renamed, "a.bvh", **options), read(bvh_text(), "a.bvh"))


def test_a_topics_layout_leaves_our_own_clips_alone(read):
    assert_same(read({"take": WALK}, layout="coco_17"))
    named = np.concatenate([WALK, WALK[:, :, :4]], 2)
    assert_same(read(csv_text(named, names=[*SPREADSHEET, *"abcd"]), layout="coco_17"))


def test_a_rate_that_is_only_assumed_is_said_and_refused_if_nobody_walks_so(read, caplog):
    assert_same(read({"take": WALK, "fps": 25}))
    assert not caplog.text
    read({"take": WALK})
    assert "taken as 25 fps. If not, give --fps" in caplog.text
    with pytest.raises(RecordingError, match=r"at 25 fps a step takes .* --fps"):
        read({"take": walk(150)})
    read({"take": walk(100)})  # this walker is brisk enough to leave some doubt
    assert "at 25 fps a step takes" in caplog.text
    assert_same(read({"take": walk(100)}, fps=100))
    assert_same(read({"take": walk(100), "time": 7 + np.arange(400) / 100}))


@pytest.mark.parametrize(("true", "stated"), [(120, 30), (30, 120)])
def test_a_stated_rate_that_the_steps_contradict(read, caplog, true, stated):
    text = trc_text(y_up(walk(true)), stated)
    read(text, "a.trc")
    assert f"at {stated} fps a step takes" in caplog.text
    assert_same(read(text, "a.trc", fps=true), within=0.005)


@pytest.mark.parametrize(("fps", "said"), [(25, False), (100, True)])
def test_a_jump_shows_the_rate(read, caplog, fps, said):
    seconds = np.arange(-1, 1, 1 / fps)
    heights = np.maximum(0.4 - 9.81 / 2 * seconds**2, 0)
    read({"take": STANDING + heights[:, None, None] * [0, 0, 1], "fps": 25})
    assert ("recorded at about 100" in caplog.text) == said == bool(caplog.text)


def test_a_trc_whose_times_and_rate_disagree(read):
    with pytest.raises(RecordingError, match=r"DataRate of 50\. Give --fps"):
        read(trc_text(y_up(WALK)).replace("\n25\t", "\n50\t"), "a.trc")


def test_a_trc_whose_names_and_numbers_disagree(read):
    with pytest.raises(RecordingError, match="out of order"):
        read(trc_text(WALK).replace("X1\tY1\tZ1\t", "X14\tY14\tZ14\t"), "a.trc")


def test_units(read, caplog):
    assert_same(read(trc_text(y_up(WALK), unit="mm"), "a.trc"))
    assert "states mm, but its people's size says metres" in caplog.text
    with pytest.raises(RecordingError, match="--unit"):
        read(csv_text(WALK / 0.0254))
    with pytest.raises(RecordingError, match="--unit"):
        read(CSV, unit="mm")
    assert_same(read(csv_text(WALK / 0.0254), unit="in"))


@pytest.mark.parametrize("up", AXES)
def test_someone_walking_shows_which_way_is_up(read, up):
    turn = np.eye(3)[:, AXES[up][0]] * AXES[up][1]
    assert np.linalg.det(turn) == pytest.approx(1)
    assert turn["xyz".index(up[-1]), 2] == (-1 if "-" in up else 1)
    assert_same(read({"take": WALK @ turn.T}))


def test_someone_lying_down_is_neither_refused_nor_stood_up(read, caplog):
    assert_same(read(csv_text(LYING)), LYING)
    assert "give --up=y" in caplog.text
    caplog.clear()
    assert_same(read(csv_text(LYING), "b.csv", up="z"), LYING)
    assert not caplog.text


def test_a_tilt_is_not_scored_silently(tmp_path, caplog):
    np.savez(tmp_path / "a.npz", take=m.seen_from(m.CAMERA_TURN, WALK), fps=25)
    assert read_clean_clips(tmp_path / "a.npz", ReadOptions())
    assert "lean 20 degrees" in caplog.text


def test_tables_without_joints_in_a_folder_are_left_out(tmp_path):
    (tmp_path / "index.csv").write_text("clip,subject\na,1\n")
    (tmp_path / "take.csv").write_text(CSV)
    assert list(find_recordings([tmp_path])) == [tmp_path / "take.csv"]


def test_the_limit_of_size(read, monkeypatch):
    monkeypatch.setattr(registry, "MAX_BYTES", 1000)
    with pytest.raises(RecordingError, match="the limit"):
        read(CSV)


@pytest.mark.parametrize("suffix", [".csv", ".trc", ".bvh", ".c3d", ".npz"])
def test_a_damaged_file_gives_a_message_or_whole_clips(tmp_path, suffix):
    file, short = tmp_path / f"a{suffix}", walk(30, 0.3)
    texts = {".csv": csv_text(short, 30), ".trc": trc_text(short, 30), ".bvh": bvh_text(6)}
    if suffix == ".c3d":
        write_c3d(file, short, 30, "m")
    elif suffix == ".npz":
        np.savez(file, take=short.astype("f4"), fps=30, joints=OPENSIM)
    else:
        file.write_text(texts[suffix])
    whole, rng, refused = file.read_bytes(), np.random.default_rng(0), 0
    words = [
        b"",
        b"\n",
        b"\0",
        b'"',
        b",",
        b"\t",
        b"}",
        b"{",
        b"-",
        b"e308",
        b"9" * 30,
        b" nan ",
        b" inf ",
    ]
    for _ in range(ROUNDS):
        data = bytearray(whole)
        for _ in range(rng.integers(1, 4)):
            at = int(rng.random() ** 2 * len(data))  # most often in the header
            word = words[rng.integers(len(words))] if rng.random() < 0.6 else rng.bytes(2)
            data[at : at + rng.choice([0, len(word), len(word), 8, 300, len(data)])] = word
        file.write_bytes(data)
        try:
            for _, clip in read_clips(file, ReadOptions()):
                assert clip.shape[2:] == (13, 3)
                assert not np.isinf(clip).any()
        except RecordingError as error:
            assert file.name in str(error)
            refused += 1
    assert 0 < refused < ROUNDS
