"""Where the robot is: spheres on its TF frames."""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.perception.frames.gravity import ROBOT_FRAMES
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.settings import Settings

MAX_SPHERES = 128
BASE_RADIUS = 0.3  # metres, for a robot of which we know only `base_frame`


def parse_robot(text: str) -> dict[str, float]:
    """`tool0:0.1, elbow:0.15` as frames and radii."""
    spheres = {}
    for item in filter(None, (part.strip() for part in text.replace(";", ",").split(","))):
        frame, _, radius = (part.strip() for part in item.rpartition(":"))
        try:
            spheres[frame.lstrip("/")] = float(radius)
        except ValueError:
            frame = ""
        if not frame or not 0 <= float(radius) <= 5:
            raise InputError(
                f"Bad parameter robot: '{item}'. Give frames with radii of 0 to 5 metres, "
                "such as 'tool0:0.1, forearm_link:0.15'."
            )
    if len(spheres) > MAX_SPHERES:
        raise InputError(f"Bad parameter robot: the limit is {MAX_SPHERES} frames.")
    return spheres


class Robot:
    """The `robot` parameter's spheres or, without any, a mobile base at `base_frame`."""

    def __init__(self, settings: Settings, transforms: TfBuffer) -> None:
        self._transforms, self._base = transforms, settings.base_frame.lstrip("/")
        self.spheres = parse_robot(settings.robot)

    def locate(
        self, frame: str, stamp_ns: int, *, strict: bool = False
    ) -> tuple[Floats, Floats] | None:
        """Centres (N, 3) in `frame`, and radii. None if we know of no robot.

        Raises InputError if there is one, but TF does not say where.
        """
        if not self.spheres and not self._transforms.connects(frame, self._base):
            return None
        spheres, lookup = self.spheres or {self._base: BASE_RADIUS}, self._transforms.lookup
        centres = [lookup(frame, link, stamp_ns, strict=strict)[:3, 3] for link in spheres]
        return np.array(centres), np.array(list(spheres.values()))

    def up(self, frame: str, stamp_ns: int) -> Floats | None:
        """The unit vector against gravity in `frame`, if TF ties that to a robot."""
        tree, z = self._transforms, np.array([0.0, 0.0, 1.0])
        if frame.endswith(ROBOT_FRAMES):
            return z
        if not any(tree.connects(frame, link) for link in (self._base, *self.spheres)):
            return None
        # Hand-eye calibration can hang a robot below its camera, which is not level.
        if not any(word in frame for word in ("cam", "optical", "zed", "kinect")):
            return z
        try:
            return tree.lookup(frame, self._base, stamp_ns)[:3, 2]
        except InputError:
            return None
