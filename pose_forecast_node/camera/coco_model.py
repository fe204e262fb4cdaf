"""A user's own one-stage COCO-17 model, in ONNX."""

from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.boxes import around, distinct
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.camera.keypoints import ImageNetwork, Person2d, in_image
from pose_forecast_node.errors import ModelError, PoseForecastError
from pose_forecast_node.observation import MAX_PEOPLE
from pose_forecast_node.runtime.model_file import ModelFile, read_model_bytes
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.layouts import named_layout

MIN_SCORE, MAX_OVERLAP = 0.3, 0.65
_SLOTS = named_layout("coco_17", BODY_13).slots
_FORMS = (
    "It must take one (1, 3, H, W) float image, and give either (1, 56, N) as YOLO pose models do, "
    "or boxes (1, N, 5) and keypoints (1, N, 17, 3) as RTMO does."
)


class CocoModel:
    """A `KeypointDetector` that runs one network on the whole picture."""

    def __init__(self, path: Path, backend: str) -> None:
        try:
            self._network = network = ImageNetwork(
                ModelFile.of(path, read_model_bytes(path)), backend
            )
            blank = np.zeros((network.height, network.width, 3), np.uint8)
            shapes = [output.shape for output in network.run(blank, 0, 1)]
        except PoseForecastError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"{path} cannot run on an image. {_FORMS}") from error
        self._boxes_apart = [shape[1:] for shape in shapes] == [(5,), (17, 3)]
        if not self._boxes_apart and [(len(shape), shape[0]) for shape in shapes] != [(2, 56)]:
            raise ModelError(f"{path} has outputs of shapes {shapes}. {_FORMS}")

    @property
    def backend(self) -> str:
        return self._network.runner.name

    def find(self, rgb: Pixels) -> list[Person2d]:
        view = self._network.letterbox(rgb)
        crop = self._network.crop(rgb, view)
        if self._boxes_apart:
            rows, keypoints = self._network.run(crop[..., ::-1], 0, 255)
            boxes = rows[:, :4]
        else:
            rows = self._network.run(crop, 0, 1)[0].T
            boxes, keypoints = around(rows[:, :2], rows[:, 2:4]), rows[:, 5:].reshape(-1, 17, 3)
        kept = distinct(boxes, rows[:, 4], MIN_SCORE, MAX_OVERLAP)[: MAX_PEOPLE + 1]
        return [_person(keypoints[index, _SLOTS], boxes[index], view) for index in kept]

    def search(self) -> None:
        """There is nothing to do ahead: each frame is searched whole."""


def _person(keypoints: Floats, box: Floats, view: Floats) -> Person2d:
    placed = np.column_stack([in_image(keypoints[:, :2], view), keypoints[:, 2]])
    return Person2d(None, placed, in_image(box.reshape(2, 2), view).ravel())
