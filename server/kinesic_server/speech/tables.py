"""Named arrays in a safetensors file that says what it holds and in which version."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from kinesic.errors import PackError
from kinesic.files import replacing


def write_tables(path: Path, file_format: str, tables: Mapping[str, NDArray[Any]]) -> None:
    """`file_format` is a name and a version, such as `kinesic-lexicon/1`."""
    with replacing(path) as scratch:
        scratch.write_bytes(save({k: np.ascontiguousarray(v) for k, v in tables.items()}, {"format": file_format}))


def read_tables(path: Path, file_format: str, *names: str) -> list[NDArray[Any]]:
    """The arrays of these names, from a file that was written with the same `file_format`."""
    try:
        with safe_open(path, "numpy") as file:
            found = (file.metadata() or {}).get("format")
            if found != file_format:
                raise PackError(f"{path} has the format {found}, and this version of Kinesic reads {file_format}")
            return [file.get_tensor(name) for name in names]
    except (OSError, SafetensorError) as error:
        raise PackError(f"cannot read {path}: {error}") from error


def pack_names(names: list[str]) -> NDArray[np.uint8]:
    """Strings without line breaks, as an array of bytes."""
    return np.frombuffer("\n".join(names).encode(), np.uint8)


def unpack_names(packed: NDArray[np.uint8]) -> list[str]:
    return packed.tobytes().decode().split("\n")
