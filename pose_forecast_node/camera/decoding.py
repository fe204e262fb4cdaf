"""Image, CompressedImage and CameraInfo messages as arrays."""

import re
import struct

import cv2
import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.camera.frame import MAX_PIXELS, Intrinsics, Pixels
from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message

# Bytes per pixel, and the conversion to RGB.
_COLORS = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    **dict.fromkeys(("yuv422", "uyvy"), (2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (2, cv2.COLOR_YUV2RGB_YUY2)),
}
_DEPTHS = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
_FISHEYE = re.compile("equidistant|fisheye|kannala|ftheta", re.IGNORECASE)
_DEPTH_HEADER = struct.Struct("<iff")  # compressedDepth's: a format, and two terms of a quantiser
_PNG = b"\x89PNG"


def rgb_of(image: Message) -> Pixels:
    """(H, W, 3)."""
    pixels: np.ndarray
    if hasattr(image, "format"):
        pixels = _unpacked(bytes(image.data), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        conversion = None if "compressed rgb" in image.format else cv2.COLOR_BGR2RGB
    elif image.encoding.lower() in _COLORS:
        size, conversion = _COLORS[image.encoding.lower()]
        pixels = _array(image, "u1", size)
        if size == 2 and image.width % 2:
            raise InputError("A YUV image's width is odd. Check its publisher.")
    else:
        raise InputError(f"The colour image's encoding must be one of {', '.join(_COLORS)}.")
    return np.ascontiguousarray(pixels if conversion is None else cv2.cvtColor(pixels, conversion))


def metres_of(image: Message, unit: float) -> Floats:
    """(H, W), 0 or NaN where there is none. Whole numbers count in `unit` metres."""
    if hasattr(image, "format"):
        values = _unpacked_depth(image)
    elif image.encoding in _DEPTHS:
        values = _array(image, _DEPTHS[image.encoding], 1)[..., 0]
    else:
        raise InputError(f"The depth image's encoding must be one of {', '.join(_DEPTHS)}.")
    if values.dtype.kind == "u":
        return np.asarray(values * np.float32(unit))
    return np.where(np.isinf(values), np.float32(np.nan), values)  # beyond the camera's range


def intrinsics_of(info: Message, *, rectified: bool) -> Intrinsics:
    # ROS 1 spells these with capitals.
    k, d, p = (getattr(info, name if hasattr(info, name) else name.upper()) for name in "kdp")
    if rectified:
        matrix = np.reshape(p, (3, 4))[:, :3] if np.any(p) else np.reshape(k, (3, 3))
        return Intrinsics(np.array(matrix), np.zeros(5))
    if _FISHEYE.search(info.distortion_model) or (np.any(d) and len(d) not in (4, 5, 8, 12, 14)):
        raise InputError(
            "The lens's distortion model is not supported. Use image_proc's image_rect topics."
        )
    return Intrinsics(np.array(k).reshape(3, 3), np.array(d) if np.any(d) else np.zeros(5))


def _array(image: Message, kind: str, channels: int) -> np.ndarray:
    item = np.dtype(kind).newbyteorder(">" if image.is_bigendian else "<")
    _check_size(image.height, image.width)
    strides = (image.step, channels * item.itemsize, item.itemsize)
    if image.step < image.width * strides[1] or len(image.data) < image.height * image.step:
        raise InputError("An image holds less data than its size says. Check its publisher.")
    return np.ndarray((image.height, image.width, channels), item, image.data, 0, strides)


def _unpacked_depth(image: Message) -> np.ndarray:
    data = bytes(image.data)
    start = _DEPTH_HEADER.size * ("compressedDepth" in image.format)
    values = _unpacked(data[start:], cv2.IMREAD_UNCHANGED) if data.startswith(_PNG, start) else None
    if values is None or values.dtype != np.uint16 or values.ndim != 2:
        raise InputError(
            "Compressed depth must be a 16-bit PNG. Use compressedDepth, with its format at png."
        )
    if start and image.format.startswith("32FC1"):
        _, scale, offset = _DEPTH_HEADER.unpack_from(data)
        with np.errstate(all="ignore"):
            values = np.where(values > 0, scale / (values.astype(np.float32) - offset), 0)
    return values


def _unpacked(data: bytes, flags: int) -> np.ndarray:
    """The size is checked first, as a small file can unpack to gigabytes."""
    try:
        _check_size(
            *(struct.unpack_from(">II", data, 16) if data[:4] == _PNG else _jpeg_size(data))
        )
        pixels = cv2.imdecode(np.frombuffer(data, "u1"), flags)
    except (struct.error, cv2.error):
        pixels = None
    if pixels is None:
        raise InputError("A compressed image is damaged, or is neither JPEG nor PNG.")
    return pixels


def _jpeg_size(data: bytes) -> tuple[int, ...]:
    at = 2
    while True:
        marker, length = struct.unpack_from(">HH", data, at)
        if marker in (0xFFC0, 0xFFC1, 0xFFC2):
            return struct.unpack_from(">HH", data, at + 5)
        if marker < 0xFFC4:
            raise struct.error("no JPEG segment")
        at += 2 + length


def _check_size(rows: int, columns: int) -> None:
    if not 0 < rows * columns <= MAX_PIXELS or max(rows, columns) > 4096:
        raise InputError("An image is empty, or larger than the limit of 4096 by 3072.")
