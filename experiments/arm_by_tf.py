"""The speed scale by TF alone, beside a real tracked person. Usage: arm_by_tf.py HANDOVERS.npz

From each third clip it takes the person who moves less. A tool, a sphere of 0.1 m at the height of
their chest, is put on each of four sides of them. It moves as told, whatever the scale.
"""

import sys
from pathlib import Path

import numpy as np

from pose_forecast_node.evaluation.production import Production
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.stream import CLIP_FRAME, clip_observations
from pose_forecast_node.robot.model import Robot
from pose_forecast_node.robot.separation import SeparationMonitor
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13

SETTINGS, WARM_UP = Settings(robot="tool0:0.1"), 10
# The tool's place on the floor, as a complex number, from the seconds since and until the middle.
CASES = {
    "Passing at 0.3 m/s, 0.9 m off": lambda _, from_middle: 0.9 + 0.3j * from_middle,
    "Retreating at 0.3 m/s from 0.6 m": lambda seconds, _: 0.6 + 0.3 * seconds,
    "Standing 0.6 m off": lambda *_: 0.6,
    "Standing 1.2 m off": lambda *_: 1.2,
}

totals, most_stops = {name: Production() for name in CASES}, dict.fromkeys(CASES, 0)
for _, clip in list(read_npz(Path(sys.argv[1]), BODY_13))[::3]:
    clip = clip[:, [(BODY_13.pelvis @ clip).std(0).sum(1).argmin()]]
    centre, pipeline, spaces = (BODY_13.pelvis @ clip).mean((0, 1)), Pipeline(), []
    for seen in clip_observations([clip]):
        pipeline.step(seen)
        spaces.append((seen.stamp_ns, pipeline.occupancy.at(seen.stamp_ns)))
    for name, place in CASES.items():
        for side in (1, 1j, -1, -1j):
            monitor, total = SeparationMonitor(SETTINGS, Robot(SETTINGS, TfBuffer())), Production()
            for index, (now, space) in enumerate(spaces[WARM_UP:]):
                at = side * place(index / FPS, (index - len(clip) / 2) / FPS)
                pose = (*(centre + [at.real, at.imag, 0.3]), 0, 0, 0, 1)
                link = StampedTransform(CLIP_FRAME, "tool0", now, pose)
                monitor.robot.transforms.add(link, static=False)
                total.add(1 / FPS, monitor.speed_scale(space, now), np.inf)
            totals[name].merge(total)
            most_stops[name] = max(most_stops[name], total.stops)
for name, total in totals.items():
    print(
        f"{name:34} mean scale {total.kept:.2f}, {10 * total.stops / total.seconds:.2f} stops "
        f"in 10 s, and at most {most_stops[name]} in a clip"
    )
