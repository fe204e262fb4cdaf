"""A user's own one-stage COCO-17 model, in ONNX."""

from pathlib import Path

import cv2
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.camera.keypoints import MAX_DETECTIONS, ImageNetwork, Person2d, in_image
from pose_forecast_node.errors import ModelError, PoseForecastError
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
            blank = np.zeros((8, 8, 3), np.uint8)
            shapes = [output.shape for output in network.run(blank, network.letterbox(blank), 0, 1)]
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
        corners: Floats
        sizes: Floats
        if self._boxes_apart:
            boxes, keypoints = self._network.run(np.ascontiguousarray(rgb[..., ::-1]), view, 0, 255)
            corners, sizes = boxes[:, :2], boxes[:, 2:4] - boxes[:, :2]
        else:
            boxes = self._network.run(rgb, view, 0, 1)[0].T
            keypoints = boxes[:, 5:].reshape(-1, 17, 3)
            corners, sizes = boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, 2:4]
        likely = np.flatnonzero(boxes[:, 4] > MIN_SCORE)
        rectangles, scores = np.hstack([corners, sizes])[likely].tolist(), boxes[likely, 4].tolist()
        kept = likely[list(cv2.dnn.NMSBoxes(rectangles, scores, MIN_SCORE, MAX_OVERLAP))]
        return [_person(keypoints[index, _SLOTS], view) for index in kept[: MAX_DETECTIONS + 1]]


def _person(keypoints: Floats, view: Floats) -> Person2d:
    return Person2d(None, np.column_stack([in_image(keypoints[:, :2], view), keypoints[:, 2]]))
