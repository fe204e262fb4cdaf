"""Writing files without losing any, and reading the YAML that people type."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from pose_forecast_node.errors import InputError

T = TypeVar("T")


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


def read_yaml(path: Path) -> Any:
    """YAML 1.2, in which `1e-3` is a number and a repeated key is an error."""
    try:
        return YAML(typ="safe", pure=True).load(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def checked(values: object, kind: type[T], origin: object) -> T:
    """`values` as a `kind`, or an error that names the key at fault."""
    if values is None:
        raise InputError(f"{origin} is empty.")
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {str(error).replace('$.', '')}") from error
