"""The figures in docs/files.md. Run with test/ on PYTHONPATH.

files.py scores CLIPS.npz: ten takes in each format, at other rates and units.
files.py pace CLIPS.npz...: how often a wrong rate is noticed, and a right one doubted.
files.py size MEGABYTES...: the time and memory to read a file of each format.
"""

import logging
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import c3d
import numpy as np
from scipy.interpolate import CubicSpline

from pose_forecast_node import Forecaster
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.formats.registry import ReadOptions, read_clips
from pose_forecast_node.simulation.people import two_people_meeting
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.pace import odd_pace
from support.files import OPENSIM, csv_text, trc_text, write_c3d, y_up
from support.mocap import bvh_text


def scores(folder, path):
    forecaster = Forecaster.load(backend="cpu")

    def error(clip):
        windows = clip[np.arange(0, len(clip) - 34, 5)[:, None] + np.arange(35)]
        errors = forecaster.predict(windows[:, :10]).positions - windows[:, 10:]
        return np.linalg.norm(errors, axis=-1).mean((0, 2, 3))[[4, 9, 14, 24]]

    worst = {}
    for clip in [c[:, :1] for _, c in read_npz(Path(path), BODY_13) if len(c) > 75][:10]:
        motion = CubicSpline(np.arange(len(clip)) / 25, clip)
        at = {fps: motion(np.arange(len(clip) * fps // 25) / fps) for fps in (30, 60, 100, 120)}
        np.savez(folder / "a.npz", take=at[100], fps=100)
        (folder / "a.csv").write_text(csv_text(at[30] * 100, 30))
        (folder / "a.trc").write_text(trc_text(y_up(at[60]) * 1000, 60, "mm"))
        write_c3d(folder / "a.c3d", at[120] * 1000, 120)
        for file in sorted(folder.iterdir()):
            ((_, read),) = read_clips(file, ReadOptions())
            change = np.abs(error(read[: len(clip)]) / error(clip) - 1).max()
            worst[file.suffix] = max(worst.get(file.suffix, 0), change)
    print({suffix: f"{change:.2%}" for suffix, change in worst.items()})


def pace(_, *paths):
    clips = [clip for path in paths for _, clip in read_npz(Path(path), BODY_13)]
    for stated in (1, 2, 2.4, 4):
        found = [one for clip in clips if (one := odd_pace(BODY_13, [clip], 25 / stated))]
        certain = sum(one.beyond_doubt for one in found)
        print(f"{25 * stated:g} fps as 25: {len(found)} of {len(clips)}, {certain} beyond doubt")


def write_large(path, size):
    """One loop of a walk at 100 fps, again and again."""
    loop = two_people_meeting(12, 100)[:, :1]
    if path.suffix == ".npz":
        np.savez(path, take=np.tile(loop, (size // loop.nbytes, 1, 1, 1)), fps=100)
    elif path.suffix == ".c3d":
        names = [*OPENSIM, *(f"M{number}" for number in range(39))]  # a usual count of markers
        with write_c3d(path, np.tile(loop * 1000, (4, 1)), 100, names=names).open("rb") as file:
            writer = c3d.Reader(file).to_writer("copy")
        writer.add_frames(np.tile(writer._frames, (size // (16 * 52 * len(loop)) - 1, 1)))
        with path.open("wb") as file:
            writer.write(file)
    else:
        text = {".csv": csv_text(loop, 100), ".bvh": bvh_text(len(loop))}[path.suffix]
        lines = text.splitlines(keepends=True)
        rows, frames = lines[-len(loop) :], size // len(text) * len(loop)
        with path.open("w") as file:
            file.write("".join(lines[: -len(loop)]).replace(f": {len(loop)}", f": {frames}"))
            for frame in range(frames):
                row = rows[frame % len(loop)]
                file.write(
                    row if path.suffix == ".bvh" else f"{frame / 100},{row.partition(',')[2]}"
                )


def read_large(path):
    start = time.process_time()
    read_clips(path, ReadOptions())
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{path.suffix} {path.stat().st_size / 1e6:.0f} MB: {seconds:.2f} s, {peak / 1e3:.0f} MB")


def size(folder, *megabytes):
    for suffix in (".npz", ".csv", ".c3d", ".bvh"):
        for one in megabytes:
            path = folder / f"large{suffix}"
            for job, arguments in ((write_large, (path, int(one) * 10**6)), (read_large, (path,))):
                process = multiprocessing.Process(target=job, args=arguments)
                process.start()
                process.join()
            path.unlink()


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        {"scores": scores, "pace": pace, "size": size}[sys.argv[1]](Path(scratch), *sys.argv[2:])
