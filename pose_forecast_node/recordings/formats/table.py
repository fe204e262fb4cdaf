"""A table with a column for each coordinate, as people, programs and spreadsheets save it."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError
from pose_forecast_node.recordings.formats.text import open_text
from pose_forecast_node.skeleton.names import MAX_NAME

DELIMITERS = ",;\t| "
HEAD_LINES, CHUNK = 200, 2048  # in which the header must be; rows that are converted at a time
MAX_HEADER = 1 << 18  # characters
BLANKS = ("", "-", "--", "?", "na", "n/a", "#n/a", "null", "none")
_UNIT = re.compile(r"[\s_]*(?:[(\[]\s*(\w+)\s*[)\]]|(?<=[\s_])(m|cm|mm|s|ms|us|ns))$")
_AXIS_LAST = re.compile(r"(.*?)(?:[\W_]+(?:pos|position))?[\W_]*([xyz])[\])]?", re.I)
_AXIS_FIRST = re.compile(r"([xyz])(?:[\W_]+|(?=\d))(.+)", re.I)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:([.,'\s])\d{3})(?:\1\d{3})*")
_CLOCK = re.compile(
    r"(?:(\d{4}-\d\d-\d\d)[t ])?(?:(\d\d?):)?(\d\d?):(\d\d(?:\.\d+)?)(?:z|[-+][\d:]+)?"
)


class Column(NamedTuple):
    """A heading, apart from the unit that it may end with."""

    name: str
    unit: str

    @classmethod
    def of(cls, heading: str) -> "Column":
        heading = heading.strip().lstrip("#% ")[-MAX_NAME:]
        unit = _UNIT.search(heading.lower())
        return cls(heading[: unit.start()], unit[1] or unit[2]) if unit else cls(heading, "")


class Table:
    """Finds the header among the first lines, and then reads chosen columns a chunk at a time."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if (header := find_header(path)) is None:
            raise RecordingError(
                f"{path} has no header with a column for each coordinate, such as time, "
                "left_wrist_x, left_wrist_y, left_wrist_z. Add one, with a row for each frame."
            )
        self._delimiter, rows, number = header
        self._skipped, points = number + 1, _points(rows[number])
        self.titles = [row for row in rows[:number] if any(row)]
        """The rows above the header."""
        self.columns = [Column.of(heading) for heading in rows[number]]
        self.names = [name for name, _ in points]
        self.coordinates = [columns for _, columns in points]
        """For each of `names`, the columns of x, y and z."""
        if all(not name or name.isdecimal() for name in self.names):
            self._take_names_from_above()
        if len(set(named := [name.lower() for name in self.names if name])) < len(named):
            twice = next(name for name in named if named.count(name) > 1)
            raise RecordingError(f"{path} has two points named {twice}. Rename one.")
        self._decimal = _decimal_mark([cell for row in rows[number + 1 :] for cell in row])

    def _take_names_from_above(self) -> None:
        """As in TRC, where the header is only X1, Y1, Z1 and so on."""
        for row in reversed(self.titles):
            above = [*row, *[""] * len(self.columns)]
            names = [above[x] or above[y] or above[z] for x, y, z in self.coordinates]
            if (
                all(names)
                and len(set(names)) > len(names) / 2
                and not all(map(str.isdecimal, names))
            ):
                if self.coordinates != sorted(self.coordinates):
                    raise RecordingError(
                        f"{self._path}: the numbers under its names are out of order. Correct them."
                    )
                self.names = names
                self.columns = [
                    column if column.name else Column.of(heading)
                    for column, heading in zip(self.columns, above, strict=False)
                ]
                return

    def read(
        self, numbers: Sequence[int], labels: Mapping[int, dict[str, int]]
    ) -> Iterator[Floats]:
        """Chunks (rows, numbers + labels). Each of `labels` is filled with its texts' codes."""
        width = max(*numbers, *labels) + 1
        pick = itemgetter(*numbers)
        with open_text(self._path) as file:
            lines = itertools.islice(file, self._skipped, None)
            rows = (
                (number, _cells(line, self._delimiter, strip=False))
                for number, line in enumerate(lines, self._skipped + 1)
            )
            padded = ((number, row + [""] * (width - len(row))) for number, row in rows)
            while chunk := list(itertools.islice(padded, CHUNK)):
                # Empty rows, a row of units, a repeated header and a closing remark have no number.
                chunk = [(n, row) for n, row in chunk if any(map(_is_numeric, pick(row)))]
                self._refuse_shifted(chunk)
                values = np.empty((len(chunk), len(numbers) + len(labels)))
                values[:, : len(numbers)] = self._numbers(chunk, pick).reshape(-1, len(numbers))
                for place, (column, codes) in enumerate(labels.items(), len(numbers)):
                    texts = (_normal(row[column]) for _, row in chunk)
                    values[:, place] = [codes.setdefault(text, len(codes)) for text in texts]
                yield values

    def _refuse_shifted(self, chunk: list[tuple[int, list[str]]]) -> None:
        for number, row in chunk:
            if any(map(_is_numeric, row[len(self.columns) :])):
                raise RecordingError(
                    f"{self._path}, line {number}: there are more values than the header's "
                    f"{len(self.columns)}. With decimal commas, separate them by semicolons."
                )

    def _numbers(
        self, chunk: list[tuple[int, list[str]]], pick: Callable[[list[str]], Sequence[str]]
    ) -> Floats:
        values: list[float] = []
        foreign = {".": ",", ",": ".", "": "."}[self._decimal]
        for number, row in chunk:
            text = "\n".join(cells := pick(row))
            try:
                if foreign in text or ("," in text and not self._decimal):
                    raise ValueError
                values += [float(cell or "nan") for cell in text.replace(",", ".").split("\n")]
            except ValueError:
                values += [self._number(cell, number) for cell in cells]
        return np.array(values)

    def _number(self, cell: str, line: int) -> float:
        text = _normal(cell).lower().replace("\N{MINUS SIGN}", "-")
        if text in BLANKS:
            return np.nan
        try:
            if clock := _CLOCK.fullmatch(text.replace(",", ".")):
                day, *parts = clock.groups()
                days = int(np.datetime64(day or "1970-01-01").astype(int))
                return 86400 * days + float(np.dot([float(p or 0) for p in parts], [3600, 60, 1]))
            whole, mark, fraction = text.partition(self._decimal or "\n")
            if grouped := _GROUPED.fullmatch(whole):
                whole = whole.replace(grouped[1], "")
            return float(whole + "." * len(mark) + fraction)
        except ValueError as error:
            raise RecordingError(
                f"{self._path}, line {line}: '{cell[:40]}' is not a number. Correct it or empty it."
            ) from error


