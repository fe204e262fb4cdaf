"""BlazePose for several people: a detector finds newcomers, and each is then followed by crops.

Cropping from the last frame's landmarks keeps both of two people who touch, which detecting
afresh does not.
"""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.camera.keypoints import MAX_DETECTIONS, ImageNetwork, Person2d, in_image
from pose_forecast_node.runtime.model_file import ModelFile
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.skeleton.layouts import named_layout

DETECT_EVERY = 3  # frames
MIN_DETECTION, MIN_PRESENCE = 0.3, 0.5
CROP_MARGIN = 1.25
SAME_PERSON = 0.05  # of a crop's side, between the joints of two crops that have found one person
_NOSE, _HIPS_AND_CROWN = 0, slice(33, 35)
_SLOTS = named_layout("mediapipe_33", BODY_13).slots
# The detector's candidates: so many for each cell of three grids over its 224 pixels.
_ANCHORS = np.array(
    [
        ((column + 0.5) * stride, (row + 0.5) * stride)
        for stride, count in ((8, 2), (16, 2), (32, 6))
        for row, column, _ in itertools.product(
            range(224 // stride), range(224 // stride), range(count)
        )
    ]
)


@dataclass
class _Followed:
    label: int
    axis: Floats
    """(2, 2): between the hips, and a point above the head. They place and turn the crop."""
    keypoints: Floats


class BlazePose:
    """A `KeypointDetector` that follows each person from frame to frame."""

    def __init__(self, detector: ModelFile, landmarks: ModelFile, backend: str) -> None:
        self._detector, self._landmarks = (ImageNetwork(m, backend) for m in (detector, landmarks))
        self._people: list[_Followed] = []
        self._frames, self._labels = itertools.count(), itertools.count(1)

    @property
    def backend(self) -> str:
        return self._landmarks.runner.name

    def find(self, rgb: Pixels) -> list[Person2d]:
        before, self._people = self._people, []
        for person in before:
            self._follow(rgb, person.axis, person.label)
        due = next(self._frames) % DETECT_EVERY == 0
        if due or not self._people or len(self._people) < len(before):
            for face, size, axis in self.detect(rgb):
                if all(
                    norm(face - person.keypoints[_NOSE, :2]) > 0.6 * size for person in self._people
                ):
                    self._follow(rgb, axis, None)
        return [Person2d(person.label, person.keypoints) for person in self._people]

    def detect(self, rgb: Pixels) -> list[tuple[Floats, float, Floats]]:
        """Each face's centre and width, and the axis of its body."""
        view = self._detector.letterbox(rgb)
        boxes, logits = self._detector.run(rgb, view, -1, 1)
        scores = expit(logits[:, 0])
        likely = np.flatnonzero(scores > MIN_DETECTION)
        points = in_image(
            boxes[likely].reshape(-1, 6, 2)[:, [0, 2, 3]] + _ANCHORS[likely, None], view
        )
        sizes, scores = boxes[likely, 2] * view[0, 0], scores[likely]
        found: list[tuple[Floats, float, Floats]] = []
        while scores.any() and len(found) <= MAX_DETECTIONS:
            best = scores.argmax()
            same = norm(points[:, 0] - points[best, 0]) <= abs(sizes[best]) / 2
            face, *axis = np.average(points, 0, scores * same)
            found.append((face, float(sizes[best]), np.array(axis)))
            scores = scores * ~same
        return found

    def _follow(self, rgb: Pixels, axis: Floats, label: int | None) -> None:
        if len(self._people) > MAX_DETECTIONS:
            return
        size = self._landmarks.width
        down = (axis[0] - axis[1]) * 2 * CROP_MARGIN / size
        turn = np.array([[down[1], down[0]], [-down[0], down[1]]])
        view = np.column_stack([turn, axis[0] - turn.sum(1) * size / 2])
        values, presence = self._landmarks.run(rgb, view, 0, 1)
        if presence[0] < MIN_PRESENCE:
            return
        landmarks = values.reshape(-1, 5)  # x, y, z, visibility, presence
        pixels = in_image(landmarks[:, :2], view)
        keypoints = np.column_stack([pixels[_SLOTS], expit(landmarks[_SLOTS, 3:].min(1))])
        for other in self._people:
            if np.median(
                norm(other.keypoints[:, :2] - keypoints[:, :2])
            ) < SAME_PERSON * size * norm(down):
                return
        self._people.append(
            _Followed(label or next(self._labels), pixels[_HIPS_AND_CROWN], keypoints)
        )
