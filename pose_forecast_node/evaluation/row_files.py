""".npz files that are written and read a few rows at a time, so that their size does not matter."""

import math
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from pose_forecast_node._util.arrays import Floats
from pose_forecast_node.errors import InputError


class RowWriter:
    """Gathers arrays along their first axis, in temporary files."""

    def __init__(self) -> None:
        self._arrays: dict[str, tuple[IO[bytes], NDArray[Any]]] = {}
        self._rows = 0

    def add(self, **arrays: NDArray[Any]) -> None:
        for name, array in arrays.items():
            if name not in self._arrays:
                self._arrays[name] = tempfile.TemporaryFile(), array[:0]  # noqa: SIM115
            self._arrays[name][0].write(array.tobytes())
        self._rows += len(array)

    def save(self, path: Path, **whole: NDArray[Any]) -> None:
        """With other arrays that are small."""
        with path.open("wb") as file:
            np.savez(file, **whole)  # type: ignore[arg-type]
        with zipfile.ZipFile(path, "a") as archive:
            for name, (spool, empty) in self._arrays.items():
                shape = self._rows, *empty.shape[1:]
                with spool, archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    header = {"descr": empty.dtype.str, "fortran_order": False, "shape": shape}
                    npy.write_array_header_1_0(member, header)
                    spool.seek(0)
                    shutil.copyfileobj(spool, member)


class RowReader:
    """Reads arrays of floats with equally many rows. Nothing is unpickled, so no code runs."""

    def __init__(self, path: Path, needed: str, *optional: str) -> None:
        self._path, self._files = path, ExitStack()
        self._arrays: dict[str, tuple[IO[bytes], tuple[int, ...], np.dtype[Any]]] = {}
        with self._explained():
            archive = self._files.enter_context(zipfile.ZipFile(path))
            for name in (needed, *(n for n in optional if f"{n}.npy" in archive.namelist())):
                member = self._files.enter_context(archive.open(f"{name}.npy"))
                old = npy.read_magic(member) == (1, 0)
                read_header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
                shape, by_column, dtype = read_header(member)
                if by_column or dtype.kind != "f" or not shape:
                    raise ValueError(f"save '{name}' as np.ascontiguousarray({name}, float)")
                self._arrays[name] = member, shape, dtype
            self.rows, *others = (shape[0] for _, shape, _ in self._arrays.values())
            if set(others) - {self.rows}:
                raise ValueError("its arrays must have equally many rows")

    def read(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Floats]:
        """The next rows of each array, in the shape given."""
        arrays = {}
        with self._explained():
            for name, (member, stored, dtype) in self._arrays.items():
                if stored[1:] != (shape := shapes[name])[1:]:
                    raise ValueError(f"each row of '{name}' must be {shape[1:]}, not {stored[1:]}")
                data = member.read(math.prod(shape) * dtype.itemsize)
                arrays[name] = np.frombuffer(data, dtype).reshape(shape)
        return arrays

    def close(self) -> None:
        self._files.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # damage can surface as any error of the format's parsers
            self.close()
            raise InputError(
                f"Cannot read {self._path} as an .npz of forecasts: {error}"
            ) from error
