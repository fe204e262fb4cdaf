"""sensor_msgs/PointCloud2 as a NumPy structured array, and back."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pose_forecast_node.errors import InputError
from pose_forecast_node.messages.common import Message, MessageFactory

CLOUD = "sensor_msgs/msg/PointCloud2"
ARRAYS = ("pose", "embedding")  # fields of ours that hold more than one number
Points = NDArray[Any]

_DATATYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), start=1))
_XYZ = np.dtype([(axis, "<f4") for axis in "xyz"])
_CODES = {np.dtype(name): code for code, name in _DATATYPES.items()}


def read_cloud(cloud: Message, wanted: tuple[str, ...]) -> Points:
    """(height, width) records with those of the `wanted` fields that the cloud has."""
    fields = tuple(
        (f.name, f.offset, f.datatype, f.count * (f.name in ARRAYS))
        for f in cloud.fields
        if f.name in wanted
    )
    record = _record(fields, cloud.point_step, cloud.is_bigendian)
    row_step = cloud.row_step if cloud.height > 1 else 0
    row_step = max(row_step, cloud.width * cloud.point_step)
    try:
        return np.ndarray(
            (cloud.height, cloud.width), record, cloud.data, 0, (row_step, record.itemsize)
        )
    except (TypeError, ValueError) as error:
        raise InputError(
            "A cloud holds less data than its height, width and steps say. Check its publisher."
        ) from error


@lru_cache(maxsize=16)
def _record(
    fields: tuple[tuple[str, int, int, int], ...], size: int, big_endian: bool
) -> "np.dtype[Any]":
    order = ">" if big_endian else "<"
    try:
        return np.dtype(
            {
                "names": [name for name, *_ in fields],
                "offsets": [offset for _, offset, *_ in fields],
                "formats": [
                    (order + _DATATYPES[kind], (count,) if count else ())
                    for _, _, kind, count in fields
                ],
                "itemsize": size,
            }
        )
    except (KeyError, OverflowError, ValueError) as error:
        raise InputError(
            "A cloud's fields repeat, have no valid datatype, or do not fit its point_step. "
            "Check its publisher."
        ) from error


def write_cloud(
    factory: MessageFactory, stamp_ns: int, frame_id: str, points: Points, *, dense: bool
) -> Message:
    """`points` is (height, width) records."""
    height, width = points.shape
    return factory.type_of(CLOUD)(
        header=factory.header(stamp_ns, frame_id),
        height=height,
        width=width,
        fields=_fields(factory, points.dtype),
        is_bigendian=False,
        point_step=points.itemsize,
        row_step=width * points.itemsize,
        data=factory.octets(points.tobytes()),
        is_dense=dense,
    )


@lru_cache(maxsize=16)
def _fields(factory: MessageFactory, record: "np.dtype[Any]") -> list[Message]:
    field = factory.type_of("sensor_msgs/msg/PointField")
    return [
        field(name=name, offset=offset, datatype=_CODES[kind.base], count=math.prod(kind.shape))
        for name, (kind, offset, *_) in (record.fields or {}).items()
    ]


def write_points(
    factory: MessageFactory, stamp_ns: int, frame_id: str, points: NDArray[Any]
) -> Message:
    """A plain cloud of points (N, 3)."""
    records = np.ascontiguousarray(points, "<f4").reshape(-1).view(_XYZ)
    return write_cloud(factory, stamp_ns, frame_id, records[None], dense=True)


def xyz(points: Points) -> NDArray[np.float64]:
    joined = np.empty((*points.shape, 3))
    joined[..., 0], joined[..., 1], joined[..., 2] = points["x"], points["y"], points["z"]
    return joined
