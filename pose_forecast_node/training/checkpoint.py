"""Checkpoints hold only tensors and plain values, so reading one runs no code."""

from pathlib import Path
from typing import Any

import torch

from pose_forecast_node._util.files import staged
from pose_forecast_node.errors import ModelError


def write_tensors(path: Path, values: dict[str, Any]) -> None:
    with staged(path) as scratch:
        torch.save(values, scratch)


def read_tensors(path: Path) -> dict[str, Any]:
    try:
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except Exception as error:  # what torch raises depends on where the file is damaged
        raise ModelError(f"{path} is damaged, or is not a checkpoint of plain tensors.") from error
