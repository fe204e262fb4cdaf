"""The live node under a faulty tracker that is killed now and then, and then under a flood.

Usage: soak.py CLIPS.npz [MINUTES [NODE ARGUMENTS]]
"""

import multiprocessing
import sys
import time
from collections import deque

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2
from visitors import RATE, visitors

from pose_forecast_node import Forecaster
from pose_forecast_node._util.timing import Timing, peak_memory_mb
from pose_forecast_node.messages.common import stamp_of
from pose_forecast_node.observation import Observation
from pose_forecast_node.ros import environment as ros
from pose_forecast_node.ros.tools.audience import SETTLE
from pose_forecast_node.ros.tools.harness import node_process
from pose_forecast_node.ros.tools.player import as_cloud
from pose_forecast_node.simulation.people import crowd

JITTER = 0.002  # seconds


def tracker(path, rate, places, seconds, sent):
    rng, recent = np.random.default_rng(), deque(maxlen=3)
    with ros.ros_context() as context:
        publisher = ros.new_node("tracker", context).create_publisher(PointCloud2, "skeletons", 10)
        while not publisher.get_subscription_count():
            time.sleep(0.02)
        start = time.monotonic() + SETTLE
        stream = visitors(path, places, rng.integers(2**32), rate)
        for frame, (poses, labels) in zip(range(round(rate * seconds)), stream, strict=False):
            due = start + (frame + rng.normal(0, JITTER * RATE)) / rate
            cloud = as_cloud(Observation(0, "odom", poses, labels))
            time.sleep(max(due - time.monotonic(), 0))
            cloud.header.stamp.sec, cloud.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
            recent.append(cloud)
            if (fault := rng.random()) > 0.02:  # otherwise it is lost
                publisher.publish(recent[0] if fault > 0.995 else cloud)
                sent.value += 1
            time.sleep(0.3 / rate)  # leaves the cores to the node
        time.sleep(0.2)


def main(path, minutes="20", *arguments):
    ros.stay_on_loopback()
    latencies, values, spawn = [], {}, multiprocessing.get_context("spawn")

    # The same fixed work once a second, which tells a slower machine from a slower node.
    control, history, controls = Forecaster.load(backend="cpu"), crowd(2, 1)[:10], []

    def on_forecast(cloud):
        latencies.append((cloud.height, (time.time_ns() - stamp_of(cloud.header)) / 1e9))
        if len(latencies) % RATE == 0 and rate == RATE:
            start = time.perf_counter()
            control.predict(history)
            controls.append(time.perf_counter() - start)

    def on_status(array):
        values.update({item.key: item.value for item in array.status[0].values})

    with (
        node_process(["--log-level", "error", *arguments]) as process,
        ros.ros_context() as context,
    ):
        node = ros.new_node("listener", context)
        node.create_subscription(PointCloud2, "pose_forecast/forecast", on_forecast, 1000)
        node.create_subscription(PointCloud2, "pose_forecast/features", lambda _: None, 1, raw=True)
        node.create_subscription(DiagnosticArray, "/diagnostics", on_status, 10)
        phases = [(RATE, 2, 30 * float(minutes) / 5)] * 10 + [(10 * RATE, n, 20) for n in (2, 12)]
        print(
            "  Hz    sent  answered  dropped  people  p50 ms  p99 ms  peak MB  error mm  control ms"
        )
        with ros.executor_for(node) as executor:
            for rate, places, seconds in phases:
                sent, dropped = spawn.Value("i", 0, lock=False), int(values.get("dropped", 0))
                latencies.clear()
                controls.clear()
                child = spawn.Process(target=tracker, args=(path, rate, places, seconds + 9, sent))
                child.start()
                for limit in (seconds + 1, 1.2):  # then the last diagnostics
                    deadline = time.monotonic() + limit
                    while time.monotonic() < deadline:
                        executor.spin_once(0.1)
                    child.kill()
                people, taken = np.transpose(latencies)
                usual = people == 2 if places == 2 else people > 0
                p50, p99 = Timing.of(taken[usual].tolist())
                dropped = int(values["dropped"]) - dropped
                print(
                    f"{rate:4d} {sent.value:7d} {len(taken):9d} {dropped:8d}"
                    f" {people[usual].mean():7.0f} {p50:7.2f} {p99:7.2f}"
                    f" {peak_memory_mb(process.pid):8.1f} {values.get('recent_error_mm', '-'):>9}"
                    f" {1000 * np.median(controls or np.nan):11.2f}",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
