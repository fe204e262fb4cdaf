"""Accuracy on the test sets. Usage: accuracy.py DATA [MODEL], DATA holding cmu/ and handover/."""

import sys
from pathlib import Path

import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.evaluation.scorecard import Scorecard, format_summary, format_table
from pose_forecast_node.evaluation.scoring import outcomes, score_outcomes, score_windows
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.settings import Settings

data = Path(sys.argv[1])
forecaster = Forecaster.load(*sys.argv[2:], backend="cpu")
handovers = data / "handover/test_handover.npz"


def windows_of(clips):
    card = Scorecard()
    for clip in clips:
        score_windows(card, forecaster, clip)
    return card.summary()


for path in (data / "cmu/test_pairs.npz", data / "cmu/test_solo.npz", handovers):
    clips = [clip for _, clip in read_npz(path, forecaster.skeleton)]
    print(f"\n== {path.name}\n{format_summary(windows_of(clips))}")
    if clips[0].shape[1] == 2:
        alone = windows_of(clip[:, [person]] for clip in clips for person in (0, 1))
        print(format_table("\nMPJPE, mm", {"partner not shown": alone["mpjpe_mm"]}))

print("\n== The handovers streamed in order: the last third")
for learn in (False, True):
    results = [r for _, r in run_recording(handovers, Pipeline(Settings(learn=learn), forecaster))]
    last_third = list(outcomes(results))[2 * len(results) // 3 :]
    # As in the protocol: a whole window before, and a whole second after.
    whole = [
        o for o in last_third if o.item.scene.seconds > 0.35 and not np.isnan(o.truth[-1]).all()
    ]
    for name, chosen in (("whole windows", whole), ("every frame", last_third)):
        score_outcomes(card := Scorecard(), chosen)
        scores = card.summary()
        rows = {key: scores[key] for key in ("mpjpe_mm", "radius_mm", "coverage")}
        print(format_table(f"learn={learn}, {name}"[:23], rows, ".4g"))
