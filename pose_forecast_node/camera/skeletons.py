"""From an RGB-D frame to people in 3D."""

from dataclasses import dataclass

import cv2
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.depth import depth_verdict, lift_box, lift_joints
from pose_forecast_node.camera.frame import RgbdFrame
from pose_forecast_node.camera.keypoints import (
    MIN_CONFIDENCE,
    Certainty,
    KeypointDetector,
    Person2d,
)
from pose_forecast_node.camera.limbs import with_whole_limbs
from pose_forecast_node.camera.networks import load_detector as load_detector
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import MAX_PEOPLE, Observation

MIN_CONTRAST = 4.0  # grey levels
MIN_DEPTH_SHARE = 0.02


@dataclass(frozen=True)
class Detections:
    """The people in one frame, in metres in its optical frame, with confidences (P, 13)."""

    observation: Observation
    confidence: Floats
    """(P, 13), 0 where unseen."""


def detect_people(detector: KeypointDetector, frame: RgbdFrame) -> Detections:
    """Raises InputError for a frame in which finding nobody would not mean that nobody is there."""
    if cv2.meanStdDev(frame.rgb[::8, ::8])[1].max() < MIN_CONTRAST:
        raise InputError("The colour image is blank. Uncover the camera, or turn on a light.")
    depths = frame.depth[::8, ::8]
    if ((depths > 0.1) & (depths < 20)).mean() < MIN_DEPTH_SHARE:
        raise InputError(
            "The depth image is empty or out of range. Uncover the camera, and check that 16UC1 "
            "is in millimetres and 32FC1 in metres."
        )
    people = [person for person in detector.find(frame.rgb) if _counts(person, frame)]
    if len(people) > MAX_PEOPLE:
        raise InputError(f"More than {MAX_PEOPLE} people are in view, which is the limit.")
    poses, confidence = np.empty((len(people), 13, 3)), np.empty((len(people), 13))
    for index, person in enumerate(people):
        if (person.keypoints[:, 2] >= MIN_CONFIDENCE).any():
            joints, confidence[index] = lift_joints(person.keypoints, frame)
        else:
            joints, confidence[index] = lift_box(person.box, frame)
        poses[index] = with_whole_limbs(joints)
    labels = tuple(person.label for person in people)
    return Detections(Observation(frame.stamp_ns, frame.frame_id, poses, labels), confidence)


def _counts(person: Person2d, frame: RgbdFrame) -> bool:
    sure = person.certainty == Certainty.SURE
    return sure or person.certainty + depth_verdict(person.box, frame) >= Certainty.LIKELY
