"""Real RGB-D frames through the RealSense SDK, stage by stage. Usage: camera.py RGBD [RECORDING]

RGBD holds color/, depth/ in millimetres, and intrinsics.json. RECORDING, if given, is written for
the camera node's `recording` parameter. Run it with PYTHONPATH=test.
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from pose_forecast_node.camera.depth import lift_joints
from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame
from pose_forecast_node.camera.limbs import with_whole_limbs
from pose_forecast_node.camera.realsense import RealSense
from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.camera.skeletons import load_detector
from pose_forecast_node.observation import Observation
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.skeleton.geometry import norm
from support.software_device import SoftwareCamera

folder = Path(sys.argv[1])
intrinsics = json.loads((folder / "intrinsics.json").read_text())["intrinsic_matrix"]
intrinsics = Intrinsics(np.reshape(intrinsics, (3, 3)).T, np.zeros(5))
files = zip(sorted(folder.glob("color/*")), sorted(folder.glob("depth/*")), strict=True)
frames = [
    RgbdFrame(0, "", cv2.imread(str(c))[..., ::-1], cv2.imread(str(d), -1) / 1000, intrinsics)
    for c, d in files
]
if sys.argv[2:]:
    SoftwareCamera(intrinsics).record(sys.argv[2], (frames + frames[::-1]) * 3)

camera = SoftwareCamera(intrinsics)
source = RealSense(CameraSettings(), lambda: [camera.device])
while source.read(time.time_ns, 0.02) is None:  # the SDK drops a frame or two as it starts
    camera.push(frames[0])
detector, pipeline = load_detector("", "auto"), Pipeline()
stages, arms, casts = defaultdict(list), defaultdict(list), []
for index, pushed in enumerate(frames):
    camera.push(pushed)
    moments = [time.perf_counter()]
    frame = source.read(time.time_ns, 1)
    moments.append(time.perf_counter())
    people = detector.find(frame.rgb)
    moments.append(time.perf_counter())
    measured = np.array([lift_joints(person.keypoints, frame)[0] for person in people])
    poses = np.array([with_whole_limbs(joints) for joints in measured])
    moments.append(time.perf_counter())
    labels = tuple(person.label for person in people)
    result = pipeline.step(Observation(10**9 + index * 10**8, frame.frame_id, poses, labels))
    moments.append(time.perf_counter())
    for stage, taken in zip(
        ("SDK", "keypoints", "depth", "forecast"), np.diff(moments), strict=True
    ):
        stages[stage].append(1000 * taken)
    casts.append((labels, tuple(result.person_ids)))
    for kind, found in (("published", poses), ("before the limb fit", measured)):
        for label, pose in zip(labels, found, strict=True):
            arms[kind, label].append(norm(pose[[3, 4, 5, 6]] - pose[[1, 2, 3, 4]]))

usual = max(casts, key=casts.count)
print(f"{casts.count(usual)} of {len(frames)} frames have the same {len(usual[1])} people and ids")
for (kind, label), lengths in sorted(arms.items()):
    mean, spread = np.nanmean(lengths, 0), np.nanstd(lengths, 0)
    print(
        f"Person {label}, upper arms and forearms, {kind}: "
        f"{mean.round(2)} m, varying by {(100 * spread / mean).round()} %"
    )
for stage, taken in stages.items():
    print(f"{stage}: mean {np.mean(taken):.1f} ms, worst {np.max(taken):.1f} ms")
total = sum(map(np.mean, stages.values()))
print(f"One after another, on backend {detector.backend}: {1000 / total:.0f} fps")
