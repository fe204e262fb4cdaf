"""The forecasting API: windows of poses in, one second of poses and radii out."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from pose_forecast_node._util.arrays import Floats, as_floats
from pose_forecast_node.errors import InputError
from pose_forecast_node.forecast.model_info import (
    HORIZON,
    SHIPPED_MODEL,
    ModelInfo,
)
from pose_forecast_node.forecast.pairing import pair_by_nearness
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.model_file import ModelFile, parse_metadata, read_model_file
from pose_forecast_node.runtime.runner import Runner
from pose_forecast_node.skeleton.body import BODY_13, Skeleton
from pose_forecast_node.skeleton.upright import UprightCheck

MAX_PEOPLE_IN_HISTORY = 256
OUT_OF_RANGE = 8.0  # metres; the network sees a partner up to 5
_PERSON_AXES = (2, 2, 1, 1)  # of positions, radii, context and heading
_IS_PLACE = np.array([1, 1, 1, 0], np.float32)  # of a joint's channels
MAX_SPAN = 15.0  # metres that one person can cover in a window, with room to spare


@dataclass(frozen=True)
class Forecast:
    """What `Forecaster.predict` returns."""

    positions: Floats
    """(..., 25, P, J, 3) metres, in the frame of the history, 40 ms apart."""
    radii: Floats
    """(..., 25, P, J) metres: the joint will be this near, at the stated coverage."""
    context: Floats
    """(..., P, F): how the network sees each person. For learning online; not a stable format."""
    heading: Floats
    """(..., P, 3, 3): each person's forward, left and up, as columns."""


