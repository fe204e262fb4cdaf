"""The live node with two faulty trackers and an arm from a URDF. Usage: soak.py CLIPS.npz [MINUTES]

In each of ten phases one publisher is killed, and then the others. Two floods follow.
"""

import itertools
import multiprocessing
import os
import sys
import time
from collections import deque
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Float32
from std_srvs.srv import Trigger
from visitors import RATE, visitors

from pose_forecast_node import Forecaster
from pose_forecast_node._util.timing import Timing, peak_memory_mb
from pose_forecast_node.bench.node import ROBOT_OUTPUTS
from pose_forecast_node.observation import Observation
from pose_forecast_node.outputs import forecast_cloud
from pose_forecast_node.ros import environment as ros
from pose_forecast_node.ros.tools.arm import ArmDriver
from pose_forecast_node.ros.tools.harness import node_process
from pose_forecast_node.ros.tools.player import as_cloud
from pose_forecast_node.simulation.arm import urdf
from pose_forecast_node.simulation.people import crowd

TOPICS = ("cam_a", "cam_b")
JITTER, NOISE = 0.002, 0.005  # seconds and metres
ARM_AWAY = np.array([0, -2.5, 0])  # from the middle of the first people
AFTER_KILL = 1.5  # seconds
HEADINGS = (
    "   Hz    sent  answered  dropped  people  p50 ms  p99 ms  peak MB  CPU %  control ms"
    "  mean scale  killed  ms to stop"
)


def tracker(topic, path, rate, places, seed, ready, sent):
    """Both see the same people, each with noise and lost and late frames of its own."""
    rng, recent = np.random.default_rng(), deque(maxlen=3)
    stream = visitors(path, places, seed, rate)
    next(stream)  # reads the clips
    with ros.ros_context() as context:
        publisher = ros.new_node(topic, context).create_publisher(PointCloud2, topic, 10)
        while not publisher.get_subscription_count():
            time.sleep(0.02)
        ready.wait()
        start = time.monotonic() + TOPICS.index(topic) / rate / 2
        for frame, (poses, labels) in enumerate(stream):
            due = start + (frame + rng.normal(0, JITTER * RATE)) / rate
            poses = poses + rng.normal(0, NOISE, poses.shape) * (poses != 0)
            cloud = as_cloud(Observation(0, "world", poses, labels))
            time.sleep(max(due - time.monotonic(), 0))
            cloud.header.stamp.sec, cloud.header.stamp.nanosec = divmod(time.time_ns(), 10**9)
            recent.append(cloud)
            if (fault := rng.random()) > 0.02:  # otherwise it is lost
                publisher.publish(recent[0] if fault > 0.995 else cloud)
                sent.value += topic == TOPICS[0]
            time.sleep(0.3 / rate)  # leaves the cores to the node


def arm(ready):
    with ros.ros_context() as context:
        driver, node = ArmDriver(), ros.new_node("arm", context)
        ready.wait()
        driver.attach(node)
        driver.start()
        with ros.executor_for(node) as executor:
            while True:
                executor.spin_once(0.1)


