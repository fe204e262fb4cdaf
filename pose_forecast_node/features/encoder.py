"""The features API: poses to a standard body, and to 64 numbers."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from pose_forecast_node._util.arrays import Floats, as_floats
from pose_forecast_node.errors import InputError, ModelError
from pose_forecast_node.features.normalization import normalize
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.model_file import (
    MODEL_FORMAT,
    WEIGHTS,
    parse_metadata,
    read_model_file,
)
from pose_forecast_node.runtime.runner import Runner

DIMENSIONS = 64
MIN_KEYPOINTS = 5
Part = Literal["encoder", "lifter"]


class FeatureInfo(Struct, frozen=True, kw_only=True):
    """What an encoder's or lifter's file says about itself."""

    format: int = MODEL_FORMAT
    part: Part
    notes: dict[str, Any] = {}


class PoseEncoder:
    """Poses (..., 13, 3) in metres, or 2D keypoints, to normalised poses and embeddings."""

    def __init__(self, folder: Path, backend: str) -> None:
        if not any((folder / f"{part}.onnx").exists() for part in ("encoder", "lifter")):
            raise ModelError(
                f"{folder} holds neither encoder.onnx nor lifter.onnx. Check the path."
            )
        self._folder, self._backend = folder, backend
        self._encoder = self._start("encoder")[0]

    @classmethod
    def load(
        cls, path: str | os.PathLike[str] | None = None, *, backend: str = "auto"
    ) -> "PoseEncoder":
        """`path` is a folder with encoder.onnx, lifter.onnx or both; the shipped ones fill in."""
        return cls(Path(path).expanduser() if path else WEIGHTS, backend)

    def _start(self, part: Part) -> tuple[Runner, tuple[int, ...]]:
        own = self._folder / f"{part}.onnx"
        model = read_model_file(own if own.exists() else WEIGHTS / own.name)
        cpu = CpuBackend(model)
        if parse_metadata(cpu.metadata, FeatureInfo, model.path).part != part:
            raise ModelError(f"{model.path} is not the {part}. Check its name.")
        probe = np.random.default_rng(0).random((3, *cpu.ports.item_shape), np.float32)
        return Runner(model, cpu, self._backend, probe), cpu.ports.item_shape

    @cached_property
    def _lifter(self) -> tuple[Runner, tuple[int, ...]]:
        return self._start("lifter")  # on first use: a robot with 3D skeletons never needs it

    @property
    def lift_frames(self) -> int:
        """How many frames, up to the present one, `lift` looks at."""
        return self._lifter[1][0]

    def normalize(self, poses: ArrayLike) -> Floats:
        """(..., 13, 3) to the same poses on the standard body: spine along z, facing +x.

        NaN marks an unseen joint. With under three of head, shoulders and hips, the result is NaN.
        """
        return normalize(_array(poses, "poses", 3))

    def embed(self, poses: ArrayLike) -> Floats:
        """(..., 13, 3) to (..., 64). Distances are about a mean gap between joints, in metres."""
        return self.embed_normalized(self.normalize(poses))

    def embed_normalized(self, normalised: Floats) -> Floats:
        """`embed`, for poses that `normalize` or `lift` has returned."""
        rows = np.ascontiguousarray(normalised.reshape(-1, 13, 3), np.float32)
        embedded = self._encoder.run(rows)[0] if len(rows) else np.empty(0, np.float32)
        return embedded.reshape(*normalised.shape[:-2], DIMENSIONS)

    def lift(self, pixels: ArrayLike) -> Floats:
        """One person's keypoints (frames, 13, 2) to normalised poses (frames, 13, 3).

        x is right and y down, in any one unit, at about 25 fps. NaN marks an unseen keypoint, and a
        frame with under five gives NaN. Each result depends only on that frame and earlier ones.
        """
        keypoints = _array(pixels, "pixels", 2)
        if keypoints.ndim != 3:
            raise InputError(f"pixels has shape {keypoints.shape}; it must be (frames, 13, 2).")
        lifted = np.empty((len(keypoints), 13, 3))
        for start in range(0, len(keypoints), 1024):
            ends = np.arange(start, min(start + 1024, len(keypoints)))
            frames = np.maximum(ends[:, None] + np.arange(1 - self.lift_frames, 1), 0)
            lifted[ends] = self.lift_windows(keypoints[frames])
        return lifted

    def lift_windows(self, windows: Floats) -> Floats:
        """(N, lift_frames, 13, 2) to the normalised pose (N, 13, 3) in each one's last frame."""
        flagged = with_seen_flags(windows)
        enough = flagged[:, -1, :, 2].sum(1) >= MIN_KEYPOINTS
        return normalize(np.where(enough[:, None, None], self._lifter[0].run(flagged)[0], np.nan))


def with_seen_flags(keypoints: Floats) -> Floats:
    """(..., 2) to the lifter's input (..., 3): zeros where unseen, else x, y and 1."""
    seen = np.isfinite(keypoints[..., :1] + keypoints[..., 1:])
    return np.concatenate([np.where(seen, keypoints, 0), seen], -1, dtype=np.float32)


def _array(values: ArrayLike, name: str, axes: int) -> Floats:
    array = as_floats(values, name)
    if array.shape[-2:] != (13, axes):
        raise InputError(f"{name} has shape {array.shape}; it must be (..., 13 joints, {axes}).")
    return array
