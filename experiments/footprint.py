"""How well footprints hold real bodies, and how large they are. Usage: footprint.py NPZ...

The share that it prints, on training data, is what REACH_SHARE should be.
"""

import sys
from pathlib import Path

import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.observation import Observation
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.robot.footprint import REACH_SHARE, FloorProjector
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

WINDOWS, SEEN, STILL = 120, 12, 0.1  # from each file; frames shown; metres that no joint moves
ANGLES = np.arange(8) * np.pi / 4
WAYS = np.array([np.cos(ANGLES), np.sin(ANGLES)])
FLESH = BODY_13.thickness
forecaster, settings = Forecaster.load(backend="cpu"), Settings(learn=False)


def measure(window, legs):
    """The share that each step and direction needs, and the cloud's radius if they are still."""
    pipeline, shown = Pipeline(settings, forecaster), window[:SEEN].copy()
    shown[:, BODY_13.legs > 0] *= 1 if legs else np.nan
    for frame, pose in enumerate(shown, 1):
        result = pipeline.step(Observation(frame * 40_000_000, "odom", pose[None] + [3, 0, 0]))
    discs = FloorProjector(BODY_13).project(result, None, [])
    truth = ((window[SEEN:, :, :2] + [3, 0]) @ WAYS + FLESH[:, None]).max(1)
    ours = discs.centres[1:, 0] @ WAYS + FLESH[:, None]
    margins = (discs.radii[1:, 0] - FLESH)[..., None] / REACH_SHARE + 1e-9
    radius = norm(discs.swept(settings.horizon)[:, :2] - discs.centres[0, 0].mean(0)).max()
    still = norm(window - window[0]).max() < STILL
    return ((truth[:, None] - ours) / margins).min(1), radius if still else np.nan


rng, windows = np.random.default_rng(0), []
for path in sys.argv[1:]:
    clips = [clip[:, 0] for _, clip in read_npz(Path(path), BODY_13)]
    clips = [clip for clip in clips if len(clip) > SEEN + 25 and not np.isnan(clip).any()]
    for index in rng.integers(len(clips), size=WINDOWS):
        windows.append(clips[index][rng.integers(len(clips[index]) - SEEN - 25) :][: SEEN + 25])
for legs in (True, False):
    needed, radii = map(np.array, zip(*(measure(window, legs) for window in windows), strict=True))
    radii = radii[~np.isnan(radii)]
    print(
        f"Legs {'seen' if legs else 'hidden'}: the reach of {len(windows)} bodies is held "
        f"{(needed <= REACH_SHARE).mean():.1%} of the time; {settings.coverage:.0%} needs a share "
        f"of {np.quantile(needed, settings.coverage):.2f}. {len(radii)} still people have a radius "
        f"of {np.median(radii):.2f} m (median), and {(radii < 0.8).mean():.0%} are under 0.8 m."
    )
