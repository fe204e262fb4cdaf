"""What depth adds to presence, and what it costs. Usage: depth.py RGBD_FOLDER [SCENES]"""

import json
import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.camera.coarse_depth import coarse_depth
from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame
from pose_forecast_node.camera.networks import load_detector
from pose_forecast_node.camera.skeletons import detect_people
from pose_forecast_node.messages import depth_image
from pose_forecast_node.observation import Observation
from pose_forecast_node.recordings.bag.typestore import BAG_FACTORY

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support import depth_scenes as scenes
from support.depth import FPS, Room, body, box, walk
from support.streams import pipeline_with, stamp

FIRST_SEED = 2000  # the thresholds were chosen on lower ones
cv2.setNumThreads(1)
forecaster, folder = Forecaster.load(backend="cpu"), Path(sys.argv[1])
count = int(sys.argv[2]) if sys.argv[2:] else 40
matrix = np.reshape(
    json.loads((folder / "intrinsics.json").read_text())["intrinsic_matrix"], (3, 3)
)
lens = Intrinsics(matrix.T, np.zeros(5))
real = [
    RgbdFrame(
        0,
        "optical",
        cv2.imread(str(color))[..., ::-1].copy(),
        cv2.imread(str(depth), -1) / np.float32(1000),
        lens,
    )
    for color, depth in zip(
        *(sorted((folder / kind).iterdir()) for kind in ("color", "depth")), strict=True
    )
]
TO_AND_FRO = [*range(len(real)), *range(len(real) - 2, 0, -1)] * 10


def rendered():
    def run(scene, times=1, **options):
        seeds = range(FIRST_SEED, FIRST_SEED + times * count)
        return np.array([scene(Room(forecaster, seed, **options)) for seed in seeds], float)

    for scene, times, options in [
        (scenes.intruder, 1, {}),
        (scenes.receder, 1, {}),
        (scenes.hider, 5, {}),
        (scenes.empty, 2, {}),
        (scenes.empty, 1, {"ur5e": True}),
        (scenes.empty, 1, {"ur5e": True, "robot": ""}),
        (scenes.worker, 1, {}),
        (scenes.pair, 1, {}),
        (scenes.pair, 1, {"use_depth": False}),
        (scenes.driving, 1, {}),
        (scenes.knocked, 1, {}),
    ]:
        faults = run(scene, times, **options)
        print(
            scene.__name__,
            options,
            f"{(faults > 0).sum()} of {len(faults)}",
            faults[faults > 0].round(2)[:9],
            flush=True,
        )
    for scene in (scenes.phantom, scenes.leaver):
        waits = run(scene)
        print(
            scene.__name__,
            f"released in {(waits < 3).sum()} of {count}, median {np.median(waits):.1f} s",
        )


def recorded():
    """The real frames, played to and fro."""

    def play(observations):
        pipeline = pipeline_with(forecaster)
        for index, (seen, frame) in enumerate(observations):
            depth = coarse_depth(replace(frame, stamp_ns=stamp(index, FPS)))
            yield pipeline.step(replace(seen, stamp_ns=depth.stamp_ns, depth=depth)).scene

    detector, nobody = load_detector("", "cpu"), Observation(0, "optical", np.empty((0, 13, 3)))
    found = [detect_people(detector, frame).observation for frame in real]
    for name, seen in (("with", found), ("without", [nobody] * len(real))):
        shapes = [s.lost.shape.any() for s in play((seen[i], real[i]) for i in TO_AND_FRO)]
        print(f"Real, {name} skeletons: a shape in {sum(shapes)} of {len(shapes)} frames")

    def copied(index, frame):
        """The standing figure once more, coming in at the left at 0.5 m/s, and then staying."""
        shift, depth = max(700 - 10 * index, 360), frame.depth.copy()
        figure = frame.depth[:, max(shift, 380) : 520]
        part = depth[:, max(380 - shift, 0) :][:, : figure.shape[1]]
        np.copyto(part, figure, where=(figure > 0) & (figure < np.minimum(part, 2.3)))
        return nobody, replace(frame, depth=depth)

    played = list(play(copied(index, real[i]) for index, i in enumerate(TO_AND_FRO)))
    present = [(scene.lost.undetected_for == 0).any() for scene in played]
    first = present.index(True)
    print(f"Real, a copy enters at frame 18 and is wholly in by 32: found at {first},", end=" ")
    print(f"then seen in {sum(present)} of {len(present) - first} frames")


def timings():
    def milliseconds(work, items):
        times = []
        for item in items:
            start = time.process_time()
            work(item)
            times.append(1000 * (time.process_time() - start))
        return np.array(times)

    def shrink(frame):
        depth_image.encode(BAG_FACTORY, coarse_depth(frame))

    print("Camera node, ms:", np.percentile(milliseconds(shrink, real * 10), [50, 99]).round(2))
    path = [*walk((-0.7, 1), (-0.7, -1)), *walk((-0.7, -1), (-0.7, 1))] * 6
    for seed in (11, 0):
        for case in ("two skeletons", "a shape", "a shape, and someone lost"):
            room = Room(forecaster, seed)
            room.furnish(box(0, 0.5, 0.05, 0.6, 1))
            seen = [room.observe(imagined=[body((0.5, 0))] * ("lost" in case)) for _ in range(12)]
            two = "two" in case
            seen += [
                room.observe(found=[p, p + [1, 0, 0]]) if two else room.observe(p) for p in path
            ]
            depth, times = room.pipeline.people.depth, []
            update = depth.update
            depth.update = lambda *a, f=update, t=times: t.extend(
                milliseconds(lambda _: f(*a), [0])
            )
            for observation in seen:
                room.pipeline.step(observation)
            print(
                seen[0].depth.millimetres.shape, case, np.percentile(times[30:], [50, 99]).round(2)
            )


timings()
recorded()
rendered()
