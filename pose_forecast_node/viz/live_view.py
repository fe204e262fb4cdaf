"""The newest forecast and the robot, drawn in a browser."""

import time
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.outputs.forecast_cloud import ReceivedForecast
from pose_forecast_node.perception.tracking.lost import LOST_RADIUS
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.viz.page_server import PageServer, Routes

_PACKAGE, _SCRIPT = files("pose_forecast_node"), "text/javascript; charset=utf-8"
_FILES: Routes = {
    "/": ("text/html; charset=utf-8", (_PACKAGE / "viz/templates/live.html").read_bytes),
    "/live.js": (_SCRIPT, (_PACKAGE / "viz/templates/live.js").read_bytes),
    "/stage.js": (_SCRIPT, (_PACKAGE / "evaluation/report/templates/stage.js").read_bytes),
}


class _Heard(NamedTuple):
    at: float
    value: Any


class LiveView:
    """A local web page. It asks for the newest state, and sends nothing else.

    Each part comes with its age in seconds, and the page itself decides what is live. So it can
    also tell when this process stalls or dies.
    """

    def __init__(self, skeleton: Skeleton, host: str, port: int | None) -> None:
        self._skeleton, self._note = skeleton, ""
        self._heard: dict[str, _Heard] = {}
        self._stamp_ns: int | None = None
        self._server = PageServer(
            {**_FILES, "/state": ("application/json", self._state)}, host, port
        )
        self.url = self._server.url

    def show(self, forecast: ReceivedForecast) -> None:
        if len(forecast.person_ids) and (joints := forecast.radii.shape[2]) != len(self._skeleton):
            self.explain(f"The forecasts have {joints} joints. Give the node's model as --model.")
        elif forecast.stamp_ns != self._stamp_ns:  # a repeat is no sign of life
            self._stamp_ns, self._note = forecast.stamp_ns, ""
            self._hear("forecast", forecast)

    def show_arm(self, frame: str, centres: Floats, radii: Floats) -> None:
        """Spheres (N, 3) and (N,), in metres."""
        self._hear("arm", {"frame": frame, "centres": _listed(centres), "radii": _listed(radii)})

    def show_base(self, frame: str, pose: Floats) -> None:
        """`pose` is (4, 4)."""
        self._hear("base", {"frame": frame, "axes": _listed(pose[:3].T)})

    def show_speed_scale(self, scale: float) -> None:
        self._hear("scale", scale)

    def explain(self, note: str) -> None:
        """Why no more forecasts will be shown."""
        self._note = note

    def close(self) -> None:
        self._server.close()

    def _hear(self, part: str, value: object) -> None:
        self._heard[part] = _Heard(time.monotonic(), value)

    def _state(self) -> bytes:
        """Worked out only when a page asks. NaN becomes null."""
        parts, now = self._heard.copy(), time.monotonic()
        state = {
            part: {"age": now - at, "value": _drawn(value) if part == "forecast" else value}
            for part, (at, value) in parts.items()
        }
        edges = self._skeleton.edges.tolist()
        return msgspec.json.encode({**state, "note": self._note, "edges": edges})


def _drawn(forecast: ReceivedForecast) -> dict[str, Any]:
    present = forecast.at(0)[0]
    people = [
        {
            "id": person,
            "unseenFor": float(forecast.unseen_for[row]),
            "lost": bool((forecast.radii[:, row] == LOST_RADIUS).all()),
            "present": _listed(present[row]),
            "poses": _listed(forecast.positions[:, row]),
            "radii": _listed(forecast.radii[:, row]),
        }
        for row, person in enumerate(forecast.person_ids.tolist())
    ]
    return {"frame": forecast.frame_id, "people": people}


def _listed(array: Floats) -> Any:
    return np.asarray(array, float).round(3).tolist()
