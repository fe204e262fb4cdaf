"""How well and how quickly the camera finds people. Usage: camera.py MEASURE FOLDER [POSE_MODEL]

`recall` reads the videos in FOLDER, with people.json: {video: {frame: [box as shares]}}.
The others read color/, depth/ in millimetres and intrinsics.json, of two people about 2.3 m off:
`distance`, `newcomer`, `limbs`, `latency`, and `record`, which writes recording.db3 for the camera
node's `recording` parameter. Run it with PYTHONPATH=test, and OPENBLAS_NUM_THREADS=1 as the nodes
set it: idle BLAS workers spin, and would count as CPU time.
"""

import itertools
import json
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from pose_forecast_node.camera.boxes import overlap
from pose_forecast_node.camera.depth import lift_joints
from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame
from pose_forecast_node.camera.limbs import with_whole_limbs
from pose_forecast_node.camera.networks import load_detector
from pose_forecast_node.camera.realsense import RealSense
from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.camera.skeletons import detect_people
from pose_forecast_node.camera.video import read_frames, video_keypoints
from pose_forecast_node.pipeline import Pipeline
from pose_forecast_node.skeleton.geometry import norm
from support.software_device import SoftwareCamera

DISTANCE = 2.3
folder = Path(sys.argv[2])


def new_detector():
    return load_detector("".join(sys.argv[3:]), "auto")


def matches(skeletons, boxes):
    """Pairs them one to one. Most of a skeleton must be in its box, or within a tenth of it."""
    fit = np.zeros((len(skeletons), len(boxes)))
    margin = (boxes[:, 2:] - boxes[:, :2]) / 10
    for row, joints in zip(fit, skeletons, strict=True):
        inside = (joints[:, None] > boxes[:, :2] - margin) & (
            joints[:, None] < boxes[:, 2:] + margin
        )
        extent = np.concatenate([joints.min(0), joints.max(0)])
        row[:] = overlap(extent, boxes) * (inside.all(2).mean(0) >= 0.6)
    rows, columns = linear_sum_assignment(-fit)
    return columns[fit[rows, columns] > 0.05]


def recall():
    total = Counter()
    for video, labels in json.loads((folder / "people.json").read_text()).items():
        size = np.array(next(read_frames(folder / video))[1].shape[1::-1])
        keypoints, count = video_keypoints(folder / video, new_detector())[0] / size, Counter()
        for frame, boxes in labels.items():
            boxes = np.reshape(boxes, (-1, 4))
            skeletons = [person[np.isfinite(person[:, 0])] for person in keypoints[int(frame)]]
            skeletons = [joints for joints in skeletons if len(joints)]
            found, large = matches(skeletons, boxes), boxes[:, 3] - boxes[:, 1] > 0.25
            count.update(
                large=int(large.sum()), large_found=int(large[found].sum()),
                small=int((~large).sum()), small_found=int((~large)[found].sum()),
                phantoms=len(skeletons) - len(found),
            )  # fmt: skip
        print(video, dict(count), f"in {keypoints.shape[1]} columns", flush=True)
        total.update(count)
    print("All", dict(total))


def rgbd_frames():
    matrix = json.loads((folder / "intrinsics.json").read_text())["intrinsic_matrix"]
    lens = Intrinsics(np.reshape(matrix, (3, 3)).T, np.zeros(5))
    files = zip(sorted(folder.glob("color/*")), sorted(folder.glob("depth/*")), strict=True)
    images = [(cv2.imread(str(c))[..., ::-1].copy(), cv2.imread(str(d), -1)) for c, d in files]
    return [RgbdFrame(0, "", rgb, depth / np.float32(1000), lens) for rgb, depth in images]


def moved(frame, times, right=0):
    """The same scene so many times as far off, and so many pixels to the right."""
    centre = frame.intrinsics.matrix[:2, 2] * (1 - 1 / times) + (right, 0)
    shrink, size = np.column_stack([np.eye(2) / times, centre]), frame.depth.shape[::-1]
    rgb = cv2.GaussianBlur(frame.rgb, (0, 0), times / 3)
    rgb = cv2.warpAffine(rgb, shrink, size, borderValue=(150, 150, 150))
    depth = np.where(frame.depth > 0, frame.depth + DISTANCE * (times - 1), 0)
    depth = cv2.warpAffine(depth, shrink, size, flags=cv2.INTER_NEAREST, borderValue=9)
    return replace(frame, rgb=rgb, depth=depth)


