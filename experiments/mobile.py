"""A simulated base passes real tracks, under six policies. Usage: mobile.py NPZ... [--count N]"""

import argparse
import time
from pathlib import Path

import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.forecast.model_info import FPS, STEP_TIMES
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.messages.footprints import Footprints
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.robot.footprint import REACH_SHARE
from pose_forecast_node.robot.gate import Command, safe_scale
from pose_forecast_node.robot.gate_settings import GateSettings
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation import encounters, mobile
from pose_forecast_node.skeleton.body import BODY_13

SETTINGS = Settings(field_of_view=mobile.FIELD_OF_VIEW, learn=False)
GATE = GateSettings(robot_radius=mobile.RADIUS)
ORACLE, UNHINDERED = "knowing the future", mobile.COURSE / mobile.SPEED
forecaster = Forecaster.load(backend="cpu")


class Rule:
    """Stands in for the network. The tracker, its memory of the lost and the gate are ours."""

    def __init__(self, momentum=0.0, growth=0.0):
        self.momentum, self.growth = momentum, growth / REACH_SHARE

    def predict(self, scene, _ahead):
        tracks, times = scene.tracks, STEP_TIMES[:, None, None]
        span = np.clip(tracks.ages, 1 / FPS, 6 / FPS)[:, None]
        velocity = BODY_13.pelvis @ (tracks.window[-1] - tracks.window[-7]) / span
        positions = tracks.window[-1] + (self.momentum * velocity * times)[:, :, None]
        guessed = np.maximum(tracks.uncertainty, tracks.min_radius)
        return Result.of(scene, positions, guessed + self.growth * times)


def gated(rule=None):
    pipeline = Pipeline(SETTINGS, forecaster)
    pipeline.predictor = rule or pipeline.predictor
    return mobile.GatedPolicy(pipeline, GATE)


def oracle(encounter):
    """It needs no camera, so it also knows of those who come from the side."""
    poses = encounter.poses[:, None]
    volume = Volume.around(BODY_13, poses[:26], np.zeros((26, 1, 13)))
    radii, to_base = volume.radii + SETTINGS.protective_distance, np.eye(4)

    def policy(frame, x, _, speed):
        to_base[0, 3] = -x
        future = Footprints(0, "odom", volume.times, poses[frame : frame + 26], radii, radii)
        return safe_scale(Command(speed), future, to_base, 0, GATE)

    return policy


POLICIES = {
    "lidar alone": lambda _: lambda *_: 1.0,
    "present pose": lambda _: gated(Rule()),
    "constant velocity": lambda _: gated(Rule(momentum=1)),
    "1.6 m/s rule": lambda _: gated(Rule(growth=1.6)),
    ORACLE: oracle,
    "ours": lambda _: gated(),
}


def load(paths):
    """The walks and the standing clips of each file that has any."""
    files = [[clip[:, 0] for _, clip in read_npz(path, BODY_13)] for path in paths]
    return [
        [chosen for clips in files if len(chosen := list(filter(test, clips))) >= 3]
        for test in (encounters.is_walk, encounters.is_standing)
    ]


def make(walks, stands, count, seed=0):
    """Each kind in turn, and each file equally often."""
    rng, kinds = np.random.default_rng(seed), encounters.KINDS
    return [
        encounters.make_encounter(kind, walks[i % len(walks)], stands[i % len(stands)], rng)
        for i in range(count // len(kinds))
        for kind in kinds
    ]


def report(scenes, outcomes):
    kinds = np.array([scene.kind for scene in scenes])
    passable = outcomes[ORACLE][:, 0] < mobile.TIME_LIMIT
    print(f"{len(scenes)} encounters; {passable.sum()} can be passed, and count for time.")
    print("Figures in brackets are for", ", ".join(encounters.KINDS))
    for name, outcome in outcomes.items():
        seconds, gap, closing, seen = outcome.T
        lost, stuck = (seconds - UNHINDERED) * passable, passable & (seconds >= mobile.TIME_LIMIT)

        def by_kind(values):
            parts = " ".join(f"{values[kinds == kind].sum():.0f}" for kind in encounters.KINDS)
            return f"{values.sum():.0f} ({parts})"

        print(
            f"{name}: drove into {(closing <= 0).sum()}, once seen {(seen <= 0).sum()}; "
            f"approaches under 0.2 m {by_kind(closing < 0.2)}, once seen {(seen < 0.2).sum()}; "
            f"under 0.2 m whoever moved {(gap < 0.2).sum()}; "
            f"seconds lost {by_kind(lost)}; unfinished {by_kind(stuck)}"
        )


def never_freezes(stands, count):
    rng, tracked, passed, left = np.random.default_rng(1), np.ones(encounters.FRAMES, bool), 0, 0
    for index in range(count):
        clips = stands[index % len(stands)]
        clip = clips[rng.integers(len(clips))]
        beside = mobile.Encounter("", encounters.standing(clip, 3 + 1j, rng), tracked)
        passed += mobile.drive(beside, gated()).seconds < mobile.TIME_LIMIT
        ahead = mobile.Encounter("", encounters.standing(clip, 0.6, rng), tracked)
        left += mobile.drive(ahead, gated(), -mobile.SPEED).seconds < mobile.TIME_LIMIT
    print(f"Of {count} standing people, passed 1 m beside {passed}, reversed from 0.6 m {left}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tracks", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=200)
    arguments = parser.parse_args()
    walks, stands = load(arguments.tracks)
    scenes = make(walks, stands, arguments.count)
    outcomes = {
        name: np.array([mobile.drive(scene, policy(scene)) for scene in scenes])
        for name, policy in POLICIES.items()
    }
    report(scenes, outcomes)
    never_freezes(stands, arguments.count // 10)
    print(f"{time.process_time():.0f} s of CPU")
