"""Writing folders whole or not at all."""

import json
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinesic.errors import InputError

_OUR_KEYS = ({"format_version", "sources"}, {"version", "kinesic"})
"""Of packs and corpora, and of evaluations. Unity's Packages folder and many others have a manifest.json too."""


def check_replaceable(folder: Path, marker: str) -> None:
    """Refuse to write over anything but an empty folder, or an earlier output, which holds the file `marker`."""
    if folder.exists() and not (folder.is_dir() and (_is_ours(folder / marker) or not any(folder.iterdir()))):
        raise InputError(
            f"{folder} exists and has no {marker} of Kinesic's, so it will not be replaced: choose another"
        )


def _is_ours(marker: Path) -> bool:
    try:
        found = set(json.loads(marker.read_bytes()))
    except (OSError, ValueError, TypeError):
        return False
    return any(keys <= found for keys in _OUR_KEYS)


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
        if old.exists() and not folder.exists():  # On Windows a virus scanner can hold up the second renaming.
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)
