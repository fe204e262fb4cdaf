"""Whether learned radii hold just after a site changes. Usage: site_changes.py HANDOVERS WORK

Both are .npz files. It learns from the first half of one, for at most 200 s, before each change.
"""

import copy
import sys
from pathlib import Path

import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.evaluation.scorecard import Scorecard, format_table
from pose_forecast_node.evaluation.scoring import outcomes, score_outcomes
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.stream import clip_observations
from pose_forecast_node.settings import Settings

FRAMES_AFTER, TRIES = 250, 6
forecaster = Forecaster.load(backend="cpu")
handovers, work = ([c for _, c in read_npz(Path(p), forecaster.skeleton)] for p in sys.argv[1:3])


def learned_from(clips):
    pipeline = Pipeline(Settings(), forecaster)
    for _, frame in zip(range(5000), clip_observations(clips), strict=False):
        pipeline.step(frame)
    return pipeline.learning.learner


def after(learner, clips):
    """Scores of the first ten seconds, from several starts, and how often a move was noticed."""
    card, noticed = Scorecard(), 0
    for first in np.linspace(0, len(clips) - 4, TRIES).astype(int):
        pipeline = Pipeline(Settings(), forecaster)
        pipeline.learning.learner = copy.deepcopy(learner, {id(forecaster): forecaster})
        frames = zip(range(FRAMES_AFTER + 25), clip_observations(clips[first:]), strict=False)
        results = [pipeline.step(frame) for _, frame in frames]
        score_outcomes(card, list(outcomes(results))[:FRAMES_AFTER])
        noticed += bool(pipeline.learning.notes())
    return card.summary(), noticed


half = len(handovers) // 2
handing, working = learned_from(handovers[:half]), learned_from(work[: len(work) // 2])
turn = np.array([[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]])
for name, learner, clips in (
    ("later handovers", handing, handovers[half:]),
    ("camera moved 1 m", handing, [clip + [1, 0, 0] for clip in handovers[half:]]),
    ("camera turned 37 degrees", handing, [clip @ turn for clip in handovers[half:]]),
    ("handovers, then work", handing, work),
    ("work, then handovers", working, handovers),
    ("later work", working, work[len(work) // 2 :]),
):
    scores, noticed = after(learner, clips)
    rows = {key: scores[key] for key in ("mpjpe_mm", "radius_mm", "coverage")}
    print(format_table(name, rows, ".4g"), f"\n  a move was noticed in {noticed} of {TRIES}")
