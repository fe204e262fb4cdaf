"""Puts 2D keypoints in 3D, working out from the torso so that no joint lands on the wall."""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.boxes import grid
from pose_forecast_node.camera.frame import RgbdFrame
from pose_forecast_node.camera.keypoints import MIN_CONFIDENCE
from pose_forecast_node.skeleton.body import BODY_13, TORSO
from pose_forecast_node.skeleton.geometry import norm

PATCH = 0.04  # metres around a keypoint in which its depth is read
TORSO_DEPTH = 0.2  # metres between the torso's surface and a shoulder or hip
MAX_LEAN = 0.5
GUESSED = 0.6  # confidence left to a shoulder or hip that takes the torso's depth
MIN_SAMPLES = 4
POSSIBLE_SIZE = (0.25, 3.0)  # metres along a box's longer side, from a head to a reach overhead
USUAL_SIZE, USUAL_BREADTH = (0.8, 2.2), (0.25, 1.1)
BODY_DEPTH = 0.3  # metres before and behind a body's middle
# Metres from the skin to the joint behind it. The head's keypoint is the nose, which is skin.
_UNDER_SKIN = {
    "head": 0,
    "shoulder": 0.05,
    "elbow": 0.04,
    "wrist": 0.025,
    "hip": 0.09,
    "knee": 0.05,
    "ankle": 0.04,
}
UNDER_SKIN = np.array([_UNDER_SKIN[name.rpartition("_")[2]] for name in BODY_13.joints])

_TORSO = BODY_13.indices(*TORSO)
_LIMBS = [BODY_13.indices(*limb) for limb in BODY_13.limbs]
_HIPS = BODY_13.indices("left_hip", "right_hip")
_REACH = 1.2 * norm(BODY_13.limb_vectors @ BODY_13.rest_pose) + 0.05
_TRUNK = np.s_[2:8, 4:8]  # of a grid of 12 by 12 over a box
_ACROSS = np.linspace(0.15, 0.85, 9)[:, None]
_CHEST, _BELLY = np.linspace(0.05, 0.5, 9), np.linspace(0.6, 0.95, 9)
_AROUND = np.stack(np.meshgrid(*[np.linspace(-1, 1, 7)] * 2), -1).reshape(-1, 2)


def lift_joints(keypoints: Floats, frame: RgbdFrame) -> tuple[Floats, Floats]:
    """Keypoints (13, 3) to joints (13, 3) in the optical frame, NaN if unseen, and confidences."""
    pixels = np.nan_to_num(keypoints[:, :2], nan=-1e4).clip(-1e5, 1e5)
    in_view = ((pixels >= 0) & (pixels <= np.array(frame.depth.shape[::-1]) - 1)).all(1)
    confidence = np.where(in_view & (keypoints[:, 2] >= MIN_CONFIDENCE), keypoints[:, 2], 0)
    skin = np.full(len(pixels), np.nan)

    # Medians over whole parts of the torso, of which a hand in front covers little.
    chest = _median(_known(_read(frame, _torso_grid(pixels, _CHEST))))
    if np.isnan(chest):  # a hole, or only the head is in the picture
        chest = _median(_known(_read(frame, pixels[confidence > 0])), least=1)
    belly = _median(_near(_read(frame, _torso_grid(pixels, _BELLY)), chest, MAX_LEAN))
    around = _AROUND * PATCH * frame.intrinsics.matrix[0, 0] / chest
    patches = _read(frame, pixels[:, None] + around)

    for joint, base in zip(
        [0, *_TORSO], [chest] * 3 + [chest if np.isnan(belly) else belly] * 2, strict=True
    ):
        slack = MAX_LEAN if joint == 0 else TORSO_DEPTH
        skin[joint] = _median(_near(patches[joint], base, slack))
        if np.isnan(skin[joint]) and joint:
            skin[joint], confidence[joint] = base, confidence[joint] * GUESSED
    for (parent, joint), reach in zip(_LIMBS, _REACH, strict=True):
        base, slack = (chest, 2 * reach) if np.isnan(skin[parent]) else (skin[parent], reach)
        if confidence[joint]:
            samples = _near(patches[joint], base, slack)
            # A limb is thin, so the patch also sees what is behind it. The limb is the nearest.
            if len(samples) >= MIN_SAMPLES:
                nearest = _quantile(samples, 0.15)
                skin[joint] = _quantile(samples[samples < nearest + 0.06], 0.5)

    rays = frame.intrinsics.rays(pixels)
    joints = rays * (skin + UNDER_SKIN / norm(rays))[:, None]
    confidence[np.isnan(skin)] = 0
    return np.where(confidence[:, None] > 0, joints, np.nan), confidence


