from fractions import Fraction
from types import SimpleNamespace

import av
import numpy as np
import pytest

from pose_forecast_node.camera.keypoints import Person2d
from pose_forecast_node.camera.video import read_frames, video_keypoints
from pose_forecast_node.errors import InputError


def write_video(path, milliseconds, rotation=0):
    """64 by 48 as stored, and white in its top left corner."""
    picture = np.zeros((48, 64, 3), np.uint8)
    picture[:16, :16] = 255
    with av.open(str(path), "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("mpeg4", rate=1000, width=64, height=48)
        if rotation:
            stream.set_display_rotation(rotation)
        for moment in milliseconds:
            frame = av.VideoFrame.from_ndarray(picture)
            frame.pts, frame.time_base = moment, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def test_a_phones_video_is_upright_and_has_its_true_times(tmp_path):
    path = write_video(tmp_path / "a.mp4", [0, 40, 50, 300], rotation=-90)
    seconds, pictures = zip(*read_frames(path), strict=True)
    assert seconds == pytest.approx([0, 0.04, 0.05, 0.3])
    assert pictures[0].shape == (64, 48, 3)
    assert pictures[0][4, -4].min() > 200


def test_a_damaged_video_is_refused(tmp_path):
    whole = write_video(tmp_path / "a.mp4", range(0, 8000, 100)).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) * 2 // 3])
    (tmp_path / "text.mp4").write_text("no video")
    for name in ("cut.mp4", "text.mp4", "absent.mp4"):
        with pytest.raises(InputError, match=name):
            list(read_frames(tmp_path / name))


@pytest.mark.parametrize("labelled", [True, False])
def test_a_person_keeps_their_column_and_passers_by_share_one(tmp_path, labelled):
    def person(label, x):
        keypoints = np.column_stack([np.full(13, x), 10 * np.arange(13), np.arange(13) < 12])
        return Person2d(label if labelled else None, keypoints, np.zeros(4))

    # One stays, and is listed last. Another passes every 4 s, each somewhere else.
    casts = ([person(2 + i // 8, 500 + 25 * i)] * (i % 8 == 2) for i in range(40))
    detector = SimpleNamespace(find=lambda _: [*next(casts), person(1, 100)], search=lambda: None)
    path = write_video(tmp_path / "a.mp4", range(0, 20000, 500))
    keypoints, seconds = video_keypoints(path, detector)
    assert (keypoints.shape, seconds[-1]) == ((40, 2, 13, 2), 19.5)
    assert (keypoints[:, 0, :12, 0] == 100).all()
    assert np.isnan(keypoints[:, :, 12]).all()
    assert np.flatnonzero(np.isfinite(keypoints[:, 1, 0, 0])).tolist() == list(range(2, 40, 8))
