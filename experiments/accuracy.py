"""The model card's table, and the table of learning on site. Usage: accuracy.py DATA [MODEL]

DATA holds cmu/, handover/ and trackers/.
"""

import sys
from pathlib import Path

from pose_forecast_node import Forecaster
from pose_forecast_node.evaluation.scorecard import Scorecard
from pose_forecast_node.evaluation.scoring import outcomes, score_outcomes, score_windows
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.settings import Settings

SETS = ("steps", "work", "walk", "daily", "close", "run", "handover", "pairs", "solo")
data = Path(sys.argv[1])
forecaster = Forecaster.load(*sys.argv[2:], backend="cpu")
paths = {name: next(data.glob(f"*/test_{name}.npz")) for name in SETS}


def windows_of(clips):
    card = Scorecard()
    for clip in clips:
        score_windows(card, forecaster, clip)
    return card.summary()


def cells(scores, scale=1, digits=0):
    return " / ".join("-" if x is None else f"{scale * x:.{digits}f}" for x in scores.values())


def row(name, scores, *more):
    shares = (cells(scores[k], 100, 1) for k in ("coverage", "onset_coverage", "body_coverage"))
    errors, still = scores["mpjpe_mm"], scores["baselines"]["hold_still"]["mpjpe_mm"]
    radius = f"{scores['radius_mm']['600'] / 1000:.3f}"
    columns = name, cells(errors, 1, 1), cells(still, 1, 1), *shares, radius, *more
    print("|", " | ".join(columns), "|", flush=True)


COLUMNS = "| MPJPE, mm | Hold still | Coverage, % | At onsets | Whole bodies | Radius at 0.6 s, m |"
print(f"At 200 / 400 / 600 / 1000 ms\n\n| Each window {COLUMNS} Partner not shown |")
for name, path in paths.items():
    clips = [clip for _, clip in read_npz(path, forecaster.skeleton)]
    alone = ""
    if all(clip.shape[1] == 2 for clip in clips):
        alone = cells(windows_of(c[:, [p]] for c in clips for p in (0, 1))["mpjpe_mm"], 1, 1)
    row(name, windows_of(clips), alone)

print(f"\n| Streamed from cold {COLUMNS}")
for name in ("handover", "work"):
    for learn in (False, True):
        pipeline = Pipeline(Settings(learn=learn), forecaster)
        scored = list(outcomes(result for _, result in run_recording(paths[name], pipeline)))
        for part, first in (("all", 0), ("last third", 2 * len(scored) // 3)):
            score_outcomes(card := Scorecard(), scored[first:])
            row(f"{name}, learn {'on' if learn else 'off'}, {part}", card.summary())
