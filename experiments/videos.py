"""Aligns synchronised views of one motion. Usage: videos.py VIEWS CACHE

VIEWS holds `<scene>_view<N>.mp4`. For every ordered pair of views of a scene, and each seed, the
second is retimed and written as a new video. CACHE keeps those videos and everyone's keypoints.
"""

import itertools
import re
import sys
import zlib
from pathlib import Path

import av
import numpy as np

from pose_forecast_node import PoseEncoder
from pose_forecast_node.camera.video import read_frames
from pose_forecast_node.features.alignment import best_alignment
from pose_forecast_node.features.lifting import filled
from pose_forecast_node.features.takes import performers
from pose_forecast_node.features.warping import partners, warp
from pose_forecast_node.recordings.convert import convert
from pose_forecast_node.recordings.keypoints import read_keypoints
from pose_forecast_node.recordings.sequences import Recording
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13

SEEDS = range(5)
DROPPED = 0.2


def retimed(count, rng):
    """The frames to show: at a pace that drifts between a half and double, less a fifth of them."""
    frames = np.arange(count)
    pace = 2 ** np.interp(frames, np.linspace(0, count, 4), rng.uniform(-1, 1, 4))
    shown_at = np.cumsum(1 / pace) - 1 / pace[0]
    slots = np.linspace(0, shown_at[-1], round(shown_at[-1]) + 1)
    shown = np.interp(slots, shown_at, frames).round().astype(int)
    kept = rng.random(len(shown)) > DROPPED
    kept[[0, -1]] = True
    return shown[kept]


def write_retimed(view, shown, path):
    """At the view's own constant rate, so that the times give nothing away."""
    with av.open(view) as source, av.open(path, "w") as container:
        rate = source.streams.video[0].guessed_rate
        stream = container.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "20"})
        for number, (_, rgb) in enumerate(read_frames(view)):
            if not number:
                stream.codec_context.height, stream.codec_context.width = rgb.shape[:2]
            for _ in range((shown == number).sum()):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb, "rgb24")))
        container.mux(stream.encode())


def people_in(video, cache, encoder):
    if not (keypoints := cache / f"{video.stem}.npz").exists():
        convert(video, keypoints, BODY_13, Settings(backend="cpu"))
    return performers(Recording(str(keypoints), Settings(), encoder).named())


def flat(person, centred):
    """The detector's keypoints (frames, 26), gaps filled. `centred` takes out place and size."""
    file, column = re.fullmatch(r"(.*):.*@(\d+)", person.name).groups()
    (take,) = read_keypoints(Path(file), Settings())
    points = np.nan_to_num(filled(person.times, take.poses[person.frames, int(column)]))
    if centred:
        points -= (BODY_13.pelvis @ points)[:, None]
        points /= np.abs(points).max((1, 2), keepdims=True)
    return points.reshape(len(points), -1)


def frame_errors(first, second, shown):
    """For each method, the mean over all the retimed frames, those with nobody found included."""
    (a, b), steps = best_alignment(first, second)
    paths = {
        "align": steps,
        "raw 2D": warp(flat(a, False), flat(b, False)),
        "centred 2D": warp(flat(a, True), flat(b, True)),
    }
    found = {
        name: np.interp(
            np.arange(len(shown)),
            b.frames,
            np.interp(partners(path[:, ::-1]), np.arange(len(a)), a.frames),
        )
        for name, path in paths.items()
    }
    found["even stretch"] = np.linspace(0, shown[-1], len(shown))
    return {name: np.abs(frames - shown).mean() for name, frames in found.items()}


def main(folder, cache):
    cache.mkdir(exist_ok=True)
    encoder, rows = PoseEncoder.load(backend="cpu"), []
    for first, second in itertools.permutations(sorted(folder.glob("*_view*.mp4")), 2):
        if first.stem.partition("_view")[0] != second.stem.partition("_view")[0]:
            continue
        with av.open(second) as container:
            count = container.streams.video[0].frames
        for seed in SEEDS:
            shown = retimed(count, np.random.default_rng([seed, zlib.crc32(second.stem.encode())]))
            if not (video := cache / f"{second.stem}_seed{seed}.mp4").exists():
                write_retimed(second, shown, video)
            people = (people_in(one, cache, encoder) for one in (first, video))
            rows.append(frame_errors(*people, shown))
        print(f"{first.stem} to {second.stem}: {summary(rows[-len(SEEDS) :])}", flush=True)
    print(f"All {len(rows)}: {summary(rows)}")


def summary(rows):
    return ", ".join(
        f"{name} {np.mean([r[name] for r in rows]):.2f} (worst {max(r[name] for r in rows):.1f})"
        for name in rows[0]
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
