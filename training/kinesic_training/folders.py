"""Writing folders whole or not at all."""

import json
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinesic.errors import InputError

_OUR_KEYS = ({"format_version", "sources"}, {"version", "kinesic"})
"""Of packs and corpora, and of evaluations. Unity's Packages folder and many others have a manifest.json too."""
_UNLISTED = re.compile(r"\d{6,}\.safetensors|report\.json|contact_sheet\.png|engines")
"""What one output may have and the next lack, besides the files that a pack's manifest lists."""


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


def _carry_over(old: Path, new: Path, marker: str) -> None:
    """Such as raters' answers beside an evaluation, or Unity's .meta files in a pack."""
    listed = json.loads((old / marker).read_bytes()).get("sha256", ()) if (old / marker).exists() else ()
    for path in list(old.iterdir()):
        if not (path.name in listed or _UNLISTED.fullmatch(path.name) or (new / path.name).exists()):
            path.rename(new / path.name)


@contextmanager
def replacing_folder(folder: Path, marker: str) -> Iterator[Path]:
    """Yield an empty folder, which takes the place of `folder` if the block succeeds. A user's own files carry over."""
    check_replaceable(folder, marker)
    folder = folder.resolve()
    scratch, old = (folder.with_name(f".{folder.name}.{secrets.token_hex(4)}.{end}") for end in ("partial", "old"))
    try:
        scratch.mkdir(parents=True)
        yield scratch
        if folder.exists():
            folder.rename(old)
        scratch.rename(folder)
        if old.exists():
            _carry_over(old, folder, marker)
            shutil.rmtree(old, ignore_errors=True)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error.strerror or error}") from error
    finally:
        if old.exists() and not folder.exists():  # On Windows a virus scanner can hold up the second renaming.
            old.rename(folder)
        shutil.rmtree(scratch, ignore_errors=True)
