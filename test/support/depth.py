"""A rendered room as a stereo camera sees it, and seeded scenes in it. None of it is real."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node.camera.coarse_depth import coarse_depth
from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame
from pose_forecast_node.observation import Observation, StampedTransform
from pose_forecast_node.robot.urdf import parse_urdf
from pose_forecast_node.simulation import arm
from pose_forecast_node.simulation.people import STRIDE_LENGTH, _gait
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import OPTICAL_AXES, norm
from support.messages import START
from support.streams import pipeline_with

FPS, SIZE = 15, (120, 160)
POSTURES = ("upright", "crouching", "crawling", "lying")
_PROFILES = {  # x, then z, of the head, shoulder, elbow, wrist, hip, knee and ankle
    "crouching": [(0.3, 0.2, 0.3, 0.45, -0.1, 0.3, 0), (0.9, 0.75, 0.5, 0.35, 0.35, 0.45, 0.08)],
    "crawling": [(0.65, 0.48, 0.48, 0.5, 0, 0, -0.42), (0.62, 0.55, 0.3, 0.05, 0.48, 0.06, 0.06)],
    "lying": [(0.68, 0.49, 0.21, 0, 0, -0.42, -0.84), (0.1, 0.11, 0.05, 0.04, 0.11, 0.07, 0.06)],
}


def body(place, heading=0.0, posture="upright", travelled=0.0, speed=0.0):
    """(13, 3) on the floor."""
    if posture == "upright":
        pose = _gait(*np.array([[2 * np.pi * travelled / STRIDE_LENGTH], [speed], [0]]))[0]
    else:
        pose = BODY_13.rest_pose.copy()
        pose[:, ::2] = np.repeat(_PROFILES[posture], [1] + [2] * 6, 1).T
    ground = (pose[:, 0] + 1j * pose[:, 1]) * np.exp(1j * heading) + complex(*place)
    return np.column_stack([ground.real, ground.imag, pose[:, 2]])


def walk(start, end, speed=1.2, posture="upright"):
    """A pose for each frame."""
    line = np.subtract(end, start)
    way = np.arange(0, norm(line) + 1e-9, speed / FPS)
    heading = np.arctan2(line[1], line[0])
    return [body(start + line / norm(line) * s, heading, posture, s, speed) for s in way]


def flesh(pose):
    """(N, 4) balls that make a slim adult, whose trunk is 0.22 m thick."""
    left, right = (
        pose[a] + np.linspace(0, 1, 5)[:, None] * (pose[a + 6] - pose[a]) for a in (1, 2)
    )
    parts = [(pose[:1], 0.1), (0.7 * left + 0.3 * right, 0.11), (0.3 * left + 0.7 * right, 0.11)]
    for joint, radius in zip(
        range(1, 11), [0.05] * 2 + [0.04] * 2 + [0] * 2 + [0.08] * 2 + [0.06] * 2, strict=True
    ):
        if radius:
            parts.append((np.linspace(pose[joint], pose[joint + 2], 5)[1:], radius))
    return np.vstack([np.column_stack([at, np.full(len(at), radius)]) for at, radius in parts])


def box(x, y, width, length, top, bottom=0.0):
    return np.array([[x - width / 2, y - length / 2, bottom], [x + width / 2, y + length / 2, top]])


class StereoCamera:
    """Its error grows with depth squared, comes in patches, and lingers. It blurs and has holes."""

    def __init__(self, rng, noise):
        """`noise` is the deviation at 1 m on texture. A fifth of the picture has three times it."""
        self.rng, self.focal = rng, rng.choice([154, 115, 85])  # 55, 70 and 87 degrees across
        matrix = np.array([[self.focal, 0, 79.5], [0, self.focal, 59.5], [0, 0, 1]], float)
        self.lens = Intrinsics(matrix, np.zeros(5))
        pixels = np.mgrid[: SIZE[0], : SIZE[1]][::-1].reshape(2, -1).T
        self.rays = self.lens.rays(pixels).reshape(*SIZE, 3).astype("f4")
        self.directions = self.rays / norm(self.rays)[..., None]
        self.deviation = (noise * np.where(self._patches(5) > 0.7, 3, 1)).astype("f4")
        self.dull, self.error = self._patches(12), self._patches(15)

    def _patches(self, rows):
        coarse = self.rng.standard_normal((rows, rows * 4 // 3), "f4")
        return cv2.resize(coarse, SIZE[::-1], interpolation=cv2.INTER_CUBIC)

    def room(self, pose, boxes):
        """True depths of the floor and some boxes."""
        rays = (self.rays @ pose[:3, :3].T.astype("f4")).transpose(2, 0, 1).copy() + 1e-9
        depths = np.full(SIZE, 99, "f4")
        for corners in [box(0, 0, 99, 99, 0, -1), *boxes]:
            ends = (corners - pose[:3, 3]).astype("f4")[..., None, None] / rays
            enters, leaves = np.minimum(*ends).max(0), np.maximum(*ends).min(0)
            np.copyto(depths, enters, where=(enters > 0) & (enters < np.minimum(leaves, depths)))
        return depths

    def with_balls(self, depths, pose, balls):
        depths, centres = depths.copy(), (balls[:, :3] - pose[:3, 3]) @ pose[:3, :3]
        centres, radii = centres[centres[:, 2] > 0.4], balls[centres[:, 2] > 0.4, 3]
        if len(radii):
            half = int(1.5 * self.focal * (radii / centres[:, 2]).max()) + 1
            at = (self.focal * centres[:, :2] / centres[:, 2:] + [80, 60]).astype(int)
            around = np.arange(-half, half + 1)
            rows, columns = (at[:, 1:] + around).clip(0, 119), (at[:, :1] + around).clip(0, 159)
            pixels = (160 * rows[:, :, None] + columns[:, None]).reshape(len(at), -1)
            ways = self.directions.reshape(-1, 3).take(pixels, 0)
            along = (ways @ centres[..., None].astype("f4"))[..., 0]
            spare = along**2 - (norm(centres) ** 2 - radii**2)[:, None]
            hit = spare > 0
            found = ((along[hit] - np.sqrt(spare[hit])) * ways[..., 2][hit]).astype("f4")
            np.minimum.at(depths.ravel(), pixels[hit], found)
        return depths

    def measure(self, depths):
        self.error = 0.6 * self.error + 0.8 * self._patches(15)
        disparity = 1 / depths
        shadow = np.roll(disparity, -1, 1) - disparity > 0.05
        disparity = cv2.blur(disparity, (2, 2)) + self.deviation * self.error
        dice = self.rng.random(SIZE, "f4")
        disparity[dice > 0.995] *= 0.5  # mismatches
        holes = shadow | (dice < 0.03) | (self.dull + 0.3 * self.error > 2.2) | (disparity < 0.11)
        return np.where(holes, 0, 1 / np.maximum(disparity, 0.01))


@cache
def _ur5e():
    return parse_urdf(arm.urdf((0, 0, 0.75)).encode())


class Room:
    """The robot is at the origin of odom. A camera looks at it along x, from 3 to 4 m off."""

    def __init__(self, forecaster, seed, noise=0.004, ur5e=False, **settings):
        self.rng = rng = np.random.default_rng(seed)
        settings = {"robot": "urdf" if ur5e else "tool0:0.1", **settings}
        self.pipeline, self.frames = pipeline_with(forecaster, **settings), 0
        self.optical, self.links = "optical", {}
        self.camera = StereoCamera(rng, noise)
        self.boxes = [box(rng.uniform(2, 3), 0, 0.1, 30, 5), box(1.8, 2.4, 0.6, 1, 1.8)]
        self.arm = ur5e and arm.SimulatedArm(0, 0, rng.uniform(0, 6))
        if settings["robot"] == "urdf":
            self.pipeline.robot.describe(arm.urdf((0, 0, 0.75)))
        self.link("world", (0, 0, 0))
        self.link("tool0", (0, 0, 1.2))
        self.eye = np.array([-rng.uniform(3.2, 4), 0, rng.uniform(1.9, 2.6)])
        self.pitch = np.arctan2(self.eye[2] - 0.6, -self.eye[0])
        self.aim(self.eye)

    @property
    def now(self):
        return START + round(self.frames * 1e9 / FPS)

    def link(self, child, at, turn=(0, 0, 0, 1)):
        link = self.links[child] = StampedTransform("odom", child, self.now, (*at, *turn))
        self.pipeline.transforms.add(link, static=True)

    def aim(self, eye, yaw=0.0, tell=True):
        self.pose, self._empty = np.eye(4), None
        turn = Rotation.from_euler("ZY", [yaw, self.pitch]).as_matrix() @ OPTICAL_AXES
        self.pose[:3, :3], self.pose[:3, 3] = turn, eye
        if tell:
            self.link(self.optical, eye, Rotation.from_matrix(turn).as_quat())

    def furnish(self, *boxes):
        self.boxes, self._empty = [*self.boxes, *boxes], None

    def frame(self, poses=(), balls=(), black=()):
        """With those bodies, more balls (N, 4), and bodies that give no depth."""
        camera, balls = self.camera, [np.empty((0, 4)), *map(flesh, poses), *balls]
        if self._empty is None:
            self._empty = camera.room(self.pose, self.boxes)
        if self.arm:
            balls.append(self._move_arm())
        truth = camera.with_balls(self._empty, self.pose, np.vstack(balls))
        depth = camera.measure(truth)
        for pose in black:
            depth[camera.with_balls(truth, self.pose, flesh(pose)) < truth] = 0
        return RgbdFrame(self.now, self.optical, np.empty((*SIZE, 0), "u1"), depth, camera.lens)

    def observe(self, *poses, found=(), imagined=(), **things):
        """The colour network has `found` some people and `imagined` others, and misses `poses`."""
        depth = coarse_depth(self.frame([*poses, *found], **things))
        joints = (np.reshape([*found, *imagined], (-1, 13, 3)) - self.pose[:3, 3]) @ self.pose[
            :3, :3
        ]
        joints += self.rng.normal(0, 0.008, joints.shape)
        self.frames += 1
        return Observation(depth.stamp_ns, self.optical, joints, depth=depth)

    def see(self, *poses, **options):
        seen = self.observe(*poses, **options)
        self.scene = self.pipeline.people.update(self.pipeline.source.read(seen, seen.stamp_ns))
        return self.scene

    def watch(self, seconds, *poses, **options):
        return [self.see(*poses, **options) for _ in range(round(seconds * FPS))]

    def _move_arm(self):
        """It is drawn as its whole cover. Its joint states are a frame newer than the picture."""
        model = _ur5e()
        centres = model.centres(self.arm.joints[None], np.eye(4))[0]
        self.arm.run(1, 1 / FPS)
        self.pipeline.robot.hear_joints(zip(arm.JOINTS, self.arm.joints, strict=True), self.now)
        self.link("tool0", centres[-1])
        return np.column_stack([centres, model.cover.radii])
