"""A day's frames through the pipeline, hour by hour. Usage: day.py CLIPS.npz [HOURS [RATE]]"""

import os
import sys
import time

import numpy as np
from visitors import RATE, visitors

from pose_forecast_node._util.timing import peak_memory_mb
from pose_forecast_node.errors import InputError
from pose_forecast_node.learning.ground_truth import GroundTruthBuffer
from pose_forecast_node.observation import NANOSECONDS, Observation
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.skeleton.geometry import norm

rate = int(sys.argv[3]) if sys.argv[3:] else RATE
pipeline, ground_truth, stream = Pipeline(), GroundTruthBuffer(), visitors(sys.argv[1], rate=rate)
rng, stamp = np.random.default_rng(1), 10**18
print("hour  peak MB  step p50 ms  p99  error at 1 s, mm  within radius  refused  ids  held, s")
for hour in range(int(sys.argv[2]) if sys.argv[2:] else 24):
    costs, totals, refused = np.full(3600 * rate, np.nan), np.zeros(3), 0
    ids, held = set(), 0
    if hour % 5 == 4:
        stamp += int(rng.choice([-600, 600])) * NANOSECONDS  # the clock jumps
    for frame, (poses, labels) in zip(range(len(costs)), stream, strict=False):
        stamp += NANOSECONDS // rate
        if (fault := rng.random()) < 0.02:
            continue  # lost
        late = NANOSECONDS // 10 * (fault > 0.998)
        start = time.thread_time()
        try:
            result = pipeline.step(Observation(stamp - late, "odom", poses, labels))
        except InputError:
            refused += 1
            continue
        ids.update(result.person_ids.tolist())
        held = max(held, result.unseen_for.max(initial=0))
        if len(result.scene.tracks.ids) == 2:
            costs[frame] = time.thread_time() - start
        for outcome in ground_truth.advance(result.scene, None if frame % 10 else result):
            errors = norm(outcome.item.positions[-1, ~outcome.item.lost] - outcome.truth[-1])
            within = errors <= outcome.item.radii[-1, ~outcome.item.lost]
            totals += np.nansum(errors), within.sum(), np.isfinite(errors).sum()
    p50, p99 = 1000 * np.nanpercentile(costs, [50, 99])
    print(
        f"{hour + 1:4d} {peak_memory_mb(os.getpid()):8.1f} {p50:12.2f} {p99:4.1f} "
        f"{1000 * totals[0] / totals[2]:17.1f} {totals[1] / totals[2]:14.2%} {refused:8d} "
        f"{len(ids):4d} {held:8.1f}",
        flush=True,
    )
