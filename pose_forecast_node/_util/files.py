"""Writing files without losing any."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pose_forecast_node.errors import InputError


def refuse_existing(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Choose another name, or remove it first.")


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` on success: a kill or a full disk leaves the old file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
        scratch = Path(folder, path.name)
        yield scratch
        if scratch.is_file():
            with scratch.open("rb") as written:
                os.fsync(written.fileno())
        scratch.replace(path)
