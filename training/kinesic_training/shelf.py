"""Prepared examples, kept on disk so that a corpus of any length fits in the same memory."""

import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from kinesic.errors import InputError


class Shelf:
    """A list of named arrays in a temporary file, which the system removes however the process ends.

    Give a `folder` for a large one: the usual temporary folder may itself be in memory.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._bounds = [0]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def append(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        try:
            self._file.seek(self._bounds[-1])
            self._file.write(save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
        except OSError as error:
            raise InputError(f"cannot write the prepared corpus: {error.strerror or error}") from error
        self._bounds.append(self._file.tell())

    def __getitem__(self, index: int) -> dict[str, NDArray[Any]]:
        start, end = self._bounds[index], self._bounds[index + 1]
        self._file.seek(start)
        return load(self._file.read(end - start))
