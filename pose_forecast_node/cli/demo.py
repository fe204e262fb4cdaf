"""Start the node, play it a synthetic two-person scene, and animate forecast against truth."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pose_forecast_node.cli.options import positive


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seconds", type=positive, default=14.0, help="3 to 120 (default: 14)")
    parser.add_argument("--out", type=Path, help="the GIF to create (default: in demo_output/)")
    parser.add_argument("--view", action="store_true", help="also show it live, in a browser")


def run(arguments: Namespace) -> None:
    from datetime import datetime

    import numpy as np

    from pose_forecast_node._util.files import refuse_existing
    from pose_forecast_node.errors import InputError, PoseForecastError
    from pose_forecast_node.forecast.model_info import FPS, HORIZON
    from pose_forecast_node.ros.tools.harness import NodeHarness, run_node
    from pose_forecast_node.simulation.people import two_people_meeting
    from pose_forecast_node.skeleton.body import BODY_13
    from pose_forecast_node.skeleton.geometry import norm
    from pose_forecast_node.viz.animation import animate

    if not 3 <= arguments.seconds <= 120:
        raise InputError("--seconds must be from 3 to 120.")
    out = arguments.out or Path("demo_output", f"{datetime.now():%Y%m%d-%H%M%S}.gif")
    refuse_existing(out)
    clip = two_people_meeting(arguments.seconds)
    print("The scene is synthetic: two generated figures, not recorded people. The node is real.")

    view = None
    if arguments.view:
        from pose_forecast_node.viz.live_view import LiveView

        view = LiveView(BODY_13, "127.0.0.1", 8080)
        print(f"Open {view.url}", flush=True)

    def show(harness: NodeHarness) -> None:
        if view:
            view.show(harness.forecasts[-1][1])
        now = harness.forecasts[-1][0]
        due = [(at, f) for at, f in harness.forecasts[-2 * FPS :] if at + HORIZON <= now]
        if now % FPS or not due:
            return
        ours = np.mean([norm(f.positions[-1] - clip[at + HORIZON]) for at, f in due])
        still = np.mean([norm(clip[at] - clip[at + HORIZON]) for at, _ in due])
        print(
            f"{now // FPS:3d} s  {harness.rate():4.1f} Hz  "
            f"latency {1000 * np.median(harness.latencies[-FPS:]):4.2f} ms  "
            f"error at 1 s {1000 * ours:4.0f} mm (holding still: {1000 * still:4.0f} mm)"
        )
        sys.stdout.flush()

    harness = run_node(clip, on_forecast=show)
    if len(harness.forecasts) < len(clip) / 2:
        raise PoseForecastError(
            f"Only {len(harness.forecasts)} of {len(clip)} frames were answered."
        )
    animate(out, "Synthetic scene, forecast live by the node", BODY_13, clip, harness.forecasts)
    print(f"{len(harness.forecasts)} forecasts for {len(clip)} frames. Animation: {out}")
    if not view:
        print("To watch it live in 3D: make view")
