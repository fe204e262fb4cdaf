"""Real occlusion, and people who walk out of view. Usage: presence.py TWO_CAMERA_BAG WALKS_NPZ"""

import bisect
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import Observation, StampedTransform
from pose_forecast_node.occupancy.volume import Volume
from pose_forecast_node.perception.sources.rig import Rig
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.recordings.playback import placed_observations
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm

FRAME_NS = 33_333_333
forecaster, nobody = Forecaster.load(backend="cpu"), np.empty((0, 13, 3))


def camera(name):
    settings = Settings(input_topic=f"/{name}/skeletons")
    return [seen for _, seen in placed_observations(Path(sys.argv[1]), Rig(BODY_13, settings))]


def occlusion(frames, truth):
    """Shares of true people whose pelvis, and any of whose joints, are outside our volume."""
    pipeline, results, last = Pipeline(Settings(), forecaster), [], frames[0].stamp_ns
    for seen in frames:
        # The recording left out its empty frames, and silence would count as safe.
        empty = range(last + 3 * FRAME_NS, seen.stamp_ns - FRAME_NS, FRAME_NS)
        for one in [*(Observation(stamp, seen.frame_id, nobody) for stamp in empty), seen]:
            with suppress(InputError):
                results.append(pipeline.step(one))
        last = seen.stamp_ns
    stamps, outside = [result.scene.stamp_ns for result in results], []
    everyone = max(len(seen.poses) for seen in frames)
    start = next(seen.stamp_ns for seen in frames if len(seen.poses) == everyone)
    for seen in (seen for seen in truth if start <= seen.stamp_ns <= last):
        volume = Volume.of(results[bisect.bisect(stamps, seen.stamp_ns) - 1], BODY_13, 0.6)
        for pose in seen.poses:
            points = np.vstack([BODY_13.pelvis @ np.nan_to_num(pose), pose])
            gaps = volume.clearance(points, np.zeros(14)).min(0)
            outside.append((gaps[0] > 0, (gaps > 0).any()))
    return "{:.2%} by the pelvis, {:.2%} by any joint".format(*np.mean(outside, 0)), len(outside)


def released_after(clip):
    """Seconds from the last frame until the forecast is empty. The robot is where they set out."""
    pipeline = Pipeline(Settings(robot="tool0:0.1", learn=False), forecaster)
    pose = (*(BODY_13.pelvis @ clip[0, 0]), 0, 0, 0, 1)
    pipeline.transforms.add(StampedTransform("odom", "tool0", 0, pose), static=True)
    for frame, poses in enumerate([*clip, *[nobody] * 50], 1):
        with suppress(InputError):
            if not len(pipeline.step(Observation(frame * 40_000_000, "odom", poses)).person_ids):
                return (frame - len(clip)) / 25
    return np.inf


a, b = camera("cam_a"), camera("cam_b")
print("Outside our occupancy, a in and b true: {} of {}".format(*occlusion(a, b)))
print("Outside our occupancy, b in and a true: {} of {}".format(*occlusion(b, a)))
clips = [clip for _, clip in read_npz(Path(sys.argv[2]), BODY_13)]
walks = [clip for clip in clips if norm(BODY_13.pelvis @ (clip[-1, 0] - clip[0, 0])) > 1]
times = np.array([released_after(clip) for clip in walks])
print(f"Released within 2 s: {(times <= 2).sum()} of {len(walks)} walks, in {len(clips)} clips")
