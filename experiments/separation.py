"""A simulated robot beside recorded people, under four policies. Usage: separation.py CLIPS.npz...

The robot is an arm of four 10 cm spheres that stands still, put at 12 random places and headings
within 1.5 m of the floor that each clip uses. A policy slows it in a frame if it foresees a body
within the protective distance during the horizon. A breach is missed if the people really do come
that near within the horizon, and the policy did not slow.
"""

import sys
from pathlib import Path

import numpy as np

from pose_forecast_node.evaluation.baselines import hold_still, kalman
from pose_forecast_node.evaluation.scoring import outcomes
from pose_forecast_node.forecast.model_info import FPS, STEP_TIMES
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.stream import clip_observations
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13

PLACES, REACH, HEIGHTS = 12, np.array([0, 0, 0.3, 0.6]), np.array([0.4, 0.8, 1.0, 1.0])
DEFAULTS = Settings()
COVERAGES = (DEFAULTS.coverage, 0.9, 0.8)


def robots(clip, rng):
    low, high = clip.min((0, 1, 2)), clip.max((0, 1, 2))
    bases = rng.uniform(low[:2] - 1.5, high[:2] + 1.5, (PLACES, 2)) @ [1, 1j]
    ground = bases[:, None] + REACH * np.exp(2j * np.pi * rng.random((PLACES, 1)))
    floor = np.median(clip[..., 2].min((1, 2))) - 0.08
    return np.stack([ground.real, ground.imag, floor + HEIGHTS + 0 * ground.real], -1).reshape(
        -1, 3
    )


def breaches(now, future, uncertainty, centres):
    """(26, places): whether each robot is too near at each step."""
    positions = np.concatenate([now[None], future])
    doubts = np.concatenate(
        [np.zeros((1, *now.shape[:2])), np.broadcast_to(uncertainty, future.shape[:3])]
    )
    gaps = Volume.around(BODY_13, positions, doubts).clearance(centres, np.full(len(centres), 0.1))
    return gaps.reshape(26, PLACES, -1).min(2) < DEFAULTS.protective_distance


for path in map(Path, sys.argv[1:]):
    rng, found = np.random.default_rng(0), {}
    clips = [clip for _, clip in read_npz(path, BODY_13)]
    places = [robots(clip, rng) for clip in clips]
    # As the node runs: it learns as it goes.
    runs = (map(Pipeline(Settings(coverage=c)).step, clip_observations(clips)) for c in COVERAGES)
    for outcome, *looser in list(zip(*map(outcomes, runs), strict=True))[::3]:
        result, window = outcome.item, outcome.item.scene.tracks.window
        if np.isnan(outcome.truth).any():
            continue
        policies = {
            "what really happened": (outcome.truth, 0),
            "present pose only": (hold_still(window), 0),
            "1.6 m/s assumption": (hold_still(window), 1.6 * STEP_TIMES[:, None, None]),
            "Kalman filter": (kalman(window), 0),
        }
        for coverage, ours in zip(COVERAGES, (outcome, *looser), strict=True):
            policies[f"ours, coverage {coverage}"] = ours.item.positions, ours.item.radii
        for name, (future, uncertainty) in policies.items():
            found.setdefault(name, []).append(
                breaches(window[-1], future, uncertainty, places[result.scene.segment - 1])
            )
    for horizon in (DEFAULTS.horizon, 1.0):
        slowed = {
            name: np.array(rows)[:, : round(horizon * FPS) + 1].any(1)
            for name, rows in found.items()
        }
        true, new = slowed["what really happened"], ~slowed["present pose only"]
        print(
            f"\n{path.name}, {horizon} s: {true.sum()} breaches ahead, "
            f"{(true & new).sum()} not yet begun"
        )
        for name, slow in slowed.items():
            print(
                f"  {name:<22} slowed {slow.mean():6.1%}  missed {np.mean(~slow[true]):6.2%}"
                f"  of those not yet begun {np.mean(~slow[true & new]):7.2%}"
            )
