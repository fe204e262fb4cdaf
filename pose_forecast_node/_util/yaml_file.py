"""Reading the YAML that people type."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import YAMLError

from pose_forecast_node.errors import InputError

T = TypeVar("T")


class Pairs(list[tuple[object, object]]):
    """A mapping's keys and values, in order. A key may be repeated."""


class _PairsConstructor(SafeConstructor):
    def pairs(self, node: Any) -> Pairs:
        self.flatten_mapping(node)
        return Pairs(self.construct_pairs(node, deep=True))


_PairsConstructor.add_constructor("tag:yaml.org,2002:map", _PairsConstructor.pairs)


def read_yaml(path: Path, *, pairs: bool = False) -> Any:
    """YAML 1.2, in which `1e-3` is a number. A repeated key is an error, unless read as `pairs`."""
    yaml = YAML(typ="safe", pure=True)
    if pairs:
        yaml.Constructor = _PairsConstructor
    try:
        return yaml.load(path)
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