def distance():
    for times in (1, 2, 2.5, 3, 3.5):
        detector = new_detector()
        seen = [detect_people(detector, moved(frame, times)).observation for frame in rgbd_frames()]
        placed = [np.isfinite(one.poses).all(2).sum(1) > 2 for one in seen]
        counts = Counter((int(some.sum()), int((~some).sum())) for some in placed)
        print(f"{DISTANCE * times:.1f} m, frames by (skeletons, others): {dict(counts)}")


def newcomer():
    """Someone appears at once, in the left half, at each phase of the search."""
    frames = rgbd_frames()
    frames += frames[::-1]

    def scene(index, times, others, arrived):
        frame = frames[index % len(frames)]
        alone = frame.rgb.copy()
        alone[:, 120:360] = alone[:, 100:101]  # paints out the one who sits
        right = moved(replace(frame, rgb=frame.rgb if others == 2 else alone), 1.5, 140).rgb
        left = moved(replace(frame, rgb=alone), times, -230).rgb
        empty = np.full_like(left, 150)
        return np.hstack(
            [(left if arrived else empty)[:, :320], (right if others else empty)[:, 320:]]
        )

    def nobody_on_the_left(people):
        return not any(one.certainty and one.box[[0, 2]].mean() < 320 for one in people)

    for others in (0, 1, 2):
        for times in (1, 2.5):
            delays, detector, ticks = [], new_detector(), itertools.count()
            for trial in range(9):
                for _ in range(12 + trial):
                    detector.find(scene(next(ticks), times, others, False))
                finds = (detector.find(scene(next(ticks), times, others, True)) for _ in range(60))
                delays.append(len(list(itertools.takewhile(nobody_on_the_left, finds))))
            print(f"Beside {others}, at {DISTANCE * times:.1f} m: frames of delay {delays}")


def limbs():
    detector, arms = new_detector(), defaultdict(list)
    for frame in rgbd_frames():
        for person in detector.find(frame.rgb):
            joints = lift_joints(person.keypoints, frame)[0]
            for kind, pose in (("measured", joints), ("published", with_whole_limbs(joints))):
                arms[kind, person.label].append(norm(pose[[3, 4, 5, 6]] - pose[[1, 2, 3, 4]]))
    for (kind, label), lengths in sorted(arms.items()):
        mean, spread = np.nanmean(lengths, 0), np.nanstd(lengths, 0)
        print(
            f"Person {label} in {len(lengths)} frames, upper arms and forearms, {kind}: "
            f"{mean.round(2)} m, varying by {(100 * spread / mean).round()} %"
        )


def latency():
    """CPU time of the one thread that does it all, and of the SDK's own threads."""
    frames = rgbd_frames()
    camera = SoftwareCamera(frames[0].intrinsics)
    source = RealSense(CameraSettings(), lambda: [camera.device])
    while source.read(time.time_ns, 0.02) is None:  # the SDK drops a frame or two as it starts
        camera.push(frames[0])
    detector, pipeline, moments, rows, casts = new_detector(), Pipeline(), [], [], Counter()
    find = detector.find

    def timed_find(rgb):
        people = find(rgb)
        moments.append(time.process_time())
        return people

    detector.find = timed_find
    for index, pushed in enumerate((frames + frames[::-1]) * 8):
        camera.push(pushed)
        moments[:] = [time.process_time()]
        frame = source.read(time.time_ns, 1)
        moments.append(time.process_time())
        seen = detect_people(detector, frame).observation
        moments.append(time.process_time())
        result = pipeline.step(replace(seen, stamp_ns=10**9 + index * 10**9 // 30))
        moments.append(time.process_time())
        detector.search()
        taken = 1000 * np.diff([*moments, time.process_time()])
        rows.append([*taken[:4], taken[:4].sum(), taken[4], taken.sum()])
        casts[seen.labels, tuple(map(int, result.person_ids))] += 1
    print(f"Frames by labels and ids: {dict(casts)}. The first took {rows[0][-1]:.0f} ms.")
    stages = "SDK", "landmarks", "depth", "forecast", "image to forecast", "search", "all"
    for stage, taken in zip(stages, np.transpose(rows[1:]), strict=True):
        p50, p99 = np.percentile(taken, [50, 99])
        print(f"{stage}: mean {taken.mean():.1f}, p50 {p50:.1f}, p99 {p99:.1f} ms")
    print(f"On backend {detector.backend}: {1000 / taken.mean():.1f} fps")


def record():
    frames = rgbd_frames()
    SoftwareCamera(frames[0].intrinsics).record("recording.db3", (frames + frames[::-1]) * 3)


cv2.setNumThreads(1)
measures = recall, distance, newcomer, limbs, latency, record
{measure.__name__: measure for measure in measures}[sys.argv[1]]()