def find_header(path: Path) -> tuple[str, list[list[str]], int] | None:
    """The delimiter, the first rows, and which of them names x, y and z of some points."""
    with open_text(path) as file:
        lines = [line[:MAX_HEADER] for line in itertools.islice(file, HEAD_LINES)]
    for number, line in enumerate(lines):
        for delimiter in DELIMITERS:
            if len(_points(_cells(line, delimiter))) > 1:
                return delimiter, [_cells(one, delimiter) for one in lines], number
    return None


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _cells(line: str, delimiter: str, *, strip: bool = True) -> list[str]:
    line = line.strip() if delimiter == " " else line.rstrip("\n")
    if '"' not in line:
        cells = line.split(None if delimiter == " " else delimiter)
    else:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    return [cell.strip() for cell in cells] if strip else cells


_is_numeric = re.compile(r"\s*[-+\N{MINUS SIGN}]?[.,]?\d").match


def _points(headings: Sequence[str]) -> list[tuple[str, list[int]]]:
    """Each point's name, and its columns. A name may come again, as in X, Y, Z, X, Y, Z."""
    points: list[tuple[str, dict[str, int]]] = []
    latest: dict[str, dict[str, int]] = {}
    for index, heading in enumerate(headings):
        text = Column.of(heading).name
        if found := _AXIS_FIRST.fullmatch(text):
            axis, name = found.groups()
        elif found := _AXIS_LAST.fullmatch(text):
            name, axis = found.groups()
        else:
            continue
        if (key := name.lower()) not in latest or axis.lower() in latest[key]:
            latest[key] = {}
            points.append((name, latest[key]))
        latest[key][axis.lower()] = index
    whole = [(name, [axes[axis] for axis in "xyz"]) for name, axes in points if len(axes) == 3]
    if len({name.rstrip("0123456789") for name, _ in whole}) == 1:  # numbered: 2 comes before 10
        whole.sort(key=lambda point: (len(point[0]), point[0]))
    return whole


def _decimal_mark(cells: Sequence[str]) -> str:
    """The mark of those numbers in which it cannot be grouping thousands, as it can in 1,234."""
    fractions = (re.fullmatch(r".*([.,])\d+(?:e[-+]?\d+)?", c[-40:], re.I) for c in cells)
    marks = [f[1] for f in fractions if f and _is_numeric(f[0]) and not _GROUPED.fullmatch(f[0])]
    if not marks:
        return "" if any(map(_GROUPED.fullmatch, cells)) else "."
    return max(".,", key=marks.count)