class Listener:
    """Hears every output, as a robot would."""

    def __init__(self, node, executor):
        self._executor = executor
        self.latencies, self.scales, self.controls, self.dropped = [], [], [], 0
        # The same fixed work once a second, which tells a slower machine from a slower node.
        self._control, self._history = Forecaster.load(backend="cpu"), crowd(2, 1)[:10]
        for name, kind in ROBOT_OUTPUTS:
            kind = ros.message_class(kind)
            node.create_subscription(kind, f"pose_forecast/{name}", lambda _: None, 1, raw=True)
        node.create_subscription(PointCloud2, "pose_forecast/forecast", self._on_forecast, 1000)
        node.create_subscription(Float32, "pose_forecast/speed_scale", self._on_scale, 100)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_status, 10)
        self.forget_lost = node.create_client(Trigger, "pose_forecast/forget_lost")

    def listen(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._executor.spin_once(0.1)

    def _on_forecast(self, cloud):
        now_ns, forecast = time.time_ns(), forecast_cloud.decode(cloud)
        in_view = (forecast.unseen_for < 0.5).sum()
        self.latencies.append((in_view, (now_ns - forecast.stamp_ns) / 1e9))
        if len(self.latencies) % RATE == 0:
            start = time.perf_counter()
            self._control.predict(self._history)
            self.controls.append(time.perf_counter() - start)

    def _on_scale(self, scale):
        self.scales.append((time.monotonic(), scale.data))

    def _on_status(self, array):
        values = {item.key: item.value for item in array.status[0].values}
        self.dropped = int(values.get("dropped", 0))


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def phase(listener, pid, path, number, rate, places, seconds):
    """Prints a row. Returns whether the arm was told to stop after the kill."""
    spawn, dropped = multiprocessing.get_context("spawn"), listener.dropped
    ready, sent = spawn.Barrier(len(TOPICS) + 2), spawn.Value("i", 0, lock=False)
    jobs = {t: (tracker, (t, path, rate, places, number, ready, sent)) for t in TOPICS}
    children = {
        name: spawn.Process(target=job, args=arguments, daemon=True)
        for name, (job, arguments) in (jobs | {"arm": (arm, (ready,))}).items()
    }
    for child in children.values():
        child.start()
    ready.wait(120)
    listener.forget_lost.call_async(Trigger.Request())  # those who were in view at the last kill
    listener.listen(1)
    listener.latencies, listener.scales, listener.controls, sent.value = [], [], [], 0
    cpu = -cpu_seconds(pid)
    listener.listen(seconds)
    cpu += cpu_seconds(pid)
    people, taken = np.reshape(listener.latencies, (-1, 2)).T
    frames, scale = sent.value, np.mean([scale for _, scale in listener.scales])

    victim, killed_at = list(children)[number % len(children)], time.monotonic()
    children[victim].kill()
    listener.listen(AFTER_KILL)
    moving_until = max((at for at, value in listener.scales if value), default=0)
    stopped = listener.scales[-1][0] > max(killed_at + 1, moving_until)
    for child in children.values():
        child.kill()
        child.join()

    # The time grows with the people, so phases are compared on frames with two.
    usual = people == 2 if places == 2 and 2 in people else people >= 0
    p50, p99 = Timing.of(taken[usual].tolist())
    to_stop = f"{1000 * max(moving_until - killed_at, 0):.0f}" if stopped else "NEVER"
    print(
        f"{rate:5d} {frames:7d} {len(taken):9d} {listener.dropped - dropped:8d}"
        f" {people[usual].mean():7.0f} {p50:7.2f} {p99:7.2f} {peak_memory_mb(pid):8.1f}"
        f" {100 * cpu / seconds:6.0f} {1000 * np.median(listener.controls or np.nan):11.2f}"
        f" {scale:11.2f} {victim:>7} {to_stop:>11}",
        flush=True,
    )
    return stopped


def main(path, minutes="20"):
    ros.stay_on_loopback()
    seconds = 60 * float(minutes) / 10
    phases = [(RATE, 2, seconds)] * 10 + [(10 * RATE, n, min(seconds, 20)) for n in (2, 12)]
    first = np.concatenate([poses for poses, _ in itertools.islice(visitors(path, 1), 1000)])
    with NamedTemporaryFile("w", suffix=".urdf") as file:
        print(urdf(np.nanmean(first, (0, 1)) + ARM_AWAY), file=file, flush=True)
        parameters = ["-p", f"robot:={file.name}", "-p", f"input_topic:={','.join(TOPICS)}"]
        with (
            node_process([*parameters, "--log-level", "error"]) as process,
            ros.ros_context() as context,
            ros.executor_for(node := ros.new_node("listener", context)) as executor,
        ):
            listener = Listener(node, executor)
            print(HEADINGS)
            stops = [phase(listener, process.pid, path, n, *one) for n, one in enumerate(phases)]
    return 0 if all(stops) else "The speed scale did not fall to 0 after every kill."


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
