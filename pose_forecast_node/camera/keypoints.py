"""What finds people in a colour image."""

from enum import IntEnum
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.runtime.cpu import CpuBackend
from pose_forecast_node.runtime.model_file import ModelFile
from pose_forecast_node.runtime.runner import Runner, Tolerance

MIN_CONFIDENCE = 0.5  # of a keypoint that counts as seen
PIXELS = Tolerance(0.01, 0.02)  # on noise, where rounding counts far more than on a person


class Certainty(IntEnum):
    """How well colour alone shows that this is a person."""

    DOUBTFUL = 0
    """Counts only if depth confirms it."""
    LIKELY = 1
    """Counts unless depth rejects it."""
    SURE = 2


class Person2d(NamedTuple):
    """One person's 13 keypoints in pixels, each with a score."""

    label: int | None
    keypoints: Floats
    """(13, 3): x and y in pixels, and confidence. All 0 for someone who gave no skeleton."""
    box: Floats
    """Left, top, right and bottom, in pixels."""
    certainty: Certainty = Certainty.SURE


class KeypointDetector(Protocol):
    """Finds people in an RGB image (H, W, 3)."""

    @property
    def backend(self) -> str: ...

    def find(self, rgb: Pixels) -> list[Person2d]:
        """Call with each frame, in order. It stops looking at one more than MAX_PEOPLE."""
        ...

    def search(self) -> None:
        """Does now, while there is time, work that the next `find` would have to start with."""
        ...


class ImageNetwork:
    """A network that reads one channels-first image."""

    def __init__(self, model: ModelFile, backend: str) -> None:
        cpu = CpuBackend(model, convolutional=True)
        shape = cpu.ports.item_shape
        probe = np.random.default_rng(0).random((1, *shape), np.float32)
        self.runner = Runner(model, cpu, backend, probe, PIXELS)
        self.height, self.width = shape[-2:]

    def letterbox(self, rgb: Pixels) -> Floats:
        """The view that fits the whole image in."""
        height, width = rgb.shape[:2]
        scale = max(width / self.width, height / self.height)
        left, top = (width - scale * self.width) / 2, (height - scale * self.height) / 2
        return np.array([[scale, 0, left], [0, scale, top]])

    def crop(self, rgb: Pixels, view: Floats) -> Pixels:
        """`view` (2, 3) takes the network's pixels to the image's."""
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(rgb, view, (self.width, self.height), flags=flags))

    def run(self, crop: Pixels, low: float, high: float) -> list[Floats]:
        """Black is `low`, and white `high`."""
        planes = np.ascontiguousarray(crop.transpose(2, 0, 1)[None], np.float32)
        planes *= (high - low) / 255
        planes += low
        return [output[0] for output in self.runner.run(planes)]


def in_image(points: Floats, view: Floats) -> Floats:
    placed: Floats = points @ view[:, :2].T + view[:, 2]
    return placed
