"""Writing folders whole or not at all."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinesic.errors import InputError


def check_replaceable(folder: Path, marker: str) -> None:
    """Refuse to write over anything but an empty folder, or an earlier output, which holds the file `marker`."""
    if folder.exists() and not (folder.is_dir() and ((folder / marker).is_file() or not any(folder.iterdir()))):
        raise InputError(f"{folder} exists and has no {marker}, so it will not be replaced: choose another folder")


@contextmanager
def replacing_folder(folder: Path, marker: str) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `folder` if the block succeeds."""
    check_replaceable(folder, marker)
    folder = folder.resolve()
    scratch, old = (folder.with_name(f".{folder.name}.{secrets.token_hex(4)}.{end}") for end in ("partial", "old"))
    try:
        scratch.mkdir(parents=True)
        yield scratch
        if folder.exists():
            folder.rename(old)
        scratch.rename(folder)
        shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
