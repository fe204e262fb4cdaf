"""A long sequence of like messages, read by column and not message by message."""

import struct
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rosbags.interfaces import Nodetype

LOOK_AHEAD = 1024  # messages that are compared at once, which bounds the time for unlike ones
_NUMPY_NAMES = {"byte": "u1", "char": "u1", "string": "S1"}


class _Field(NamedTuple):
    name: str
    item: "np.dtype[Any] | list[_Field]"
    """A number, a string's character, or the fields of what an array holds."""
    length: int | None
    """None if the bytes give it."""


class _Run(NamedTuple):
    """Messages in a row whose strings and sequences are equally long."""

    places: dict[str, tuple[int, "np.dtype[Any]", int]]
    """Of the first one's fields: the offset, type and count."""
    rows: int
    stride: int


class Table:
    """The messages of a sequence. Fields are named by their path, as in `pose.position.x`."""

    def __init__(self, data: bytes, runs: list[_Run]) -> None:
        self._data, self._runs = data, runs

    def __len__(self) -> int:
        return sum(run.rows for run in self._runs)

    def column(self, name: str) -> NDArray[Any]:
        """(messages,) of a number. The table must not be empty."""
        return np.concatenate(
            [
                np.ndarray(rows, places[name][1], self._data, places[name][0], stride)
                for places, rows, stride in self._runs
            ]
        )

    def text(self, name: str, row: int) -> str:
        for places, rows, stride in self._runs:
            if row < rows:
                offset, _, length = places[name]
                start = offset + row * stride
                return self._data[start : start + length].rstrip(b"\0").decode(errors="replace")
            row -= rows
        raise IndexError(name)


class TableReader:
    """Reads a message that holds only a sequence of `item_type`, as rosbags has defined it."""

    def __init__(self, definitions: Mapping[str, Any], item_type: str, *, ros1: bool) -> None:
        item = Nodetype.NAME, item_type
        self._fields = {order: list(_flat(definitions, order, "", *item)) for order in "<>"}
        self._ros1 = ros1

    def read(self, data: bytes) -> tuple[Table, int]:
        """Also the number of bytes left over. Raises ValueError if there are too few."""
        # ROS 2 starts with the byte order, and aligns each number to its size.
        order = "<" if self._ros1 or data[1:2] != b"\0" else ">"
        cursor = _Cursor(bytes(data if self._ros1 else data[4:]), order, aligned=not self._ros1)
        left, runs = cursor.count(), []
        while left:
            runs.append(cursor.run(self._fields[order], min(left, LOOK_AHEAD)))
            left -= runs[-1].rows
        return Table(cursor.data, runs), len(cursor.data) - cursor.at


class _Cursor:
    def __init__(self, data: bytes, order: str, *, aligned: bool) -> None:
        self.data, self.at, self._aligned = data, 0, aligned
        self._length = struct.Struct(f"{order}I")
        self._counts_at: list[int] = []

    def count(self) -> int:
        at = self._skip(4, 1)
        self._counts_at += range(at, at + 4)
        count: int = self._length.unpack_from(self.data, at)[0]
        return count

    def run(self, fields: list[_Field], most: int) -> _Run:
        """Walks through one message, and takes with it all that follow and have its lengths."""
        start, self._counts_at = self.at, []
        places = self._walk(fields)
        stride, rows = self.at - start, 1
        if not (self._aligned and stride % 8):  # or the next would be padded differently
            most = min(most, (len(self.data) - start) // stride)
            each = np.ndarray((most, stride), np.uint8, self.data, start)
            lengths = each.take(np.subtract(self._counts_at, start), 1)
            rows = int((lengths != lengths[0]).any(1).argmax()) or most
        self.at = start + rows * stride
        return _Run(places, rows, stride)

    def _walk(self, fields: list[_Field]) -> dict[str, tuple[int, "np.dtype[Any]", int]]:
        places = {}
        for name, item, fixed in fields:
            count = self.count() if fixed is None else fixed
            if isinstance(item, list):
                for _ in range(count):
                    self._walk(item)
            else:
                places[name] = self._skip(item.itemsize, count), item, count
        return places

    def _skip(self, size: int, count: int) -> int:
        start = self.at + (-self.at % size if count and self._aligned else 0)
        self.at = start + size * count
        if self.at > len(self.data):
            raise ValueError("it is shorter than its definition")
        return start


def _flat(
    definitions: Mapping[str, Any], order: str, name: str, node: Nodetype, detail: Any
) -> Iterator[_Field]:
    if node == Nodetype.NAME:
        for field, kind in definitions[detail][1]:
            yield from _flat(definitions, order, f"{name}.{field}".lstrip("."), *kind)
    elif node == Nodetype.BASE:
        number = np.dtype(order + np.dtype(_NUMPY_NAMES.get(detail[0], detail[0])).str[1:])
        yield _Field(name, number, None if detail[0] == "string" else 1)
    else:
        inner = list(_flat(definitions, order, "", *detail[0]))
        item = inner[0].item if len(inner) == 1 and inner[0].length == 1 else inner
        yield _Field(name, item, detail[1] if node == Nodetype.ARRAY else None)
