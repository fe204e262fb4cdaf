"""The floor that people take up: discs through time, and points that Nav2's filters keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pose_forecast_node._util.arrays import Floats, Mask
from pose_forecast_node.forecast.model_info import FPS
from pose_forecast_node.forecast.result import Result
from pose_forecast_node.messages.footprints import Footprints
from pose_forecast_node.perception.frames.gravity import ROBOT_FRAMES
from pose_forecast_node.perception.tracking.lost import BRAKING_TIME, LOST_RADIUS, MAX_BRAKING
from pose_forecast_node.robot.view import BODY_RADIUS, View
from pose_forecast_node.skeleton.body import TORSO, Skeleton
from pose_forecast_node.skeleton.geometry import norm

# A joint's radius bounds its error in any direction, but a robot comes from one, and most errors
# stay inside the body's outline. This share of it keeps the coverage: experiments/footprint.py.
REACH_SHARE = 0.5
SPACING = 0.1  # metres
HEIGHT = 0.3  # above the floor: the collision monitor's default keeps 0.05 to 0.5
ANKLE = 0.08
UNSEEN_MARGIN = 0.15  # metres of the slow zone that Nav2, which has only one zone, is given
EXIT_TIME = 0.3  # seconds after a last sighting, within which ...
OUTLINE = BODY_RADIUS * np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])  # ... this leaves
WALKING = 0.35  # m/s
# Hidden legs are within so many metres of our guess, and so many seconds of a walk, up to a step.
STANCE, STEP_TIME, HALF_STEP = 0.15, 0.3, 0.4
ON_FOOT, LEAN = 0.7, 0.25  # metres: with hips so high, the rest is so near to our guess
SHUFFLE = 0.25  # metres of slow zone around someone who has left the view
MIN_LEVEL = 0.5  # cosine of the steepest slope that is taken for a floor


@dataclass(frozen=True)
class Discs:
    """P people as a disc under each of J joints, at S moments 40 ms apart from the stamp."""

    result: Result
    centres: Floats
    """(S, P, J, 2) metres in the scene's gravity frame."""
    radii: Floats
    """(S, P, J) metres: the body, and the error of its forecast."""
    uncertainty: Floats
    """(P,) metres more, by which someone who is not wholly in sight may be elsewhere."""
    out_of_view: Mask
    """(P,): lost by leaving the view, so nothing will tell when they have gone."""
    floor: Floats
    """(P, 3): the floor under each is z = a x + b y + c."""

    def footprints(self, protective_distance: float) -> Footprints:
        """For the velocity gate."""
        scene, slow = self.result.scene, self.radii + protective_distance
        # Keeping its distance from where it last saw someone beside it would hold a robot for good.
        stop = np.where(self.out_of_view[:, None], self.radii, slow)
        centres = self._lifted(self.centres, self.floor[:, None], 0)
        times = np.arange(len(centres)) / FPS
        slow = slow + self.uncertainty[:, None]
        return Footprints(scene.stamp_ns, scene.frame_id, times, centres, stop, slow)

    def swept(self, seconds: float) -> Floats:
        """(N, 3) in the scene's frame: a grid that fills the discs, up to `seconds`."""
        points: list[Floats] = [np.empty((0, 3))]
        steps = math.ceil(seconds * FPS - 1e-6) + 1
        for person, margin in enumerate(np.minimum(self.uncertainty, UNSEEN_MARGIN)):
            centres = self.centres[:steps, person].reshape(-1, 2) / SPACING
            # Half a cell more, so that the outermost points lie on the outline on average.
            radii = (self.radii[:steps, person].ravel() + margin) / SPACING + 0.5
            points.append(
                self._lifted(SPACING * _cells(centres, radii), self.floor[person], HEIGHT)
            )
        return np.concatenate(points)

    def _lifted(self, places: Floats, floor: Floats, height: float) -> Floats:
        z = (
            places[..., 0] * floor[..., 0]
            + places[..., 1] * floor[..., 1]
            + (floor[..., 2] + height)
        )
        return self.result.scene.from_gravity_frame(np.concatenate([places, z[..., None]], -1))


