"""The node with `warm_up` on and off, in turns. Usage: warm_up.py"""

from pose_forecast_node.evaluation.synthetic import crowd
from pose_forecast_node.evaluation.timing import Timing
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.ros.trial import run_trial

latencies = {"true": [], "false": []}
for _ in range(8):
    for value, taken in latencies.items():
        flags = ["-p", f"warm_up:={value}", "--log-level", "error"]
        taken += run_trial(crowd(2, 5), flags, watched=[("features", CLOUD)]).latencies
for value, taken in latencies.items():
    print(f"warm_up {value}: {Timing.of(taken)}")
