"""An endless stream of people who come and go, as a faulty tracker would report them."""

import itertools
from pathlib import Path

import numpy as np

from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import resample

RATE = 30


def visitors(path, places=2, seed=0, rate=RATE):
    """Poses and labels for each frame. Each place replays the clips of `path`, with pauses."""
    rng, labels = np.random.default_rng(seed), itertools.count(1)
    clips = [
        resample(np.arange(0, len(clip) - 1, 25 / rate), np.arange(len(clip)), clip)
        for _, clip in read_npz(Path(path), BODY_13)
    ]

    def place(number):
        while True:
            clip = clips[rng.integers(len(clips))] + [0, 6 * number, 0]
            ids = [next(labels) for _ in clip[0]]
            for poses in clip:
                if rng.random() < 0.15 / rate:  # the tracker issues a new id
                    ids[rng.integers(len(ids))] = next(labels)
                yield list(zip(poses, ids, strict=True))
            yield from [[]] * rng.integers(rate, 8 * rate)

    for groups in zip(*map(place, range(places)), strict=True):
        people = [person for group in groups for person in group if rng.random() > 0.01]
        order = rng.permutation(len(people))
        poses = np.array([people[i][0] for i in order]).reshape(-1, 13, 3)
        flipped = rng.random(len(poses)) < 0.005
        poses[flipped] = poses[flipped][:, BODY_13.mirrored]
        fault = rng.random(poses.shape[:2])
        poses[fault < 0.002] += [1.0, 0, 0]  # a depth spike
        poses[fault > 0.99] = np.nan
        poses[fault > 0.995] = 0
        yield poses, tuple(people[i][1] for i in order)
