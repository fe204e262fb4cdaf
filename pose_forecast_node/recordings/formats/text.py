"""Tables of numbers in text files."""

import codecs
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError


def open_text(path: Path) -> TextIO:
    """Only ASCII matters in these files, so any code page will do, and so will UTF-16."""
    with path.open("rb") as file:
        wide = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    return path.open(encoding="utf-16" if wide else "utf-8-sig", errors="replace")


def parse_rows(lines: Iterable[str], separator: str | None, columns: int, path: Path) -> Floats:
    """Blank rows are skipped."""
    rows = [row for line in lines if (row := line.rstrip(",;| \t"))]
    if not rows:
        raise RecordingError(f"{path} holds no frames.")
    try:
        values = np.loadtxt(rows, delimiter=separator, ndmin=2, comments=None)
    except ValueError as error:
        raise RecordingError(
            f"{path}: {str(error).partition(';')[0].rstrip('.')}. "
            f"Each frame must be {columns} numbers, with a decimal point."
        ) from error
    if values.shape[1] != columns or not (np.abs(values) < 1e12).all():
        raise RecordingError(f"{path}: each frame must be {columns} finite numbers.")
    return values