def depth_verdict(box: Floats, frame: RgbdFrame) -> int:
    """1 if a person-sized shape stands free in a box, -1 if nobody could fill it, or else 0."""
    points = grid(box, 12)
    core = _known(trunk := _read(frame, points[_TRUNK]))
    if len(core) < 0.7 * trunk.size:
        return 0
    sides = (box[2:] - box[:2]) / frame.intrinsics.matrix.diagonal()[:2]  # metres, at 1 m
    nearest, depth, furthest = (_quantile(core, share) for share in (0.1, 0.5, 0.9))
    if sides.max() * nearest > POSSIBLE_SIZE[1] or sides.max() * furthest < POSSIBLE_SIZE[0]:
        return -1
    breadth, size = np.sort(sides) * depth
    usual = USUAL_SIZE[0] < size < USUAL_SIZE[1] and USUAL_BREADTH[0] < breadth < USUAL_BREADTH[1]
    solid = len(_near(core, depth, BODY_DEPTH)) > 0.7 * len(core)
    # A wall, a door or a sofa carries on beside its box, at the same depth.
    step = (0.6 * (box[2] - box[0]), 0)
    flanks = points[:8, :3] - step, points[:8, -3:] + step
    beside = [_known(_read(frame, flank)) for flank in flanks]
    free = all(len(_near(flank, depth, BODY_DEPTH)) <= len(flank) / 2 for flank in beside)
    return int(usual and solid and free)


def lift_box(box: Floats, frame: RgbdFrame) -> tuple[Floats, Floats]:
    """As `lift_joints`, for someone with no skeleton: two hips, in the middle of what is seen."""
    joints = np.full((13, 3), np.nan)
    if len(core := _known(_read(frame, grid(box, 12)[_TRUNK]))) >= MIN_SAMPLES:
        ray = frame.intrinsics.rays((box[None, :2] + box[None, 2:]) / 2)
        middle = ray * (_quantile(core, 0.25) + UNDER_SKIN[_HIPS[0]] / norm(ray))
        width = norm(np.diff(BODY_13.rest_pose[_HIPS], axis=0))
        joints[_HIPS] = middle + np.outer([0.5, -0.5], [1, 0, 0]) * width
    return joints, np.where(np.isnan(joints[:, 0]), 0, GUESSED)


def _torso_grid(pixels: Floats, band: Floats) -> Floats:
    """Points between the shoulders and the hips, at these shares of the way down."""
    shoulders, hips = (a + (b - a) * _ACROSS for a, b in pixels[_TORSO].reshape(2, 2, 2))
    points: Floats = shoulders + (hips - shoulders) * band[:, None, None]
    return points


def _read(frame: RgbdFrame, pixels: Floats) -> Floats:
    """The depths at these pixels (..., 2), NaN where there is none."""
    height, width = frame.depth.shape
    x, y = pixels[..., 0].round(), pixels[..., 1].round()
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    depths = frame.depth[np.where(inside, y, 0).astype(int), np.where(inside, x, 0).astype(int)]
    metres: Floats = np.where(inside & (depths > 0.1) & (depths < 19.9), depths, np.nan)
    return metres


def _near(depths: Floats, base: float, slack: float) -> Floats:
    near: Floats = depths[np.abs(depths - base) < slack]
    return near


def _known(depths: Floats) -> Floats:
    return _near(depths, 0, np.inf)


def _quantile(depths: Floats, share: float) -> float:
    """One of the depths, never the mean of two: that could lie between a person and the wall."""
    return float(np.sort(depths)[int((len(depths) - 1) * share)])


def _median(depths: Floats, least: int = MIN_SAMPLES) -> float:
    return _quantile(depths, 0.5) if len(depths) >= least else np.nan
