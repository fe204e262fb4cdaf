"""Whether radii hold for newcomers, and for hidden joints and people. Usage: hidden.py CLIPS.npz"""

import sys
from pathlib import Path

import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.stream import clip_observations
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

forecaster = Forecaster.load(backend="cpu")
clips = [clip for _, clip in read_npz(Path(sys.argv[1]), BODY_13)]
windows = [clip[start : start + 45] for clip in clips for start in range(0, len(clip) - 45, 100)]
EVERY, ARM, LEGS = slice(None), [4, 6], [9, 10, 11, 12]
# Frames of the last 20 that are shown; then the frames and joints that are blanked.
CASES = {
    "nothing hidden": (20, slice(0), EVERY),
    "seen for one frame": (1, slice(0), EVERY),
    "seen for three frames": (3, slice(0), EVERY),
    "an arm hidden for 0.4 s": (20, slice(10, None), ARM),
    "legs hidden throughout": (20, EVERY, LEGS),
    "all hidden for 0.4 s": (20, slice(10, None), EVERY),
}
for name, (shown, frames, joints) in CASES.items():
    errors, radii = [], []
    for window in windows:
        history = window[20 - shown : 20].copy()
        history[frames, :, joints] = np.nan
        pipeline = Pipeline(Settings(learn=False), forecaster)
        *earlier, last = clip_observations([history])
        for frame in earlier:  # only the last needs a forecast
            pipeline.people.update(pipeline.source.read(frame, frame.stamp_ns))
        result = pipeline.step(last)
        people = window.shape[1]
        errors.append(norm(result.positions[:, :people] - window[20:])[..., joints])
        radii.append(result.radii[:, :people][..., joints])
    errors, radii = np.concatenate(errors, 1), np.concatenate(radii, 1)
    print(f"{name:<26} coverage {np.mean(errors <= radii):.1%}, at 1 s {radii[-1].mean():.2f} m")
