"""Time and memory of align, search and tasks at their limits. Usage: long_recordings.py SOLO.npz"""

import resource
import sys
import time
from pathlib import Path

import numpy as np

from pose_forecast_node import PoseEncoder
from pose_forecast_node.features.alignment import align
from pose_forecast_node.features.sequence import PoseSequence, nearest
from pose_forecast_node.features.tasks import TaskMatcher
from pose_forecast_node.features.warping import partners
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.keypoints import in_camera, project
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import resample

FRAMES = np.arange(90_000)
rng, encoder = np.random.default_rng(0), PoseEncoder.load(backend="cpu")


def timed(label, work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{label}: {time.process_time() - start:.3g} s of CPU; {peak} MB so far", flush=True)
    return result


def sequence(joints):
    return PoseSequence.of("", FRAMES[: len(joints)] / 25, joints, encoder)


def filmed(poses):
    return project(in_camera(poses[None], rng)[0], rng, 0.01)


def watch(embeddings):
    for frame, embedding in enumerate(embeddings):
        matcher.update(frame / 25, np.array([0]), embedding[None])


clips = [clip[:, 0].astype("f4") for _, clip in read_npz(Path(sys.argv[1]), BODY_13)]
hour = np.resize(np.concatenate(clips), (len(FRAMES), 13, 3))
hour -= (BODY_13.pelvis @ hour)[:, None]  # so that a camera keeps them in view
del clips
moments = np.cumsum(2 ** np.interp(FRAMES, np.arange(101) * 900, rng.uniform(-1, 1, 101)))
moments = (moments - moments[0]) * FRAMES[-1] / np.ptp(moments)
retimed = (resample(moments, FRAMES, hour) + rng.normal(0, 0.01, hour.shape)).astype("f4")

takes = {str(task): [sequence(p)] for task, p in enumerate(np.split(hour[:30_000], 100))}
matcher = TaskMatcher(takes, Settings().task_tolerance)
timed("1000 frames against 20 minutes of tasks", watch, encoder.embed(hour[:1000]))
for kind, seen in (("poses", np.asarray), ("keypoints", filmed)):
    a, b = (timed(f"Features of an hour of {kind}", sequence, seen(one)) for one in (hour, retimed))
    timed("Searching it", nearest, a.embeddings[0], [b], 11)
    steps = timed("Aligning it with another", align, a, b).steps
    print(f"Mean frame error: {np.abs(partners(steps[:, ::-1]) - moments).mean():.2f}")
