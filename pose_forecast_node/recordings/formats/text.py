"""Tables of numbers in text files."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import RecordingError

MAX_TEXT_BYTES = 1 << 30


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise RecordingError(f"{path} is over 1 GB. Split it.")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise RecordingError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise RecordingError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def parse_rows(lines: Iterable[str], separator: str | None, columns: int, path: Path) -> Floats:
    """Blank rows are skipped."""
    rows = [row for line in lines if (row := line.rstrip(",;| \t"))]
    if not rows:
        raise RecordingError(f"{path} holds no frames.")
    try:
        values = np.loadtxt(rows, delimiter=separator, ndmin=2)
    except ValueError as error:
        raise RecordingError(
            f"{path}: {str(error).partition(';')[0].rstrip('.')}. "
            f"Each frame must be {columns} numbers, with a decimal point."
        ) from error
    if values.shape[1] != columns or not np.isfinite(values).all():
        raise RecordingError(f"{path}: each frame must be {columns} finite numbers.")
    return values
