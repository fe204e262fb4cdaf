"""The node with `warm_up` on and off, in turns. Usage: warm_up.py"""

from pose_forecast_node._util.timing import Timing
from pose_forecast_node.messages.cloud import CLOUD
from pose_forecast_node.ros.tools.harness import run_node
from pose_forecast_node.simulation.people import crowd

latencies = {"true": [], "false": []}
for _ in range(8):
    for value, taken in latencies.items():
        flags = ["-p", f"warm_up:={value}", "--log-level", "error"]
        taken += run_node(crowd(2, 5), flags, watched=[("features", CLOUD)]).latencies
for value, taken in latencies.items():
    print(f"warm_up {value}: {Timing.of(taken)}")
