"""What depth adds to the skeletons: people who have none, and places where nobody is."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.errors import InputError
from pose_forecast_node.perception.frames.gravity import GravityEstimator
from pose_forecast_node.perception.sources.depth_view import DepthView
from pose_forecast_node.perception.sources.measurement import Measurement
from pose_forecast_node.perception.tracking.background import Background, Owners
from pose_forecast_node.perception.tracking.free_space import sees_through
from pose_forecast_node.perception.tracking.lost import FOLLOWING, LOST_RADIUS, LostPeople
from pose_forecast_node.perception.tracking.shapes import find_shapes
from pose_forecast_node.perception.tracking.tracks import Tracks
from pose_forecast_node.skeleton.body import Skeleton
from pose_forecast_node.skeleton.geometry import gravity_rotation, norm

Locator = Callable[[str, int], tuple[Floats, Floats] | None]
"""The robot in a frame at a time, as centres (N, 3) and radii. None if there is none."""

BODY_MARGIN = 0.45  # metres around a joint, for flesh, clothes and what a hand carries
ROBOT_MARGIN = 0.2  # metres around the cover, for cables, noise and the image's delay
MAX_STRIDE = 0.5  # metres that a shape moves from one frame to the next
COMPANY = 1.1  # metres from someone tracked, within which a new shape may be their load
VANISHED = 0.1  # seconds without a skeleton
EMPTY_LOOKS = 5  # in a row, which release someone
SKULL = 0.1  # metres from the highest joint to the top of the head


class _Camera:
    def __init__(self, view: DepthView, now: float) -> None:
        self.background, self.stamp_ns, self.seen_at = Background(view, now), -1, now
        self.shapes: Floats = np.empty((0, 3))
        self.turn, self.person, self.empty_looks = 0, -1, 0
        """Whose place it looks at, and how many times in a row that has been empty."""

    def state(self, now: float) -> str:
        if now - self.seen_at > FOLLOWING:
            return "unused: it has stopped, or TF cannot place it or the robot"
        return "in use" if self.background.settled else "unused until the camera stands still"


class DepthWatch:
    """Keeps shapes among the lost, and counts the looks that find a lost person's place empty.

    It does either only for a camera that stands still. Metres, and seconds of uptime.
    """

    def __init__(
        self, skeleton: Skeleton, lost: LostPeople, new_id: Callable[[], int], locate_robot: Locator
    ) -> None:
        self._lost, self._new_id, self._locate_robot = lost, new_id, locate_robot
        self._body = skeleton.rest_pose - [0, 0, skeleton.rest_pose[:, 2].max() + SKULL]
        self._cameras: dict[str, _Camera] = {}
        self._now = 0.0

    def update(self, measurement: Measurement, tracks: Tracks, gravity: GravityEstimator) -> None:
        self._now = now = measurement.tick.uptime
        for view in measurement.depth_views:
            camera = self._cameras.get(view.topic)
            if camera is None or not camera.background.holds_for(view):
                camera = self._cameras[view.topic] = _Camera(view, now)
            if camera.stamp_ns == view.stamp_ns:
                continue
            try:
                robot = self._locate_robot(measurement.frame_id, view.stamp_ns)
            except InputError:  # any shape could be the robot, which is stopped anyway
                continue
            camera.stamp_ns, camera.seen_at = view.stamp_ns, now
            unknown = camera.background.update(view, now, partial(self._owners, tracks, robot))
            if camera.background.settled:
                level = _level(gravity, view)
                self._follow(camera, view, unknown, tracks, level)
                self._look(camera, view, level)

    def forget(self) -> None:
        """All that the cameras see next is background."""
        self._cameras.clear()

    def states(self) -> dict[str, str]:
        """For each input topic that has come with depth: what is being done with that."""
        return {topic: camera.state(self._now) for topic, camera in self._cameras.items()}

    def _follow(
        self, camera: _Camera, view: DepthView, unknown: Mask, tracks: Tracks, level: Floats
    ) -> None:
        before, tops = camera.shapes, find_shapes(view, unknown, level)
        camera.shapes = tops
        if not len(tops):
            return
        camera.background.keep_out(unknown)
        # Noise does not last for two frames.
        tops = tops[(cdist(tops[:, :2], before[:, :2]) < MAX_STRIDE).any(1)]
        if len(tops):
            gaps = cdist(tops[:, :2], tracks.window[-1].reshape(-1, 3) @ level[:, :2])
            radii = BODY_MARGIN + np.minimum(tracks.min_radius, LOST_RADIUS).ravel()
            distinct, alone = (gaps > radii).all(1), (gaps > COMPANY).all(1)
            poses = (tops[:, None] + self._body) @ level.T
            self._lost.follow(poses, distinct, alone, level[:, 2], self._now, self._new_id)

    def _look(self, camera: _Camera, view: DepthView, level: Floats) -> None:
        """At one person's place in each frame, which bounds the time that it takes."""
        records = self._lost.records
        gone = ~records["released"] & (self._now - records["detected_at"] > FOLLOWING)
        if not len(rows := np.flatnonzero(gone)):
            camera.empty_looks = 0
            return
        row = rows[camera.turn % len(rows)]
        if records["id"][row] != camera.person:
            camera.person, camera.empty_looks = records["id"][row], 0
        rest = self._lost.view(self._now, level[:, 2]).poses[row] @ level
        last = records["sure_pose"][row] @ level
        foot = np.append((last + rest).mean(0)[:2] / 2, last[:, 2].min())
        reach = LOST_RADIUS + float(norm(rest[0] - last[0])) / 2
        if sees_through(view, camera.background, level, level @ foot, reach):
            camera.empty_looks += 1
            records["vacated"][row] |= camera.empty_looks >= EMPTY_LOOKS
        else:
            camera.turn, camera.empty_looks = camera.turn + 1, 0

    def _owners(
        self, tracks: Tracks, robot: tuple[Floats, Floats] | None, points: Floats
    ) -> Owners:
        centres, radii = robot or (np.empty((0, 3)), np.empty(0))
        robots = (cdist(centres, points) < radii[:, None] + ROBOT_MARGIN).any(0)
        poses, records = tracks.window[-1], self._lost.records
        bodies = cdist(poses.reshape(-1, 3), points) < BODY_MARGIN
        seen = np.repeat(tracks.unseen_for < VANISHED, poses.shape[1])
        suspect = bodies[~seen].any(0)
        # With a short `max_hidden` they are lost at once.
        if (fresh := ~records["shape"] & (self._now - records["seen_at"] < FOLLOWING)).any():
            joints = records["sure_pose"][fresh].reshape(-1, 3)
            suspect |= (cdist(joints, points) < BODY_MARGIN).any(0)
        return Owners(robots | bodies.any(0), robots | bodies[seen].any(0), suspect)


def _level(gravity: GravityEstimator, view: DepthView) -> Floats:
    """(3, 3): `points @ level` has z up."""
    # With no evidence z is taken for up, which is wrong in the camera's own frame.
    known = gravity.stated or gravity.level_by_name or gravity.measured_tilt is not None
    if not known and gravity.up @ view.pose[:3, 2] > 0.9:
        return gravity_rotation(-view.pose[:3, 1])
    return np.eye(3) if gravity.rotation is None else gravity.rotation
