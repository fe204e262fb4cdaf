"""The same motion through different trackers and faults. Usage: trackers.py BAGS

BAGS holds the bags zed, kinect, yolo, yolo_rough and zed_no_tf.
"""

import itertools
import sys
from pathlib import Path

import numpy as np

from pose_forecast_node import Forecaster
from pose_forecast_node.evaluation.scoring import outcomes
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.recordings.playback import answered
from pose_forecast_node.recordings.stream import received_messages
from pose_forecast_node.settings import Settings
from pose_forecast_node.skeleton.geometry import norm

bags, forecaster = Path(sys.argv[1]), Forecaster.load(backend="cpu")


def forecasts(name, every=1, **values):
    pipeline = Pipeline(Settings(**values), forecaster)
    stream = received_messages(bags / name, pipeline.source)
    kept = itertools.islice(stream, 0, None, every)
    return [result for _, result in answered(kept, pipeline.step, name)]


def against(clean, results):
    """Error and coverage at 1 s, for every person in the clean tracks at each shared moment."""
    # To the millisecond: an empty Kinect message has no stamp of its own.
    by_time = {round(r.scene.stamp_ns, -6): r for r in results}
    ours, theirs, covered = [], [], []
    for outcome in outcomes(clean):
        result, truth = by_time.get(round(outcome.item.scene.stamp_ns, -6)), outcome.truth[-1]
        for person, pose in enumerate(outcome.item.scene.tracks.measured if result else ()):
            if np.isnan(pose).any() or np.isnan(truth[person]).all():
                continue
            same = norm(result.present - pose).mean(1).argmin()
            errors = norm(result.positions[-1, same] - truth[person])
            ours.append(np.nanmean(errors))
            theirs.append(
                np.nanmean(
                    norm(outcome.item.positions[-1, ~outcome.item.lost][person] - truth[person])
                )
            )
            covered.extend((errors < result.radii[-1, same])[~np.isnan(errors)])
    error, reference = 1000 * np.mean(ours), 1000 * np.mean(theirs)
    change, coverage = error / reference - 1, np.mean(covered)
    return f"{error:.0f} mm, clean {reference:.0f} mm ({change:+.1%}), coverage {coverage:.1%}"


zed = forecasts("zed")
for name in ("kinect", "yolo"):
    pairs = list(zip(zed, forecasts(name), strict=True))
    worst = max(np.abs(a.positions - b.positions).max(initial=0) for a, b in pairs)
    print(
        f"{name} and zed differ by at most {1000 * worst:.3f} mm in {pairs[-1][1].scene.frame_id}"
    )
print("yolo_rough:", against(zed, forecasts("yolo_rough")))
for every in (2, 6):
    print(f"zed at {30 // every} Hz:", against(zed, forecasts("zed", every)))
# Its forecasts are in the camera's frame; the clean bag's TF brings them to base_link.
pipeline = Pipeline(Settings(), forecaster)
next(received_messages(bags / "zed", pipeline.source))
untilted = forecasts("zed_no_tf")
matrix = pipeline.transforms.lookup("base_link", untilted[-1].scene.frame_id, 0)
for result in untilted:
    for points in (result.positions, result.scene.tracks.window, result.scene.lost.poses):
        points[:] = points @ matrix[:3, :3].T + matrix[:3, 3]
print("zed_no_tf:", against(zed, untilted))
