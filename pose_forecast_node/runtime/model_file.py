"""A model file: one ONNX graph, with our description of it and a checksum in its metadata."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from pose_forecast_node.errors import ModelError

T = TypeVar("T")

WEIGHTS = Path(__file__).parents[1] / "weights"
MODEL_FORMAT = 1
GAPS_FORMAT = 2  # the newest: a forecaster whose input says which joints are guessed
METADATA_KEY = "pose_forecast"
BLANK_SEAL = "pose-forecast-sha256:" + "0" * 64
MAX_MODEL_BYTES = 512 << 20
_SEAL = re.compile(rb"pose-forecast-sha256:([0-9a-f]{64})")


@dataclass(frozen=True)
class ModelFile:
    """An ONNX graph's bytes, and their SHA-256."""

    path: Path
    graph: bytes
    digest: str

    @classmethod
    def of(cls, path: Path, graph: bytes) -> "ModelFile":
        """For someone else's model, which has no checksum of ours."""
        return cls(path, graph, hashlib.sha256(graph).hexdigest())


def seal(graph: bytes) -> bytes:
    """Fills in the checksum. ONNX has none, so a damaged weight would load and forecast wrongly."""
    digest = hashlib.sha256(graph).hexdigest()
    return graph.replace(BLANK_SEAL.encode(), (BLANK_SEAL[:-64] + digest).encode())


def read_model_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_MODEL_BYTES:
            raise ModelError(f"{path} is over {MAX_MODEL_BYTES >> 20} MB, too large for a model.")
        return path.read_bytes()
    except OSError as error:
        raise ModelError(
            f"Cannot read the model {path}: {error.strerror}. "
            "Check the path, or leave it out to use the shipped model."
        ) from error


def read_model_file(path: Path) -> ModelFile:
    graph = read_model_bytes(path)
    found = _SEAL.search(graph)
    if found is None:
        raise ModelError(
            f"{path} is not a pose-forecast model, or is cut short. "
            "Use a file written by `pose-forecast train`, `adapt` or `export`."
        )
    digest = found[1].decode()
    if hashlib.sha256(graph.replace(found[0], BLANK_SEAL.encode())).hexdigest() != digest:
        raise ModelError(
            f"{path} is corrupt: its checksum does not match. Copy or export it again."
        )
    return ModelFile(path, graph, digest)


class _Versioned(msgspec.Struct):
    format: int


def parse_metadata(metadata: str, kind: type[T], path: Path) -> T:
    try:
        version = msgspec.json.decode(metadata, type=_Versioned).format
        if version > GAPS_FORMAT:
            raise ModelError(
                f"{path} has model format {version}; this release reads up to {GAPS_FORMAT}. "
                "Upgrade pose_forecast_node."
            )
        return msgspec.json.decode(metadata, type=kind)
    except msgspec.DecodeError as error:
        raise ModelError(
            f"{path} is another kind of model than is needed here: {error}."
        ) from error
