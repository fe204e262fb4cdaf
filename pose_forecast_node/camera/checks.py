"""Checks depth's unit and the frame's axes against the people found."""

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.axes import AS_OPTICAL, could_be_link, says_optical, up_in
from pose_forecast_node.errors import InputError
from pose_forecast_node.observation import Observation
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer
from pose_forecast_node.perception.frames.units import SMALLEST_IN_METRES
from pose_forecast_node.skeleton.anatomy import Anatomy
from pose_forecast_node.skeleton.body import BODY_13, TORSO
from pose_forecast_node.skeleton.geometry import OPTICAL_AXES, norm

LARGEST = 1.7  # times the rest pose
UPRIGHT, LYING = 0.8, 0.5  # cosines of the spine's angle from up
PROVEN_WRONG, MAX_CREDIT = -10, 900  # frames

_TORSO = BODY_13.indices(*TORSO)
_IN_LIMBS = ~np.isin(np.arange(len(BODY_13)), [0, *_TORSO])


class _Evidence:
    """Frames for a setting, less those against it."""

    def __init__(self) -> None:
        self._balance = 0.0

    def refutes(self, *, right: bool, wrong: bool) -> bool:
        """Takes one frame. A phantom's word fades, but an empty room does not undo a proof."""
        if right:
            self._balance = min(self._balance + 1, MAX_CREDIT)
        elif wrong:
            self._balance = max(self._balance - 1, PROVEN_WRONG)
        elif PROVEN_WRONG < self._balance < 0:
            self._balance = min(self._balance + 0.1, 0)
        return self._balance < 0


class SetupCheck:
    """Refuses one camera's frames while its people have an impossible size, or lie in the air."""

    def __init__(self, transforms: TfBuffer) -> None:
        self._transforms, self._anatomy = transforms, Anatomy(BODY_13)
        self._unit, self._axes = _Evidence(), _Evidence()
        self._size = 1.0

    def verify(self, seen: Observation) -> None:
        """Call with each frame's poses (P, 13, 3), in its optical frame. Raises InputError."""
        self._verify_unit(seen.poses)
        self._verify_axes(seen)

    def _verify_unit(self, poses: Floats) -> None:
        # Limbs are left out, as they have been given a possible length.
        sizes = np.array(self._anatomy.sizes(np.where(_IN_LIMBS[:, None], np.nan, poses)))
        sizes = sizes[~np.isnan(sizes)]
        right = bool(((sizes > SMALLEST_IN_METRES) & (sizes < LARGEST)).any())
        if wrong := len(sizes) > 0 and not right:
            self._size = sizes[0]
        if self._unit.refutes(right=right, wrong=wrong) or wrong:
            raise InputError(
                f"The people are far too {'large' if self._size > 1 else 'small'}, so depth is in "
                "the wrong unit. Publish 16UC1 in millimetres or 32FC1 in metres, and check that "
                "CameraInfo's focal length is right."
            )

    def _verify_axes(self, seen: Observation) -> None:
        frame, right, wrong = seen.frame_id, False, False
        up = up_in(frame, self._transforms, seen.stamp_ns) if len(seen.poses) else None
        if up is not None:
            torsos = seen.poses[:, _TORSO]
            spines = torsos[:, :2].mean(1) - torsos[:, 2:].mean(1)
            spines /= norm(spines)[:, None] + 1e-9
            other_up = OPTICAL_AXES @ up if frame.endswith(AS_OPTICAL) else up @ OPTICAL_AXES
            right = bool((spines @ up > UPRIGHT).any())
            # Someone may really lie down, so a name is believed unless TF also speaks against it.
            doubtful = could_be_link(up) or not says_optical(frame)
            wrong = doubtful and bool(((spines @ other_up > UPRIGHT) & (spines @ up < LYING)).any())
        if self._axes.refutes(right=right, wrong=wrong):
            raise InputError(
                f"By TF, the people in frame '{frame.removesuffix(AS_OPTICAL)}' are not upright, "
                "so its axes are wrong. Stamp the images with a frame that has x right, y down and "
                "z ahead, and 'optical' in its name."
            )
