"""Makes RGB-D frames of image messages, live or from a bag."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import MAX_PIXELS, Intrinsics, Pixels, RgbdFrame
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message, frame_name, stamp_of
from pose_forecast_node.messages.images import Role

MAX_SKEW_NS = 17_000_000  # half a frame at 30 Hz
WAITING = 6  # images of one kind kept for their other half
# Channels per pixel, and where red, green and blue are.
_COLORS = {
    "rgb8": (3, [0, 1, 2]),
    "bgr8": (3, [2, 1, 0]),
    "rgba8": (4, [0, 1, 2]),
    "bgra8": (4, [2, 1, 0]),
}
_DEPTHS = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}


class FramePairer:
    """Matches colour with depth by their stamps."""

    def __init__(self) -> None:
        self._waiting: Mapping[Role, deque[Message]] = {
            r: deque(maxlen=WAITING) for r in ("color", "depth")
        }
        self._info: Message = None

    def add(self, role: Role, message: Message) -> RgbdFrame | None:
        """The frame that this message completes, if it does."""
        if role == "info":
            self._info = message
            return None
        others = self._waiting["depth" if role == "color" else "color"]

        def skew(other: Message) -> int:
            return abs(stamp_of(other.header) - stamp_of(message.header))

        other = min(others, key=skew, default=None)
        if other is None or skew(other) > MAX_SKEW_NS:
            self._waiting[role].append(message)
            if len(others) == len(self._waiting[role]) == WAITING:
                raise InputError("Colour and depth never share a stamp. Turn on the driver's sync.")
            return None
        while others.popleft() is not other:
            pass
        self._waiting[role].clear()
        return self._frame(*((message, other) if role == "color" else (other, message)))

    def _frame(self, color: Message, depth: Message) -> RgbdFrame:
        if (info := self._info) is None:
            raise InputError("No CameraInfo has arrived for the colour camera.")
        # ROS 1 spells these with capitals.
        matrix, coefficients = (info.k, info.d) if hasattr(info, "k") else (info.K, info.D)
        usable = len(coefficients) in (4, 5, 8, 12, 14) and info.distortion_model != "equidistant"
        if not usable and np.any(coefficients):
            raise InputError("The lens's distortion model is not supported. Use rectified images.")
        intrinsics = Intrinsics(
            np.reshape(matrix, (3, 3)), np.array(coefficients) if usable else np.zeros(5)
        )
        if (info.width, info.height) != (color.width, color.height):
            raise InputError("CameraInfo is for another image size. Use the colour camera's own.")
        frame = frame_name(color.header.frame_id)
        if frame_name(depth.header.frame_id) != frame:
            raise InputError(
                "Depth is not in the colour image's frame. Use depth aligned to colour."
            )
        return RgbdFrame(stamp_of(color.header), frame, _rgb(color), _metres(depth), intrinsics)


def _rgb(image: Message) -> Pixels:
    if image.encoding not in _COLORS:
        raise InputError(f"The colour image's encoding must be one of {', '.join(_COLORS)}.")
    channels, order = _COLORS[image.encoding]
    return np.ascontiguousarray(_array(image, "u1", channels).take(order, 2))


def _metres(image: Message) -> Floats:
    if image.encoding not in _DEPTHS:
        raise InputError(f"The depth image's encoding must be one of {', '.join(_DEPTHS)}.")
    kind, scale = _DEPTHS[image.encoding]
    return np.asarray(_array(image, kind, 1)[..., 0] * np.float32(scale))


def _array(image: Message, kind: str, channels: int) -> np.ndarray:
    item = np.dtype(kind).newbyteorder(">" if image.is_bigendian else "<")
    if not 0 < image.height * image.width <= MAX_PIXELS:
        raise InputError("An image is empty, or larger than the limit of 4096 by 3072.")
    strides = (image.step, channels * item.itemsize, item.itemsize)
    if image.step < image.width * strides[1] or len(image.data) < image.height * image.step:
        raise InputError("An image holds less data than its size says. Check its publisher.")
    return np.ndarray((image.height, image.width, channels), item, image.data, 0, strides)
