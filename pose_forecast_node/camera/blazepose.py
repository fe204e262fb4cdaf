"""BlazePose's landmark network, which finds the joints of the one person in a crop."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import Pixels
from pose_forecast_node.camera.keypoints import MIN_CONFIDENCE, ImageNetwork, in_image
from pose_forecast_node.runtime.model_file import ModelFile
from pose_forecast_node.skeleton.body import BODY_13
from pose_forecast_node.skeleton.geometry import norm
from pose_forecast_node.skeleton.layouts import named_layout

CROP_MARGIN = 1.25
BOX_MARGIN = (0.15, 0.08)  # shares of a box's width and height that are shown around it
ON_SOMEONE = 0.85
SAME_PERSON = 0.125  # of the length from hips to crown, between the joints of two bodies
# Where the hips and the crown may be, as shares of a box, and which to try for a box's aspect.
_WHOLE, _TO_THIGHS, _TO_CHEST = (((0.5, hips), (0.5, -0.03)) for hips in (0.52, 0.85, 1.4))
_HEAD_LEFT, _HEAD_RIGHT = (((0.5, 0.5), (crown, 0.5)) for crown in (-0.03, 1.03))
_GUESSES = {
    0.65: (_WHOLE, _TO_THIGHS, _WHOLE, _TO_CHEST),
    1.4: (_TO_THIGHS, _WHOLE, _TO_CHEST),
    np.inf: (_HEAD_LEFT, _HEAD_RIGHT, _TO_CHEST, _TO_THIGHS),
}
_SLOTS = named_layout("mediapipe_33", BODY_13).slots
_HIPS_AND_CROWN = slice(33, 35)
# A silhouette: rods between landmarks, with radii as shares of the length from hips to crown.
_RODS = np.array(
    [
        (7, 8, 0.16),
        *((a, b, 0.1) for a, b in ((11, 12), (11, 23), (12, 24), (11, 24), (12, 23), (23, 24))),
        *((a, a + 2, 0.07) for a in (11, 12, 13, 14)),
        *((a, a + 4, 0.06) for a in (15, 16, 27, 28)),
        *((a, a + 2, 0.1) for a in (23, 24, 25, 26)),
    ]
)


@dataclass(frozen=True)
class Body:
    """One person's 35 landmarks (35, 2) in pixels, and a confidence (35,) in each."""

    landmarks: Floats
    confidence: Floats
    presence: float
    """The network's belief that the crop holds a person."""

    @property
    def keypoints(self) -> Floats:
        return np.column_stack([self.landmarks[_SLOTS], self.confidence[_SLOTS]])

    @property
    def axis(self) -> Floats:
        """(2, 2): between the hips, and a point above the head. They place and turn a crop."""
        return self.landmarks[_HIPS_AND_CROWN]

    @cached_property
    def size(self) -> float:
        return float(norm(self.axis[0] - self.axis[1]))

    @cached_property
    def rods(self) -> tuple[Floats, Floats]:
        """The ends (N, 2, 2) and radii (N,) of the parts of the body that are seen."""
        ends = _RODS[:, :2].astype(int)
        confidence = self.confidence[ends].mean(1)
        seen = confidence >= min(MIN_CONFIDENCE, confidence.max())
        return self.landmarks[ends[seen]], _RODS[seen, 2] * self.size

    @cached_property
    def box(self) -> Floats:
        ends, radii = self.rods
        pad = radii[:, None, None]
        return np.concatenate([(ends - pad).min((0, 1)), (ends + pad).max((0, 1))])

    def covers(self, points: Floats) -> NDArray[np.bool_]:
        """Which of these points (..., 2) lie on the silhouette."""
        ends, radii = self.rods
        along, offsets = ends[:, 1] - ends[:, 0], points[..., None, :] - ends[:, 0]
        share = ((offsets * along).sum(-1) / ((along**2).sum(-1) + 1e-9)).clip(0, 1)
        return np.asarray((norm(offsets - share[..., None] * along) < radii).any(-1))

    def lies_on(self, others: list["Body"]) -> bool:
        """Whether their silhouettes cover nearly all of its joints that are seen."""
        joints = np.compress(self.confidence[_SLOTS] >= MIN_CONFIDENCE, self.landmarks[_SLOTS], 0)
        covered = np.any([other.covers(joints) for other in others], 0)
        return bool(np.sum(covered) >= ON_SOMEONE * len(joints))

    def coincides(self, other: "Body") -> bool:
        apart = norm(self.landmarks[_SLOTS] - other.landmarks[_SLOTS])
        return bool(np.median(apart) < SAME_PERSON * self.size)


class BlazePose:
    """Gives a `Body`, from where someone was a frame ago or from a box around them."""

    def __init__(self, model: ModelFile, backend: str) -> None:
        self.network = ImageNetwork(model, backend)

    def follow(self, rgb: Pixels, body: Body, crowded: bool) -> Body:
        return self._read(rgb, body.axis, body.box if crowded else None)

    def in_box(self, rgb: Pixels, box: Floats, attempt: int) -> Body:
        """A box does not say how much of a person it holds, so each attempt guesses anew."""
        width, height = box[2:] - box[:2]
        guesses = next(some for most, some in _GUESSES.items() if width <= most * max(height, 1))
        shares = np.array(guesses[attempt % len(guesses)])
        return self._read(rgb, box[:2] + shares * (width, height), box)

    def _read(self, rgb: Pixels, axis: Floats, box: Floats | None) -> Body:
        """All around `box` is blacked out, or the network turns to a more prominent neighbour."""
        size = self.network.width
        down = (axis[0] - axis[1]) * 2 * CROP_MARGIN / size
        turn = np.array([[down[1], down[0]], [-down[0], down[1]]])
        view = np.column_stack([turn, axis[0] - turn.sum(1) * size / 2])
        crop = self.network.crop(rgb, view)
        if box is not None:
            margin = (box[2:] - box[:2]) * BOX_MARGIN
            (left, top), (right, bottom) = box[:2] - margin, box[2:] + margin
            corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
            shown = np.zeros(crop.shape[:2], np.uint8)
            corners = in_image(corners, cv2.invertAffineTransform(view).astype(float))
            cv2.fillConvexPoly(shown, corners.astype(np.int32), (1,))
            crop = np.asarray(cv2.copyTo(crop, shown))
        values, presence = self.network.run(crop, 0, 1)
        landmarks = values.reshape(-1, 5)[:35]  # x, y, z, visibility, presence
        confidence = expit(landmarks[:, 3:].min(1))
        return Body(in_image(landmarks[:, :2], view), confidence, float(presence[0]))
