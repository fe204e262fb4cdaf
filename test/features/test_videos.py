"""Real video files. A stand-in detector reads which moment a picture shows from its top rows."""

from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from pose_forecast_node.camera import skeletons
from pose_forecast_node.camera.keypoints import Person2d
from pose_forecast_node.camera.video import read_frames
from pose_forecast_node.features.alignment import align
from pose_forecast_node.features.lifting import lift_recording
from pose_forecast_node.features.sequence import PoseSequence
from pose_forecast_node.features.sides import with_steady_sides
from pose_forecast_node.features.warping import partners
from pose_forecast_node.simulation.keypoints import in_camera, project
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from support.mocap import arm_exercise

MOMENTS = 60
BITS = 2 ** np.arange(8)


def view(azimuth):
    rng = np.random.default_rng(azimuth)
    motion = arm_exercise("left", MOMENTS).swapaxes(0, 1)
    pixels = project(in_camera(motion, rng, np.array([azimuth]))[0], rng, 0.003)
    return (pixels - pixels[0].mean(0)) * 50 / np.ptp(pixels[0, :, 1]) + [40, 60]


VIEWS = [view(120), view(220)]


class Reader:
    """The performer, and before them a smaller bystander."""

    def search(self):
        pass

    def find(self, rgb):
        index, moment = divmod(int(BITS @ (rgb[4, 4::8, 0] > 128)), 64)
        if index >= len(VIEWS):
            return []
        people = 0.3 * VIEWS[0][0], VIEWS[index][moment]
        return [
            Person2d(i, np.column_stack([p, np.ones(13)]), np.r_[p.min(0), p.max(0)])
            for i, p in enumerate(people)
        ]


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    monkeypatch.setattr(skeletons, "load_detector", lambda *_: Reader())


