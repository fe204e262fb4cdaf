"""Several cameras against one. Usage: fusion.py bags BAG... | simulated CLIPS.npz | cost"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.scoring import outcomes
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.playback import run_recording
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.cameras import SimulatedCamera, film
from pose_forecast_node.simulation.people import crowd
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm, resample

START = 10**18
forecaster = Forecaster.load(backend="cpu")


def travel_errors(fused, alone):
    """Of each joint's forecast travel over 1 s, against what the one camera then measured."""
    stamps, ours, theirs = np.array([result.scene.stamp_ns for result in fused]), [], []
    for outcome in outcomes(alone):
        one, nearest = outcome.item, np.abs(stamps - outcome.item.scene.stamp_ns).argmin()
        both, tracked = fused[nearest], one.positions[-1, ~one.lost]
        if abs(stamps[nearest] - one.scene.stamp_ns) > 40e6 or not len(both.person_ids):
            continue
        for now, later, forecast in zip(
            one.scene.tracks.measured, outcome.truth[-1], tracked, strict=True
        ):
            if np.isfinite(later - now).any():
                same = np.nanmean(norm(both.present - now), 1).argmin()
                ours.extend(norm(both.positions[-1, same] - both.present[same] - (later - now)))
                theirs.extend(norm(forecast - later))
    return 1000 * np.nanmean(ours), 1000 * np.nanmean(theirs)


def bag(path):
    def results(topic):
        pipeline = Pipeline(Settings(input_topic=topic), forecaster)
        return [result for _, result in run_recording(Path(path), pipeline)]

    topics = "/cam_a/skeletons", "/cam_b/skeletons"
    fused, people = results(",".join(topics)), 2 if "pair" in path else 1
    right = np.mean([len(result.person_ids) == people for result in fused])
    ids = {person for result in fused for person in result.person_ids.tolist()}
    seconds = (fused[-1].scene.stamp_ns - fused[0].scene.stamp_ns) / 1e9
    print(f"{path}: {len(fused)} forecasts, head count right in {right:.1%}, ", end="")
    print(f"{len(ids) - people} changes of id in {seconds:.0f} s")
    for topic in topics:
        errors = travel_errors(fused, results(topic))
        print("  travel against {}: fused {:.0f} mm, alone {:.0f}".format(topic, *errors))


def watched(clip, cameras, seed=0, **values):
    topics = ",".join(camera.name for camera in cameras)
    pipeline = Pipeline(Settings(input_topic=topics, **values), forecaster)
    for camera in cameras:
        pipeline.transforms.add(camera.transform("odom"), static=True)
    frames, results = list(film(clip, cameras, START, seed)), []
    started = time.thread_time()
    for received_ns, seen in frames:
        with suppress(InputError):
            results.append(pipeline.step(seen, received_ns))
    return list(filter(None, results)), time.thread_time() - started


def simulated(path):
    faults = {"noise": 0.01, "bias": 0.04, "occlusion": True}
    front = SimulatedCamera("a", (3.5, 0, 1.2), **faults)
    side = SimulatedCamera("b", (-1, 3.5, 1.2), skew=0.02, delay=0.08, **faults)
    errors, counts = {1: [], 2: []}, []
    for seed, (_, clip) in enumerate(read_npz(Path(path), BODY_13)):
        clip = clip[:250] - [1, 1, 0] * clip[:250].mean((0, 1, 2))
        for cameras in ([front], [front, side]):
            for result in watched(clip, cameras, seed, learn=False)[0][10:]:
                moment = np.array([(result.scene.stamp_ns - START) / 1e9])
                truth = resample(moment, np.arange(len(clip)) / 25, clip)[0]
                gaps = norm(truth[:, None] - result.present)
                gaps = gaps[np.arange(len(truth)), gaps.mean(2).argmin(1)]
                errors[len(cameras)].extend(gaps[front.hidden(truth)])
                counts += [len(result.person_ids) == len(truth)] * (len(cameras) - 1)
    one, two = (1000 * np.mean(gaps) for gaps in errors.values())
    print(
        f"Joints hidden from the first camera: {one:.0f} mm off with it alone, {two:.0f} with two"
    )
    print(f"Head count right in {np.mean(counts):.1%}")


def cost():
    places = [(6, 2, 1.5), (-6, 2, 1.5), (0, 9, 1.5), (0, -5, 1.5)]
    cameras = [SimulatedCamera(f"c{i}", place) for i, place in enumerate(places)]
    for count in (1, 4, 1, 4):
        results, seconds = watched(crowd(4, 12), cameras[:count])
        print(f"{count} cameras, 4 people: {1000 * seconds / 12:.0f} ms of CPU a second, ", end="")
        print(f"{len(results) / 12:.1f} forecasts a second")


if __name__ == "__main__":
    if sys.argv[1] == "cost":
        cost()
    for argument in sys.argv[2:]:
        {"bags": bag, "simulated": simulated}[sys.argv[1]](argument)
