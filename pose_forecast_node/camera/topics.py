"""Makes RGB-D frames of image messages, live or from a bag."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.alignment import DepthAligner
from pose_forecast_node.camera.axes import OpticalFrames
from pose_forecast_node.camera.decoding import intrinsics_of, metres_of, rgb_of
from pose_forecast_node.camera.frame import Intrinsics, RgbdFrame
from pose_forecast_node.camera.settings import CameraSettings
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message, frame_name, stamp_of
from pose_forecast_node.messages.images import Role, is_rectified, is_viewer_stream
from pose_forecast_node.observation import StampedTransform
from pose_forecast_node.perception.frames.tf_buffer import TfBuffer

# Colour and depth may be half a frame apart, as a RealSense's are without sync. At 30 and 6 Hz:
SKEW_NS = 17_000_000, 84_000_000
WAITING = 6  # images of one kind kept for their other half


@dataclass
class _Stream:
    waiting: deque[Message] = field(default_factory=lambda: deque(maxlen=WAITING))
    stamps: deque[int] = field(default_factory=lambda: deque(maxlen=WAITING))


class FramePairer:
    """Matches one camera's colour with its depth by their stamps, and aligns them."""

    def __init__(
        self,
        topics: Mapping[Role, str],
        transforms: TfBuffer,
        announce: Callable[[StampedTransform], None] = lambda _: None,
    ) -> None:
        """`announce` is told each static link that it adds to `transforms`."""
        self._topics, self._transforms = topics, transforms
        self._optical = OpticalFrames(transforms, announce)
        self._color, self._depth = _Stream(), _Stream()
        self._calibration: dict[Role, Message] = {}
        self._first: tuple[Message, Message] | None = None
        self._paired = False
        self._aligner: tuple[bytes, DepthAligner] | None = None

    def add(self, role: Role, message: Message) -> RgbdFrame | None:
        """The frame that this message completes, if it does."""
        if role not in ("color", "depth"):
            self._calibration[role] = message
            if self._first is None or self._awaits_info():
                return None
            first, self._first = self._first, None
            return self._frame(*first)
        if (pair := self._pair(role, message)) is None:
            return None
        if not self._paired and self._awaits_info():  # drivers send it just after the image
            self._first, self._paired = pair, True
            return None
        self._first, self._paired = None, True
        return self._frame(*pair)

    def _awaits_info(self) -> bool:
        return bool(self._topics.keys() & {"info", "depth_info"} - self._calibration.keys())

    def _pair(self, role: Role, message: Message) -> tuple[Message, Message] | None:
        own, others = (self._color, self._depth)[:: 1 if role == "color" else -1]
        own.stamps.append(stamp := stamp_of(message.header))

        def skew(other: Message) -> int:
            return abs(stamp_of(other.header) - stamp)

        other = min(others.waiting, key=skew, default=None)
        if other is None or not self._simultaneous(skew(other)):
            own.waiting.append(message)
            if len(others.waiting) == len(own.waiting) == WAITING:
                raise InputError("Colour and depth never share a stamp. Turn on the driver's sync.")
            return None
        while others.waiting.popleft() is not other:
            pass
        own.waiting.clear()
        return (message, other) if role == "color" else (other, message)

    def _simultaneous(self, skew_ns: int) -> bool:
        if skew_ns <= SKEW_NS[0]:
            return True
        periods = [*np.diff(self._color.stamps), *np.diff(self._depth.stamps)]
        return len(periods) > 1 and bool(skew_ns <= min(min(periods) // 2, SKEW_NS[1]))

    def _frame(self, color: Message, depth: Message) -> RgbdFrame:
        rgb, metres = rgb_of(color), metres_of(depth, self._depth_unit())
        lens, stamp = self._lens("info", "color", rgb.shape[:2]), stamp_of(color.header)
        frame, depth_frame = (frame_name(image.header.frame_id) for image in (color, depth))
        if is_viewer_stream(self._topics["color"]):
            # Its names are no TF frames, and only its newer files have TF between them.
            frames, frame = (frame, depth_frame), CameraSettings().optical_frame
        else:
            frames = self._optical.of(frame, stamp), self._optical.of(depth_frame, stamp)
            frame = frames[0]
        to_color = self._to_color(*frames, stamp)
        alike = metres.shape == rgb.shape[:2] and np.allclose(to_color, np.eye(4), atol=1e-4)
        if not alike or self._describes("depth_info", metres.shape):
            depth_lens = self._lens("depth_info", "depth", metres.shape)
            if not (alike and depth_lens.resembles(lens)):
                metres = self._aligner_for(depth_lens, lens, rgb.shape[:2], to_color).align(metres)
        return RgbdFrame(stamp, frame, rgb, metres, lens)

    def _describes(self, role: Role, shape: tuple[int, ...]) -> bool:
        info = self._calibration.get(role)
        return info is not None and (info.height, info.width) == shape

    def _lens(self, role: Role, image: Role, shape: tuple[int, ...]) -> Intrinsics:
        topic = self._topics[image]
        if not self._describes(role, shape):
            need = "" if image == "color" else ", which is not aligned to colour"
            raise InputError(
                f"No CameraInfo of {shape[1]} by {shape[0]} has arrived for {topic}{need}. "
                "Publish or record the camera_info beside it."
            )
        return intrinsics_of(self._calibration[role], rectified=is_rectified(topic))

    def _depth_unit(self) -> float:
        try:
            unit = self._calibration.get("depth_unit")
            return 0.001 if unit is None else float(unit.data)
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"{self._topics['depth_unit']} holds no number.") from error

    def _to_color(self, frame: str, depth_frame: str, stamp_ns: int) -> Floats:
        """(4, 4) from the depth lens to the colour lens."""
        poses = [self._calibration.get(role) for role in ("color_pose", "depth_pose")]
        if None not in poses:
            between: Floats = _matrix(poses[0]) @ np.linalg.inv(_matrix(poses[1]))
            return between
        if not self._transforms.connects(frame, depth_frame):
            raise InputError(
                f"Depth is not aligned to colour, and TF does not connect '{depth_frame}' to "
                f"'{frame}'. Publish or record /tf_static, or use aligned depth."
            )
        return self._transforms.lookup(frame, depth_frame, stamp_ns)

    def _aligner_for(
        self, depth: Intrinsics, color: Intrinsics, shape: tuple[int, ...], to_color: Floats
    ) -> DepthAligner:
        parts = (depth.matrix, depth.distortion, color.matrix, color.distortion, shape, to_color)
        key = np.concatenate(parts, axis=None).round(4).tobytes()
        if self._aligner is None or self._aligner[0] != key:
            self._aligner = key, DepthAligner(depth, color, shape, to_color)
        return self._aligner[1]


def _matrix(transform: Message) -> Floats:
    """(4, 4), from a geometry_msgs/Transform."""
    at, turn = transform.translation, transform.rotation
    quaternion, matrix = [turn.x, turn.y, turn.z, turn.w], np.eye(4)
    if not 0.5 < np.linalg.norm(quaternion) < 2:
        raise InputError("The recording's transform between its lenses is damaged.")
    matrix[:3, :3], matrix[:3, 3] = Rotation.from_quat(quaternion).as_matrix(), (at.x, at.y, at.z)
    return matrix