def film(path, index, moments, times, turned=False):
    """Upright it is 64 wide and 96 high, and green for view 0 or blue for view 1."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 30, {"crf": "10", "preset": "ultrafast"})
        codec = stream.codec_context
        codec.width, codec.height = (96, 64) if turned else (64, 96)
        codec.time_base = Fraction(1, 1000)
        if turned:
            stream.set_display_rotation(90)
        for moment, time in zip(moments, times, strict=True):
            rgb = np.full((96, 64, 3), [0, 0, 200] if index else [0, 200, 0], np.uint8)
            rgb[:8] = 255 * np.repeat(BITS & (64 * index + moment) > 0, 8)[:, None]
            frame = av.VideoFrame.from_ndarray(np.rot90(rgb, -turned).copy(), "rgb24")
            frame.pts, frame.time_base = round(1000 * time), codec.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def correspondence(folder):
    return np.genfromtxt(folder / "correspondence.csv", delimiter=",", names=True)


def test_align_takes_a_turned_video_with_a_variable_rate(command, tmp_path):
    shown = np.r_[0:20:4, 20:MOMENTS]
    times = np.cumsum(np.random.default_rng(0).choice([0.02, 0.06], len(shown))) - 0.02
    a = film(tmp_path / "a.mp4", 0, range(0, MOMENTS, 2), np.arange(30) / 15)
    b = film(tmp_path / "b.MOV", 1, shown, times, turned=True)
    status, output, _ = command("align", a, b, "--out", tmp_path / "out")
    assert (status, output.splitlines()[0]) == (0, f"Aligned {a}@1 with {b}@1.")
    rows = correspondence(tmp_path / "out")
    frames = rows["frame_b"].astype(int)
    assert np.abs(2 * rows["frame_a"] - shown[frames]).mean() < 2.5
    assert rows["seconds_b"] == pytest.approx(times[frames] - times[0], abs=0.002)

    seconds, pictures = zip(*read_frames(tmp_path / "out/side_by_side.mp4"), strict=True)
    assert seconds == pytest.approx(np.arange(30) / 15, abs=0.002)
    height, width, _ = pictures[20].shape
    corners = pictures[20][height - 10, [20, width // 2 + 20]]
    assert np.abs(corners - np.array([[0, 200, 0], [0, 0, 200]])).max() < 20
    # The second picture is the very frame that the table names.
    code = BITS @ (pictures[20][60, width // 2 + 30 :: 53, 0][:8] > 128)
    assert code - 64 in shown[frames[rows["frame_a"] == 20]]
    assert (tmp_path / "out/side_by_side.gif").exists()


def test_converted_keypoints_keep_their_rate_and_align_with_3d(command, caplog, tmp_path):
    video = film(tmp_path / "a.mp4", 0, range(MOMENTS), np.arange(MOMENTS) / 50)
    assert command("convert", video, tmp_path / "a.npz")[0] == 0
    np.savez(tmp_path / "b.npz", arm_exercise("left", 21), fps=25)
    assert command("align", tmp_path / "b.npz", tmp_path / "a.npz", "--out", tmp_path / "o")[0] == 0
    rows = correspondence(tmp_path / "o")
    assert rows["seconds_b"] == pytest.approx(rows["frame_b"] / 50, abs=0.001)
    assert np.abs(rows["frame_a"] * 59 / 20 - rows["frame_b"]).mean() < 4
    assert "states no rate" not in caplog.text


def test_keypoints_with_no_rate_say_so(command, caplog, tmp_path):
    clip = np.stack([VIEWS[0], VIEWS[1] + 99, VIEWS[0][:, BODY_13.mirrored]], 1).astype("f2")
    clip[40:, 0], clip[:35, 2] = np.nan, np.nan  # one person, in two tracks that overlap
    clip[3:, 1] = 0  # someone who is found for a moment only
    np.savez(tmp_path / "own.npz", clip)
    cut = ["task", "cut", tmp_path / "own.npz", tmp_path / "tasks/raise", "--from", 0, "--to", 9]
    assert "0.00 to 1.18 s" in command(*cut, "--fps", 50)[1]
    assert "states no rate" not in caplog.text
    assert "0.00 to 2.36 s" in command(*cut)[1]
    assert "states no rate" in caplog.text
    assert "moves most" not in caplog.text
    assert "holds 2D keypoints" in command("task", "check", tmp_path)[2]


def test_search_finds_videos_in_folders_and_shows_their_frames(command, tmp_path):
    times = np.arange(MOMENTS) / 30
    query = film(tmp_path / "query.mp4", 0, range(MOMENTS), times)
    (tmp_path / "more").mkdir()
    other = film(tmp_path / "more/backwards.mkv", 0, range(MOMENTS)[::-1], times)
    empty = film(tmp_path / "more/empty.mp4", 2, range(3), times[:3])
    sheet = tmp_path / "sheet.png"
    output = command("search", query, tmp_path, "--at", 1.5, "--top", 1, "--out", sheet)[1]
    _, _, seconds, _, name = output.splitlines()[0].split()
    assert (float(seconds), name) == (pytest.approx(14 / 30, abs=0.04), f"{other}@1")
    with Image.open(sheet) as picture:
        corners = np.asarray(picture)[-10, [20, picture.width // 2 + 20]]
    assert np.abs(corners - np.array([0, 200, 0])).max() < 20
    assert "never shows a torso" in command("align", empty, query, "--out", tmp_path / "o")[2]
    query.write_bytes(b"not a video")
    assert "as a video" in command("align", query, other, "--out", tmp_path / "o")[2]


def test_swapped_sides_are_put_back_and_crossing_legs_are_not():
    rng, times = np.random.default_rng(0), np.arange(75) / 25
    walk = project(in_camera(two_people_meeting(4)[None, 25:, 0], rng)[0], rng, 0.005)
    walk[40], walk[50:60, 5] = np.nan, np.nan
    assert np.array_equal(with_steady_sides(times, walk), walk, equal_nan=True)
    swapped, seen = VIEWS[0].copy(), np.arange(MOMENTS) / 25
    swapped[20:31] = swapped[20:31, BODY_13.mirrored]
    swapped[45:48, 7:] = swapped[45:48, BODY_13.mirrored[7:]]
    assert np.array_equal(with_steady_sides(seen, swapped), VIEWS[0])


@pytest.fixture
def walks(encoder):
    """The moments that the first view shows, and a maker of both views' sequences."""
    rng, walk = np.random.default_rng(0), two_people_meeting(6)[70:, 0]
    shown = np.r_[0:20:2, 20:70, np.arange(70, 80).repeat(2)]

    def sequences(missed=slice(0)):
        a, b = (
            project(in_camera(motion[None], rng, np.array([azimuth]))[0], rng, 0.003)
            for motion, azimuth in ((walk[shown], 100), (walk, 220))
        )
        a[:, 12], b[missed] = np.nan, np.nan
        return [PoseSequence.of("", np.arange(80) / 25, one, encoder) for one in (a, b)]

    return shown, sequences


def test_keypoints_find_the_path_when_the_embeddings_say_nothing(walks):
    shown, sequences = walks
    blank = (replace(one, embeddings=0 * one.embeddings) for one in sequences())
    assert np.abs(partners(align(*blank).steps) - shown).mean() < 2.5


def test_the_motion_goes_on_while_the_detector_misses_it(walks):
    shown, sequences = walks
    alignment = align(*sequences(missed=slice(12)))
    assert (
        np.abs(alignment.pair[1].frames[alignment.steps[:, 1]] - shown[alignment.steps[:, 0]]).max()
        < 6
    )
    assert np.isnan(alignment.distances).tolist() == (alignment.steps[:, 1] < 12).tolist()


def test_lifting_bridges_short_gaps_only(encoder):
    times, gappy = np.arange(MOMENTS) / 25, VIEWS[0].copy()
    gappy[10:14, 5], gappy[25:, 5], gappy[20] = np.nan, np.nan, np.nan
    whole, lifted = (lift_recording(times, one, encoder) for one in (VIEWS[0], gappy))
    assert np.isnan(lifted).any((1, 2)).tolist() == [frame == 20 for frame in range(MOMENTS)]
    assert norm(lifted - whole)[10:14].max() < 0.02
    # The wrist has risen since it was last seen. Held there, it would pull the elfall down.
    assert norm(lifted - whole)[-1, 3] < 0.1
