"""Every figure for pose features. Usage: features.py SOLO.npz HANDOVERS.npz [MODEL_FOLDER]"""

import sys
from pathlib import Path

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from scipy.stats import kendalltau

from pose_forecast_node import PoseEncoder
from pose_forecast_node._util.timing import time_each
from pose_forecast_node.features.alignment import align
from pose_forecast_node.features.normalization import BONES, KINEMATICS
from pose_forecast_node.features.sequence import SMOOTHING, PoseSequence
from pose_forecast_node.features.tasks import TaskMatcher
from pose_forecast_node.features.warping import cheapest_path, distances, partners, warp
from pose_forecast_node.recordings.formats.npz import read_npz
from pose_forecast_node.settings import Settings
from pose_forecast_node.simulation.keypoints import in_camera, project
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.training.augment import Augmenter

rng, torch_rng = np.random.default_rng(0), torch.Generator().manual_seed(0)
encoder = PoseEncoder.load(*sys.argv[3:], backend="cpu")
solo = [clip[:, 0] for _, clip in read_npz(Path(sys.argv[1]), BODY_13)]
takes = [clip for _, clip in read_npz(Path(sys.argv[2]), BODY_13)]
# Pieces of 4 to 8 s, so that one camera can keep the person in view.
pieces = [p for c in solo if len(c) >= 100 for p in np.array_split(c, len(c) // 200 + 1)]
augmenter = Augmenter(BODY_13, 1, 1, seed=99)


def another_body(motion):
    return augmenter.reshape(torch.tensor(motion[None]).float(), torch_rng)[0].numpy().astype(float)


def sequence(poses):
    return PoseSequence.of("", np.arange(len(poses)) / 25, poses, encoder)


def smoothed(poses):
    return gaussian_filter1d(poses, 25 * SMOOTHING, axis=0, mode="nearest")


def root_relative(poses):
    return (poses - (BODY_13.pelvis @ poses)[..., None, :]).reshape(len(poses), -1)


def procrustes_costs(a, b):
    """Between every two frames, after the best similarity transform for that pair."""
    a, b = (p - p.mean(1, keepdims=True) for p in (a, b))
    a, b = (p / norm(p.reshape(len(p), -1))[:, None, None] for p in (a, b))
    cross = np.einsum("ijk,njl->inkl", a, b)
    values = np.linalg.svd(cross, compute_uv=False)
    values[..., 2] *= np.sign(np.linalg.det(cross))
    return np.sqrt(np.maximum(1 - values.sum(-1) ** 2, 0))


COSTS = {
    "ours": lambda a, b: distances(encoder.embed(a), encoder.embed(b)),
    "root-relative": lambda a, b: distances(root_relative(a), root_relative(b)),
    "Procrustes": procrustes_costs,
}

poses = np.concatenate(solo)[::20]
stretched = KINEMATICS @ (BONES @ poses * rng.uniform(0.5, 2, (len(poses), 12, 1)))
moved = stretched @ Rotation.random(len(poses), 0).as_matrix() + rng.normal(
    0, 10, (len(poses), 1, 3)
)
change = norm(encoder.normalize(moved) - encoder.normalize(poses)).max()
print(f"Normalised pose under any rotation, shift and limb lengths: moves {1000 * change:.2g} mm")

for label, body, noise in (
    ("as captured, exact", np.array, 0),
    ("other bodies, 1 cm", another_body, 0.01),
):
    lifted, truth = [[], []], []
    for piece in map(body, pieces):
        azimuth = rng.uniform(0, 360, 1)
        for view, turn in zip(lifted, (0, 90), strict=True):
            view.append(
                encoder.lift(project(in_camera(piece[None], rng, azimuth + turn)[0], rng, noise))
            )
        truth.append(encoder.normalize(piece))
    first, second, truth = (np.concatenate(part) for part in (*lifted, truth))
    queries, gallery = encoder.embed(first[::10]), encoder.embed(second)
    found = np.concatenate([distances(q, gallery).argmin(1) for q in np.array_split(queries, 20)])
    hits = norm(truth[found] - truth[::10]).mean(1) < 0.1
    print(
        f"From 2D, {label}: {1000 * norm(first - truth).mean():.1f} mm; "
        f"across 90 degrees the nearest of {len(gallery)} is within 10 cm for {hits.mean():.1%}"
    )

frame_errors = {}
for piece in pieces[:: len(pieces) // 120 + 1]:
    kept = [np.flatnonzero(rng.random(len(piece)) > 0.4) for _ in "ab"]
    a, b = (
        in_camera(another_body(piece)[None], rng)[0, k] + rng.normal(0, 0.02, (len(k), 13, 3))
        for k in kept
    )
    paths = {"true correspondence": warp(*(k[:, None].astype(float) for k in kept))}
    for name, cost in COSTS.items():
        paths[name] = cheapest_path(cost(a, b).__getitem__, len(a), len(b))
    paths["ours, as align does it"] = align(sequence(a), sequence(b)).steps
    paths["Procrustes, smoothed alike"] = cheapest_path(
        procrustes_costs(smoothed(a), smoothed(b)).__getitem__, len(a), len(b)
    )
    true = partners(paths.pop("true correspondence"))
    for name, path in paths.items():
        frame_errors.setdefault(name, []).append(np.abs(partners(path) - true).mean())
print(
    "Dropped frames, mean frame error:",
    {k: round(float(np.mean(v)), 2) for k, v in frame_errors.items()},
)

pairs = [rng.choice(len(takes), 2, replace=False) for _ in range(150)]
for person in (0, 1):
    taus = {}
    for name, cost in COSTS.items():
        nearest = (cost(takes[i][:, person], takes[j][:, person]).argmin(1) for i, j in pairs)
        taus[name] = round(
            float(np.mean(np.nan_to_num([kendalltau(np.arange(len(n)), n)[0] for n in nearest]))), 3
        )
    print(f"Handovers, person {person}, Kendall's tau:", taus)


def watch(poses):
    matcher.forget()
    embeddings = encoder.embed(poses)
    return np.array(
        [matcher.update(i / 25, np.array([0]), e[None])[0] for i, e in enumerate(embeddings)]
    )[25:]


roles = {name: [sequence(t[:, p]) for t in takes[::9]] for p, name in enumerate("ab")}
matcher = TaskMatcher(roles, Settings().task_tolerance)
for person in (0, 1):
    rows = []
    for take in (t for index, t in enumerate(takes) if index % 9):
        frames = np.arange(25, len(take))
        rows.append(
            np.column_stack(
                [watch(take[:, person]), frames / (len(take) - 1), (len(take) - 1 - frames) / 25]
            )
        )
    task, progress, left, _, true_progress, true_left = np.concatenate(rows).T
    right = task == person
    print(
        f"Tasks, person {person}: right {right.mean():.0%}, none {np.mean(task < 0):.0%}; "
        f"median error of progress {np.median(np.abs(progress - true_progress)[right]):.2f}, "
        f"of time left {np.median(np.abs(left - true_left)[right]):.2f} s"
    )
unrelated = np.concatenate([watch(another_body(piece))[:, 0] for piece in pieces[::4]])
print(f"Tasks, unrelated motion: none {np.mean(unrelated < 0):.0%}")

two = takes[0][10]
print("Features for two people:", time_each({"embed": lambda: encoder.embed(two)}, 1)["embed"])
