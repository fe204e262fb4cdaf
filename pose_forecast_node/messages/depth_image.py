"""The small depth image that a camera publishes beside its skeletons: a 16UC1 Image."""

import numpy as np

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import (
    DecodeContext,
    Message,
    MessageFactory,
    frame_name,
    stamp_of,
)
from pose_forecast_node.messages.images import IMAGE
from pose_forecast_node.observation import MAX_DEPTH_SHAPE, NANOSECONDS, DepthImage

MAX_AGE_NS = NANOSECONDS // 5  # two topics keep no order, so skeletons may overtake their image


def topic_beside(skeletons: str) -> str:
    return f"{skeletons}/coarse_depth"


def encode(factory: MessageFactory, image: DepthImage) -> Message:
    height, width = image.millimetres.shape
    return factory.type_of(IMAGE)(
        header=factory.header(image.stamp_ns, image.frame_id),
        height=height,
        width=width,
        encoding="16UC1",
        is_bigendian=0,
        step=2 * width,
        data=factory.octets(image.millimetres.astype("<u2").tobytes()),
    )


def take(image: Message, context: DecodeContext) -> None:
    """Keeps it for the skeletons that follow."""
    height, width = shape = image.height, image.width
    fits = 0 < height <= MAX_DEPTH_SHAPE[0] and 0 < width <= MAX_DEPTH_SHAPE[1]
    if not fits or image.encoding != "16UC1" or len(image.data) != 2 * height * width:
        raise InputError(
            "The depth beside the skeletons must be an unpadded 16UC1 image, at most "
            f"{MAX_DEPTH_SHAPE[1]} by {MAX_DEPTH_SHAPE[0]}. Leave that topic to the camera node."
        )
    millimetres = np.ndarray(shape, ">u2" if image.is_bigendian else "<u2", image.data)
    frame = frame_name(image.header.frame_id)
    context.depth_images.append(DepthImage(stamp_of(image.header), frame, millimetres))


def taken_for(stamp_ns: int, context: DecodeContext) -> DepthImage | None:
    """The image of that frame or, failing that, of one just before."""
    for image in reversed(context.depth_images):
        if 0 <= stamp_ns - image.stamp_ns <= MAX_AGE_NS:
            return image
    return None
