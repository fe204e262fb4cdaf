"""The CPU's person detector: Google's SSD on MobileNetV2, trained on Open Images."""

import itertools

import numpy as np
from scipy.special import expit

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.boxes import Detecting, around, distinct
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.camera.keypoints import ImageNetwork
from pose_forecast_node.runtime.model_file import ModelFile

CUTS = (164, 194)  # tensors that part the network in thirds, of which each fits beside two people
END = 0.62  # share of the longer side that a close look takes in
MIN_SCORE, MAX_OVERLAP = 0.25, 0.45
_PERSON = 4
_SCALES = [*np.linspace(0.2, 0.95, 6), 1.0]


def _shapes(layer: int) -> list[tuple[float, float]]:
    """The scale and the aspect ratio of each anchor in a cell."""
    if layer == 0:
        return [(0.1, 1), (0.2, 2), (0.2, 0.5)]
    scale, following = _SCALES[layer : layer + 2]
    return [*((scale, ratio) for ratio in (1, 2, 1 / 2, 3, 1 / 3)), ((scale * following) ** 0.5, 1)]


_ANCHORS = np.array(
    [
        ((column + 0.5) / cells, (row + 0.5) / cells, scale * ratio**0.5, scale / ratio**0.5)
        for layer, cells in enumerate((19, 10, 5, 3, 2, 1))
        for row, column in itertools.product(range(cells), repeat=2)
        for scale, ratio in _shapes(layer)
    ]
)


class Ssd:
    """A `BoxDetector` that is light enough for one core. Its scores for people are low."""

    fair, likely = 0.3, 0.5

    def __init__(self, thirds: list[ModelFile], backend: str) -> None:
        self._first, *self._rest = (ImageNetwork(model, backend) for model in thirds)

    def regions(self, width: int, height: int) -> Floats:
        """All of it, then each end. Every place is thus in one of any two regions in a row."""
        size = np.array([width, height], float)
        end = np.where(np.arange(2) == size.argmax(), END, 1) * size
        return np.array([[0, 0, *size], [0, 0, *end], [*(size - end), *size]])

    def detect(self, rgb: Pixels, region: Floats) -> Detecting:
        corner, size = region[:2], region[2:] - region[:2]
        view = np.c_[np.diag(size / self._first.width), corner]
        outputs = self._first.run(self._first.crop(rgb, view), -1, 1)
        for network in self._rest:
            yield
            outputs = [output[0] for output in network.runner.run(outputs[0][None])]
        offsets, scores = outputs[0][:, [1, 0, 3, 2]], expit(outputs[1][:, _PERSON])
        centres = _ANCHORS[:, :2] + offsets[:, :2] / 10 * _ANCHORS[:, 2:]
        boxes = around(corner + centres * size, _ANCHORS[:, 2:] * np.exp(offsets[:, 2:] / 5) * size)
        kept = distinct(boxes, scores, MIN_SCORE, MAX_OVERLAP)
        return boxes[kept], scores[kept]
