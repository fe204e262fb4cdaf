"""Start the node, play it two synthetic people beside a simulated arm, and animate them."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from pose_forecast_node.cli.options import positive

ARM_PLACE, ARM_HEADING = (0.45, -1.85, 0.75), 1.8  # on a table, within reach of both paths


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--seconds", type=positive, default=14.0, help="3 to 120 (default: 14)")
    parser.add_argument("--out", type=Path, help="the GIF to create (default: in demo_output/)")
    parser.add_argument("--view", action="store_true", help="also show it live, in a browser")
    parser.add_argument("--port", type=int, help="of that view (default: 8080, if it is free)")


def run(arguments: Namespace) -> None:
    from datetime import datetime
    from tempfile import NamedTemporaryFile

    import numpy as np

    from pose_forecast_node._util.arrays import Floats
    from pose_forecast_node._util.files import refuse_existing
    from pose_forecast_node.errors import InputError, PoseForecastError
    from pose_forecast_node.forecast.model_info import FPS, HORIZON
    from pose_forecast_node.robot.urdf import parse_urdf
    from pose_forecast_node.ros.tools.arm import ArmDriver
    from pose_forecast_node.ros.tools.harness import NodeHarness, run_node
    from pose_forecast_node.ros.tools.viewer import feed_view
    from pose_forecast_node.simulation.arm import urdf
    from pose_forecast_node.simulation.people import two_people_meeting
    from pose_forecast_node.skeleton.body import BODY_13
    from pose_forecast_node.skeleton.geometry import norm
    from pose_forecast_node.viz.animation import DrawnArm, animate
    from pose_forecast_node.viz.live_view import LiveView

    if not 3 <= arguments.seconds <= 120:
        raise InputError("--seconds must be from 3 to 120.")
    out = arguments.out or Path("demo_output", f"{datetime.now():%Y%m%d-%H%M%S}.gif")
    refuse_existing(out)
    clip = two_people_meeting(arguments.seconds)
    print("The scene is synthetic: two generated figures and a simulated arm. The node is real.")
    description, arm = urdf(ARM_PLACE, ARM_HEADING), ArmDriver()
    moments: list[tuple[Floats, float]] = []

    # It serves until the process ends, so that the page can learn why the forecasts stopped.
    view = LiveView(BODY_13, "127.0.0.1", arguments.port) if arguments.view else None

    def attach(node: Any) -> None:
        arm.attach(node)
        if view:
            feed_view(view, node, "pose_forecast/forecast")
            print(f"Open {view.url}", flush=True)

    def show(harness: NodeHarness) -> None:
        if not moments:  # the scene has begun
            arm.start()
        moments.append((arm.arm.joints, arm.scale))
        now = harness.forecasts[-1][0]
        due = [(at, f) for at, f in harness.forecasts[-2 * FPS :] if at + HORIZON <= now]
        if now % FPS or not due:
            return
        ours = np.mean([norm(f.positions[-1] - clip[at + HORIZON]) for at, f in due])
        still = np.mean([norm(clip[at] - clip[at + HORIZON]) for at, _ in due])
        print(
            f"{now // FPS:3d} s  {harness.rate():4.1f} Hz  "
            f"latency {1000 * np.median(harness.latencies[-FPS:]):4.2f} ms  "
            f"error at 1 s {1000 * ours:4.0f} mm (holding still: {1000 * still:4.0f} mm)  "
            f"arm at {arm.scale:4.0%}"
        )
        sys.stdout.flush()

    with NamedTemporaryFile("w", suffix=".urdf") as file:
        print(description, file=file, flush=True)
        harness = run_node(clip, ["-p", f"robot:={file.name}"], show, attach=attach)
    if view:
        view.explain("The demo has ended.")
    if len(harness.forecasts) < len(clip) / 2:
        raise PoseForecastError(
            f"Only {len(harness.forecasts)} of {len(clip)} frames were answered."
        )
    kinematics, (joints, scales) = parse_urdf(description.encode()), zip(*moments, strict=True)
    drawn = DrawnArm(
        kinematics.centres(np.array(joints), np.eye(4)), kinematics.cover.radii, scales
    )
    title = "Synthetic scene, forecast live by the node"
    animate(out, title, BODY_13, clip, harness.forecasts, drawn)
    print(f"The arm kept {np.mean(scales):.0%} of its full speed.")
    print(f"{len(harness.forecasts)} forecasts for {len(clip)} frames. Animation: {out}")
    if not view:
        print("To watch it live in 3D: make view")
