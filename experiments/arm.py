"""A simulated UR5e beside recorded people, in closed loop. Usage: arm.py CLIPS.npz... [--frames N]

The arm runs a pick-and-place cycle on a table, and obeys each policy's speed scale late and with
braking. The people do not react to it. Every policy but the first sees them through a faulty
tracker, and all go through the same stopping rule, at the default parameters.
"""

import argparse
import copy
import math
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from pose_forecast_node._util.timing import Timing
from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.baselines import kalman
from pose_forecast_node.evaluation.production import Production, walking_reach
from pose_forecast_node.forecast.model_info import FPS, HORIZON
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.robot.model import Robot
from pose_forecast_node.robot.separation import SeparationMonitor, forecast_reach
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation import arm as ur5e
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

SETTINGS, FRAME, FRAME_NS = Settings(robot="urdf"), "odom", NANOSECONDS // FPS
TRACKER_DELAY = 1  # frames. With the arm's reaction_time, 0.12 s from capture to braking
WARM_UP = 10  # frames for which the arm waits: people appear from nowhere when a clip starts
FAULTS = 0.05  # the share of frames, and of joints, that the tracker loses
TABLE, NEAREST, FURTHEST, PEDESTAL = 0.75, 1.0, 1.5, 0.6  # metres
TOO_NEAR, TOWARD = 0.1, 0.001  # metres, and m/s
ORACLE, RULE, OURS = "Knowing the future", "1.6 m/s rule", "Ours"


def place(clip, rng):
    """Facing a spot where someone will stand, and where nobody walks through the pedestal."""
    pelvises = (BODY_13.pelvis @ clip).reshape(-1, 3)[:, :2] @ [1, 1j]
    while True:
        heading = rng.uniform(0, math.tau)
        base = rng.choice(pelvises) - rng.uniform(NEAREST, FURTHEST) * np.exp(1j * heading)
        if np.abs(pelvises - base).min() > PEDESTAL:
            floor = np.median(clip[..., 2].min((1, 2))) - 0.08
            return ur5e.mounting(FRAME, np.array([base.real, base.imag, floor + TABLE]), heading)


def tracked(clip, start_ns, rng):
    """Lost frames and joints, holes in the depth, a shuffled order and reissued ids."""
    labels = np.arange(clip.shape[1])
    for index, poses in enumerate(clip):
        poses, chance = poses.copy(), rng.random(poses.shape[:2])
        poses[chance < FAULTS] = np.nan
        poses[chance > 0.998] += rng.normal(0, 1, 3)
        labels = labels + 2 * (rng.random(len(labels)) < 0.005)
        order = rng.permutation(len(poses))
        seen = Observation(
            start_ns + index * FRAME_NS, FRAME, poses[order], tuple(labels[order].tolist())
        )
        yield None if rng.random() < FAULTS else seen


def spaces(pipeline, clip, start_ns, rng):
    """What the node knows at each frame of the clip, or None. Each clip starts in an empty room."""
    with suppress(InputError):
        pipeline.step(Observation(start_ns - FRAME_NS, FRAME, clip[0, :0]))
    pipeline.forget_lost()
    frames = [None] * TRACKER_DELAY + list(tracked(clip, start_ns, rng))
    for index, seen in enumerate(frames[: len(clip)]):
        with suppress(InputError):
            if seen:
                pipeline.step(seen)
                pipeline.learning.learn()
        try:
            yield pipeline.occupancy.at(start_ns + index * FRAME_NS)
        except InputError:
            yield None