class Forecaster:
    """A model on a backend: 10 frames of poses in, 25 frames of poses and radii out, in metres."""

    def __init__(self, info: ModelInfo, runner: Runner, model: ModelFile, coverage: float) -> None:
        self.info = info
        self.skeleton = info.skeleton
        self._check_upright = UprightCheck(info.skeleton)
        self.runner = runner
        self.model = model
        self.set_coverage(coverage)
        # For every joint of a pair, since NumPy is slow to repeat along an axis of three.
        places = _IS_PLACE[: 3 + info.gaps] * float(info.fixed_frame)
        self._recentred = np.tile(places, (2, len(self.skeleton), 1)).astype(float)
        self.context_size: int = runner.run(_probe(info)[:1])[2].shape[-1]

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        backend: str = "auto",
        coverage: float = 0.99,
    ) -> "Forecaster":
        """Loads a model file, or the shipped one. `backend` is "auto", "tensorrt" or "cpu"."""
        model = read_model_file(Path(path).expanduser() if path else SHIPPED_MODEL)
        cpu = CpuBackend(model)
        info = parse_metadata(cpu.metadata, ModelInfo, model.path)
        return cls(info, Runner(model, cpu, backend, _probe(info)), model, coverage)

    def set_coverage(self, coverage: float) -> None:
        self._radius_scale = self.info.calibration.scale_for(coverage)[:, None, None]
        self.coverage = coverage

    @property
    def backend(self) -> str:
        """The backend in use: "tensorrt" or "cpu"."""
        return self.runner.name

    @property
    def backend_reason(self) -> str:
        return self.runner.reason

    def predict(self, history: ArrayLike, unseen: ArrayLike | None = None) -> Forecast:
        """History is (..., 10, P, J, 3): metres, z up, 25 fps, oldest frame first, any P.

        `unseen` (..., 10, P, J) marks guesses: the seconds since that joint was last measured, and
        1 or more if it never was. A model of format 1 cannot use it.
        """
        poses = self._validated(history)
        self._check_upright(poses)
        batch = poses.shape[:-4]
        if self.info.gaps:
            poses = _with_gaps(poses, unseen)
        elif unseen is not None:
            raise InputError("A model of format 1 cannot be told of guesses. Leave `unseen` out.")
        outputs = self._run(poses.reshape(math.prod(batch), *poses.shape[-4:]))
        outputs[1] = outputs[1] * self._radius_scale
        return Forecast(*[output.reshape(batch + output.shape[1:]) for output in outputs])

    def _run(self, scenes: Floats) -> list[Floats]:
        count, _, people, joints, _ = scenes.shape
        if scenes.size == 0:
            shapes = [(HORIZON, people, joints, 3), (HORIZON, people, joints)]
            return [
                np.empty((count, *s), "f4")
                for s in (*shapes, (people, self.context_size), (people, 3, 3))
            ]
        if people == 2:
            return self._run_pairs(scenes)
        if people == 1 and count > 1 and self.info.network.get("kind") == "pair":
            return self._run_singles(scenes)
        pair_index = pair_by_nearness(self.skeleton.pelvis @ scenes[:, -1, ..., :3])
        rows = np.arange(count)[:, None]
        paired = scenes.swapaxes(1, 2)[rows, pair_index]
        outputs = self._run_pairs(paired.reshape(-1, 2, *paired.shape[2:]).swapaxes(1, 2))
        slot_of = pair_index[:, :people].argsort(1)

        def unpair(output: Floats, axis: int) -> Floats:
            by_person = output.swapaxes(1, axis)
            return by_person.reshape(count, -1, *by_person.shape[2:])[rows, slot_of].swapaxes(
                1, axis
            )

        return [unpair(output, axis) for output, axis in zip(outputs, _PERSON_AXES, strict=True)]

    def _run_singles(self, scenes: Floats) -> list[Floats]:
        """Lone people of different scenes, two at a time and out of each other's range."""
        count = len(scenes)
        paired = np.concatenate([scenes, scenes[: count % 2]])
        shift = -paired[:, -1:, :, :1] * _IS_PLACE[: paired.shape[-1]]
        shift[1::2, ..., 0] += OUT_OF_RANGE
        pairs = (paired + shift).reshape(-1, 2, scenes.shape[1], *scenes.shape[3:]).swapaxes(1, 2)
        outputs = [
            np.expand_dims(np.concatenate(np.moveaxis(output, axis, 1))[:count], axis)
            for output, axis in zip(self._run_pairs(pairs), _PERSON_AXES, strict=True)
        ]
        return [outputs[0] - shift[:count, ..., :3], *outputs[1:]]

    def _run_pairs(self, pairs: Floats) -> list[Floats]:
        # The graph is float32, which is too coarse for velocities far from a map's origin.
        origin = pairs[:, -1:, :1, :1] * self._recentred
        outputs = self.runner.run(np.ascontiguousarray(pairs - origin, np.float32))
        outputs[0] = outputs[0].astype(float)
        outputs[0] += origin[..., :3].copy()
        return outputs

    def _validated(self, history: ArrayLike) -> Floats:
        poses = as_floats(history, "history")
        frames, joints = self.info.history, len(self.skeleton)
        if poses.ndim < 4 or poses.shape[-4] != frames or poses.shape[-2:] != (joints, 3):
            raise InputError(
                f"history has shape {poses.shape}, but this model needs "
                f"(..., {frames} frames, people, {joints} joints, 3)."
            )
        if poses.shape[-3] > MAX_PEOPLE_IN_HISTORY:
            raise InputError(
                f"history holds {poses.shape[-3]} people; the limit is {MAX_PEOPLE_IN_HISTORY}."
            )
        if np.count_nonzero(np.isfinite(poses)) < poses.size:
            raise InputError(
                "history holds NaN or infinity. Fill in unseen joints, or use "
                "pose_forecast_node.pipeline.Pipeline, which does."
            )
        spans = np.abs(poses - poses[..., -1:, :, :1, :].repeat(joints, -2))
        if np.count_nonzero(spans > MAX_SPAN):
            raise InputError(
                f"A person in history spans {spans.max():.3g} units. Give positions in metres."
            )
        return poses


def skeleton_of(model: str | None) -> Skeleton:
    return Forecaster.load(model, backend="cpu").skeleton if model else BODY_13


def _with_gaps(poses: Floats, unseen: ArrayLike | None) -> Floats:
    joined = np.zeros((*poses.shape[:-1], 4), poses.dtype)
    joined[..., :3] = poses
    if unseen is not None:
        seconds = as_floats(unseen, "unseen")
        if seconds.shape != poses.shape[:-1] or np.count_nonzero(seconds >= 0.0) < seconds.size:
            raise InputError(f"unseen must have shape {poses.shape[:-1]}, and hold seconds from 0.")
        np.minimum(seconds, 1.0, out=joined[..., 3])
    return joined


def _probe(info: ModelInfo) -> Floats:
    """Three pairs of jittery people gliding past each other."""
    rng = np.random.default_rng(0)
    start, velocity = (rng.normal(0, spread, (3, 1, 2, 1, 3)) for spread in (1, 0.03))
    poses = (
        info.skeleton.rest_pose + start + velocity * np.arange(info.history)[:, None, None, None]
    )
    poses = np.asarray(poses + rng.normal(0, 0.003, poses.shape), np.float32)
    return _with_gaps(poses, None) if info.gaps else poses
