"""A researcher's own method: a Python callable, or a file of its forecasts."""

import importlib.util
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from pose_forecast_node._util.arrays import Floats, as_floats
from pose_forecast_node._util.files import staged
from pose_forecast_node.errors import InputError
from pose_forecast_node.evaluation.batch import ForecastBatch, Prediction
from pose_forecast_node.evaluation.row_files import RowReader, RowWriter
from pose_forecast_node.skeleton.geometry import norm

MAX_FIRST_STEP = 0.25  # metres that most joints may be from the history, 40 ms after it

Predict = Callable[[Floats], Any]
"""Takes histories (B, 10, P, J, 3). Gives positions (B, 25, P, J, 3), or those and radii."""


def load_callable(spec: str) -> Predict:
    """Imports, and so runs, `FILE.py:NAME` or `MODULE:NAME`."""
    source, _, name = spec.rpartition(":")
    if not (source and name):
        raise InputError(f"Give the method as FILE.py:NAME or MODULE:NAME, not '{spec}'.")
    try:
        found = _from_file(Path(source), name) if source.endswith(".py") else _from_module(spec)
    except (ImportError, AttributeError, OSError, ValueError) as error:
        raise InputError(f"Cannot load the method '{spec}': {error}") from error
    if not callable(found):
        raise InputError(f"'{spec}' is not callable. Name a function of histories.")
    return found  # type: ignore[no-any-return]


def _from_module(spec: str) -> Any:
    sys.path.append("")  # as under `python -m`
    return pkgutil.resolve_name(spec)


def _from_file(path: Path, name: str) -> Any:
    spec = importlib.util.spec_from_file_location(f"{path.stem}_method", path)
    assert spec and spec.loader, "every .py file has a loader"
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    sys.path.append(str(path.parent))  # for the modules beside it
    spec.loader.exec_module(module)
    return getattr(module, name)


class CalledMethod:
    """Calls a function on a batch's moments, those with equally many people together."""

    def __init__(self, name: str, predict: Predict) -> None:
        self._name, self._predict = name, predict
        self._has_radii: bool | None = None

    def __call__(self, batch: ForecastBatch) -> Prediction:
        positions, radii = np.empty(batch.positions.shape), np.empty(batch.radii.shape)
        (steps, _, joints), firsts = batch.radii.shape, batch.first_rows
        sizes = np.diff(firsts, append=len(batch.people))
        for size in np.unique(sizes).tolist():
            rows = firsts[sizes == size, None] + np.arange(size)
            answer = self._predict(np.ascontiguousarray(batch.window[:, rows].swapaxes(0, 1)))
            found, widths = _positions_and_radii(answer)
            if self._has_radii == (widths is None):
                raise InputError(f"{self._name} must give radii always, or never.")
            self._has_radii, shape = widths is not None, (len(rows), steps, size, joints)
            positions[:, rows] = _checked(self._name, "positions", found, (*shape, 3))
            if self._has_radii:
                radii[:, rows] = _checked(self._name, "radii", widths, shape)
        return Prediction(positions, radii if self._has_radii else None)


class HistoryFile:
    """Gathers what a method needs to forecast every row elsewhere, and saves it as an .npz."""

    def __init__(self) -> None:
        self._file, self._moments = RowWriter(), 0
        self._clips: dict[tuple[str, str], int] = {}

    def add(self, recording: str, batch: ForecastBatch) -> None:
        rows, firsts = np.arange(len(batch.people)), batch.first_rows
        clip = self._clips.setdefault((recording, str(batch.clip)), len(self._clips))
        self._file.add(
            history=batch.window.swapaxes(0, 1).astype(float),
            moment=self._moments + firsts.searchsorted(rows, "right") - 1,
            clip=np.full(len(rows), clip),
            person=batch.people.astype(np.int64),
            seconds=batch.times,
        )
        self._moments += len(firsts)

    def save(self, path: Path) -> None:
        with staged(path) as scratch:
            self._file.save(scratch, clips=np.array(list(self._clips)))


class ForecastFile:
    """Reads an .npz of `positions` (N, 25, J, 3) and perhaps `radii` (N, 25, J), batch by batch."""

    def __init__(self, path: Path) -> None:
        self._name, self._file = str(path), RowReader(path, "positions", "radii")
        self._distance, self._rows = 0.0, 0

    def __call__(self, batch: ForecastBatch) -> Prediction:
        steps, rows, joints = batch.radii.shape
        if self._rows + rows > self._file.rows:
            raise self._miscounted(f"at least {self._rows + rows}")
        shapes = {"positions": (rows, steps, joints, 3), "radii": (rows, steps, joints)}
        arrays = self._file.read(shapes)
        prediction = Prediction(*(_checked(self._name, k, v, shapes[k]) for k, v in arrays.items()))
        jumps = norm(prediction.positions[0] - batch.window[-1])
        self._distance += float(np.median(jumps, 1).sum())
        self._rows += rows
        return prediction

    def check_finished(self) -> None:
        if self._rows != self._file.rows:
            raise self._miscounted(str(self._rows))
        if (distance := self._distance / self._rows) > MAX_FIRST_STEP:
            raise InputError(
                f"The forecasts in {self._name} begin {distance:.3g} m from their histories, on "
                "average. Give them in the order, frame and unit of --save-histories."
            )

    def close(self) -> None:
        self._file.close()

    def _miscounted(self, needed: str) -> InputError:
        return InputError(
            f"{self._name} has {self._file.rows} rows, but these inputs need {needed}. Forecast "
            "each row that --save-histories writes for the same inputs and options."
        )


def _positions_and_radii(answer: Any) -> tuple[Any, Any]:
    if hasattr(answer, "positions"):  # as `Forecaster.predict` gives
        return answer.positions, getattr(answer, "radii", None)
    return answer if isinstance(answer, tuple) and len(answer) == 2 else (answer, None)


def _checked(method: str, name: str, values: Any, shape: tuple[int, ...]) -> Floats:
    """With the steps first. Gaps are refused: leaving out the hard cases would flatter a method."""
    array = as_floats(values, f"The {name} of {method}")
    if array.shape != shape:
        raise InputError(f"The {name} of {method} have shape {array.shape}; it must be {shape}.")
    if not (np.abs(array) < 1e6).all():
        raise InputError(
            f"The {name} of {method} hold NaN or huge values. Give every joint, in metres."
        )
    return array.swapaxes(0, 1)