class FloorProjector:
    """Puts each result on the floor, and remembers who was lost by leaving the cameras' view."""

    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton, self._torso = skeleton, skeleton.indices(*TORSO)
        self._left_view: set[int] = set()

    def project(self, result: Result, base: Floats | None, views: Sequence[View]) -> Discs:
        """`base` (4, 4) is the robot in the scene's frame, if TF has it, as the `views` are."""
        level, guessed = result.scene.to_gravity_frame(result.all_positions), result.present_radii
        centres, floor = level[..., :2].copy(), _floor(result, level[0], base)
        radii = self._skeleton.thickness + REACH_SHARE * np.maximum(result.all_radii - guessed, 0.0)
        if not np.count_nonzero(guessed) + np.count_nonzero(result.unseen_for):  # all in full view
            self._left_view.clear()
            return Discs(result, centres, radii, np.zeros(len(floor)), result.lost, floor)
        uncertainty = np.minimum(guessed.take(self._torso, 1).min(1), LOST_RADIUS)
        left_view, (speeds, carried) = self._exits(result, views), self._motion(result)
        out_of_view, walked_out = left_view & result.lost, left_view & (speeds > WALKING)
        # Anyone else who vanishes may have stopped there, or fallen.
        trail = np.minimum(carried, uncertainty) * ~out_of_view
        radii += trail[:, None] + self._limbs(result, speeds, base)
        # A walker is held in mid-stride, but if they are there at all, they are standing.
        if (halted := out_of_view & walked_out).any():
            centres[:, halted] = centres[:, halted][:, :, self._torso].mean(2, keepdims=True)
            radii[:, halted] = BODY_RADIUS
        beyond = np.maximum(REACH_SHARE * uncertainty - trail, 0)
        beyond = np.where(left_view, np.minimum(beyond, SHUFFLE), beyond)
        return Discs(result, centres, radii, beyond, out_of_view, floor)

    def _limbs(self, result: Result, speeds: Floats, base: Floats | None) -> Floats:
        """(P, J) metres by which the guessed limbs of those in sight may stick out."""
        tracks, tracked = result.scene.tracks, ~result.lost
        stride = np.minimum(STANCE + STEP_TIME * speeds[tracked], HALF_STEP)[:, None]
        legs = self._skeleton.legs * np.minimum(tracks.uncertainty, stride)
        # Someone not seen to be upright may lie in any direction, unless their hips are too high.
        sprawl = np.minimum(tracks.min_radius, LOST_RADIUS)
        if base is not None:  # a close camera sees no more than the hips and arms
            heights = (tracks.measured[:, self._skeleton.pelvis > 0] - base[:3, 3]) @ base[:3, 2]
            on_foot = (heights > ON_FOOT).any(1, keepdims=True)
            sprawl = np.where(on_foot, np.minimum(sprawl, LEAN), sprawl)
        margins = np.zeros((len(tracked), len(self._skeleton)))
        margins[tracked] = np.maximum(legs, sprawl) * (tracks.unseen_for == 0)[:, None]
        return margins

    def _exits(self, result: Result, views: Sequence[View]) -> Mask:
        ids, unseen_for = result.person_ids, result.undetected_for
        left = np.array([person in self._left_view for person in ids.tolist()], bool)
        left &= unseen_for > 0
        if views and (recent := (unseen_for > 0) & (unseen_for <= EXIT_TIME)).any():
            around = result.scene.from_gravity_frame(OUTLINE)
            outlines = result.present[:, self._torso].mean(1, keepdims=True) + around
            left |= recent & ~np.any([view.sees(outlines).all(1) for view in views], 0)
        self._left_view = set(ids[left].tolist())
        return left

    def _motion(self, result: Result) -> tuple[Floats, Floats]:
        """(P,) m/s, and metres by which we have carried each on since they were last seen."""
        scene, lost = result.scene, result.lost
        speeds, carried = np.zeros((2, len(lost)))
        window = scene.tracks.window
        span = np.clip(scene.tracks.ages, 1 / FPS, (len(window) - 1) / FPS)
        speeds[~lost] = norm(self._skeleton.pelvis @ (window[-1] - window[0])) / span
        speeds[lost] = norm(scene.lost.velocities)[scene.lost.ids.argsort()]
        carried[~lost] = speeds[~lost] * scene.tracks.unseen_for
        carried[lost] = np.minimum(speeds[lost] * BRAKING_TIME, MAX_BRAKING)
        return speeds, carried


def _floor(result: Result, poses: Floats, base: Floats | None) -> Floats:
    scene, planes = result.scene, np.zeros((len(poses), 3))
    if base is not None:
        normal, origin = scene.to_gravity_frame(base[:3, 2:].T)
        if normal[2] > MIN_LEVEL:
            planes[:] = np.array([-normal[0], -normal[1], normal @ origin]) / normal[2]
            return planes
    # A robot's own frames have the floor at about z = 0. In a camera's, the feet show it.
    if scene.gravity_rotation is not None or not scene.frame_id.endswith(ROBOT_FRAMES):
        planes[:, 2] = poses[..., 2].min(1) - ANKLE
    return planes


def _cells(centres: Floats, radii: Floats) -> Floats:
    """(N, 2): the points with whole coordinates that are inside any of these discs."""
    across, along = centres.T[..., None]
    radii = radii[:, None]
    x = np.arange(math.floor((across - radii).min()), math.ceil((across + radii).max()) + 1.0)
    # A disc covers one span of y at each x. Count the spans that have begun and not yet ended.
    spare = radii * radii - np.square(x - across)
    half, low = np.sqrt(np.maximum(spare, 0.0)), math.floor((along - radii).min())
    height = math.ceil((along + radii).max()) + 2 - low
    middle, covered = along + (np.arange(len(x)) * height - low), spare >= 0.0
    begun, ended = (
        np.bincount(cells[covered].astype(int), minlength=len(x) * height)
        for cells in (np.ceil(middle - half), np.floor(middle + half) + 1.0)
    )
    rows, columns = np.divmod((begun - ended).cumsum().nonzero()[0], height)
    return np.column_stack([x[rows], columns + low])
