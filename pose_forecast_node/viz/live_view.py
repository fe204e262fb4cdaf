"""Forecasts in 3D in a browser, served by viser."""

import contextlib
import io
import time

import numpy as np
import viser

from pose_forecast_node.outputs.forecast_cloud import ReceivedForecast
from pose_forecast_node.skeleton.body import Skeleton

STALE = 0.5  # seconds
NOW, AHEAD = (34, 34, 34), (232, 89, 12)
_CIRCLE = np.stack([f(np.linspace(0, 2 * np.pi, 25)) for f in (np.cos, np.sin, np.zeros_like)], 1)


class LiveView:
    """A local web page that draws each forecast that it is shown."""

    def __init__(self, skeleton: Skeleton, host: str, port: int) -> None:
        with contextlib.redirect_stdout(io.StringIO()):  # its banner
            self._server = server = viser.ViserServer(
                host, port, label="Pose forecast", verbose=False
            )
        self.url = f"http://{host}:{server.get_port()}"
        self._skeleton, self._shown_at = skeleton, 0.0
        server.gui.configure_theme(show_share_button=False, show_logo=False)  # sharing uses a relay
        server.scene.add_grid("/floor", width=20, height=20)
        server.initial_camera.position, server.initial_camera.look_at = (1.5, -5, 3), (0, 0, 0.8)
        self._status = server.gui.add_markdown("")
        self._ahead = server.gui.add_slider("Seconds ahead", 0.04, 1.0, 0.04, 1.0)
        self._people = server.scene.add_frame("/people", show_axes=False)
        self.check_age()

    def show(self, forecast: ReceivedForecast) -> None:
        positions, radii = forecast.at(self._ahead.value)
        edges, scene = self._skeleton.edges, self._server.scene
        rings = positions[..., None, :] + radii[..., None, None] * _CIRCLE
        paths = np.moveaxis(forecast.positions, 0, 2)
        drawings = {
            "now": (forecast.positions[0][:, edges], NOW, 4.0),
            "ahead": (positions[:, edges], AHEAD, 4.0),
            "radii": (np.stack([rings[:, :, :-1], rings[:, :, 1:]], 3), (255, 205, 170), 1.0),
            "paths": (np.stack([paths[:, :, :-1], paths[:, :, 1:]], 3), (170, 170, 170), 1.0),
        }
        for name, (lines, color, width) in drawings.items():
            scene.add_line_segments(
                f"/people/{name}",
                lines.reshape(-1, 2, 3),
                color,
                thickness=width,
                thickness_units="screen",
            )
        self._shown_at, self._people.visible = time.monotonic(), True
        self._status.content = (
            f"{len(positions)} in view. Black: now. Orange: forecast, with its radii."
        )

    def check_age(self) -> None:
        """A frozen picture would pass for a live one."""
        if time.monotonic() - self._shown_at > STALE:
            self._people.visible, self._status.content = False, "**No forecasts are arriving.**"

    def close(self) -> None:
        self._server.stop()
