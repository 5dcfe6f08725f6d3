"""Clip and avatar file formats, which `kinesic.clip.Clip` chooses among by suffix, and reading a user's file."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from kinesic.errors import InputError, LimitError

MAX_FILE_BYTES = 1 << 30
MAX_TEXT_BYTES = 64 << 20
MAX_SETTINGS_BYTES = 1 << 20
_LFS_POINTER = b"version https://git-lfs"
_NOT_WESTERN = re.compile(rb"[\xa1-\xff]{4}")  # Whole words of such bytes are Russian, Greek, Korean and the like.
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError, csv.Error)
"""What code raises when a file is not of the shape that it expects."""


@contextmanager
def reading(path: Path, max_bytes: int = MAX_FILE_BYTES) -> Iterator[bytes]:
    """Yield a file's bytes. What goes wrong in making sense of them becomes an InputError that names the file."""
    try:
        if path.stat().st_size > max_bytes:
            raise LimitError(f"it is over the limit of {max_bytes >> 20} MB")
        data = path.read_bytes()
        if data.startswith(_LFS_POINTER):
            raise InputError("it is only a Git LFS pointer: run `git lfs pull`")
        # Absurd numbers end as results that are not finite, and those are refused.
        with np.errstate(all="ignore"):
            yield data
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
    except InputError as error:
        raise type(error)(f"cannot use {path}: {error}") from error
    except MemoryError as error:
        raise LimitError(f"cannot use {path}: it needs more memory than there is") from error
    except json.JSONDecodeError as error:
        raise InputError(f"cannot use {path}: its JSON is damaged: {error}") from error
    except DAMAGE as error:
        raise InputError(f"cannot use {path}: it is damaged or not a {path.suffix} file ({error!s:.200})") from error


def decode_text(data: bytes) -> str:
    """Text as Excel and Notepad save it: Unicode, or the Western code page."""
    from charset_normalizer import from_bytes

    if not (encoding := json.detect_encoding(data)).startswith("utf-8"):
        return data.decode(encoding)
    text = from_bytes(data, cp_isolation=["utf_8", "cp1252"], threshold=0.5).best()
    if text is None or (text.encoding == "cp1252" and _NOT_WESTERN.search(data)):
        raise InputError('its encoding is unknown; save it as UTF-8 (in Excel, "CSV UTF-8")')
    return str(text)


def read_text(path: Path) -> str:
    with reading(path, MAX_TEXT_BYTES) as data:
        return decode_text(data)


def check_unpacked(size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise LimitError(f"it unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MB")
