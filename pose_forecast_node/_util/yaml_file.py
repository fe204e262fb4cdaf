"""Reading the YAML that people type."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import YAMLError

from pose_forecast_node.errors import InputError

T = TypeVar("T")


def read_yaml(path: Path) -> Any:
    """YAML 1.2, in which `1e-3` is a number and a repeated key is an error."""
    try:
        return YAML(typ="safe", pure=True).load(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (YAMLError, DuplicateKeyError) as error:  # in 0.17 the second is not a YAMLError
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error


def checked(values: object, kind: type[T], origin: object) -> T:
    """`values` as a `kind`, or an error that names the key at fault."""
    if values is None:
        raise InputError(f"{origin} is empty.")
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {str(error).replace('$.', '')}") from error