def true_reach(clip, start_ns, space):
    first = max((space.result.scene.stamp_ns - start_ns) // FRAME_NS, 0)
    future = clip.take(first + np.arange(HORIZON + 1), 0, mode="clip")
    return Volume.around(BODY_13, future, np.zeros(future.shape[:3]))


def kalman_reach(space):
    still = walking_reach(space, 0)
    positions = still.positions.copy()
    positions[1:, ~space.result.lost] = kalman(space.result.scene.tracks.window)
    return Volume(still.times, positions, still.radii, BODY_13)


def run(robot, reach, clip, known, start_ns, phase, planned):
    """The production, the frames spent moving toward someone too near, and the CPU time of each."""
    arm = ur5e.SimulatedArm(SETTINGS.reaction_time, SETTINGS.stopping_time, phase)
    monitor, production = SeparationMonitor(SETTINGS, robot, reach), Production()
    if planned:
        monitor.trajectory = arm.trajectory(len(clip) / FPS + 1, start_ns)
    joints, scales, costs = [], [], []
    for index, space in enumerate(known):
        now = start_ns + index * FRAME_NS
        joints.append(arm.joints)
        robot.hear_joints(zip(ur5e.JOINTS, joints[-1].tolist(), strict=True), now)
        started = time.thread_time()
        scales.append(monitor.speed_scale(space, now) if space else monitor.stop(now))
        scaled = time.thread_time()
        if space and reach is forecast_reach:
            monitor.separation(space)
        costs.append((scaled - started, time.thread_time() - started))
        arm.run(scales[-1] * (index >= WARM_UP), 1 / FPS)
    state = robot.state(FRAME, now)
    centres = robot.kinematics.centres(np.array(joints), state.root)
    bodies, breaches = Volume.around(BODY_13, clip, np.zeros(clip.shape[:3])), 0
    balls = bodies.balls(bodies.times)
    for index in range(WARM_UP, len(clip) - 1):
        before, after = (
            norm(centres[index : index + 2, :, None] - balls[index, :, :3])
            - balls[index, :, 3]
            - state.cover.radii[:, None]
        )
        # Each sphere against the nearest part of a body.
        before, after = before.min(1), after.min(1)
        gap = before[before - after > TOWARD / FPS].min(initial=np.inf)
        breaches += gap < TOO_NEAR
        production.closest = min(production.closest, gap)
        production.add(1 / FPS, scales[index], np.inf)
    production.worked = min(arm.progress - phase, production.seconds)
    return production, breaches, costs


def reach_missed(clip, known, start_ns, spot):
    """For each frame, whether a body came nearer to that spot than we allowed, 0.4 s on."""
    for space in filter(None, known[WARM_UP:-WARM_UP]):
        true, ours = (
            reach.clearance(spot[None], np.zeros(1))[10, 0]
            for reach in (true_reach(clip, start_ns, space), forecast_reach(space))
        )
        yield true < ours


def benchmark(path, frames, seed):
    clips = [
        c for _, c in read_npz(path, BODY_13) if len(c) > 3 * WARM_UP and not np.isnan(c).any()
    ]
    clips = clips[:: max(round(sum(map(len, clips)) / frames), 1)]
    rng, pipeline, start_ns = np.random.default_rng(seed), Pipeline(Settings()), 0
    described = Robot(SETTINGS, TfBuffer())
    described.describe(ur5e.urdf())
    totals, breaches, costs, missed = {}, {}, {}, []
    for clip in clips:
        start_ns += 5 * NANOSECONDS
        known = list(spaces(pipeline, clip, start_ns, rng))
        described.transforms.add(base := place(clip, rng), static=True)
        missed += reach_missed(clip, known, start_ns, np.add(base.pose[:3], [0, 0, 0.3]))
        phase = rng.uniform(0, ur5e.CYCLE_TIME)
        policies = {
            ORACLE: (partial(true_reach, clip, start_ns), True),
            RULE: (walking_reach, True),
            "Present pose": (partial(walking_reach, speed=0), True),
            "Kalman filter": (kalman_reach, True),
            OURS: (forecast_reach, True),
            "Ours, by TF alone": (forecast_reach, False),
        }
        for name, (reach, planned) in policies.items():
            one = run(copy.copy(described), reach, clip, known, start_ns, phase, planned)
            totals.setdefault(name, Production()).merge(one[0])
            breaches[name] = breaches.get(name, 0) + one[1]
            costs.setdefault(name, []).extend(one[2])
        start_ns += len(clip) * FRAME_NS
    best, rule = totals[ORACLE], totals[RULE]
    print(f"\n{path.name}: {len(clips)} clips, {best.seconds / 60:.1f} minutes")
    print(f"A body came nearer than our reach in {np.mean(missed):.2%} of frames.")
    print(f"{'':20}production  won back  stops/min  closest, m  frames too near")
    for name, total in totals.items():
        won = (total.kept - rule.kept) / (best.kept - rule.kept)
        print(
            f"{name:20}{total.kept:10.1%}{won:10.0%}{60 * total.stops / total.seconds:11.1f}"
            f"{total.closest:12.3f}{breaches[name]:17}",
            flush=True,
        )
    for what, taken in zip(
        ("The scale", "All three topics"), np.transpose(costs[OURS]), strict=True
    ):
        print("{}: {} ms of CPU at the median, {} at p99".format(what, *Timing.of(list(taken))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--frames", type=int, default=12_000, help="about so many from each file")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for path in arguments.clips:
        benchmark(path, arguments.frames, arguments.seed)
