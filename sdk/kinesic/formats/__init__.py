"""Clip and avatar file formats. `kinesic.clip.Clip` chooses among them by suffix."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kinesic.errors import InputError

MAX_FILE_BYTES = 1 << 30


@contextmanager
def reading(path: Path, max_bytes: int = MAX_FILE_BYTES) -> Iterator[bytes]:
    """Yield a file's bytes. What goes wrong in making sense of them becomes an InputError that names the file."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"it is over the limit of {max_bytes >> 20} MB")
        yield path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {error.filename or path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"cannot use {path}: {error}") from error
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RuntimeError) as error:
        raise InputError(f"cannot use {path}: it is damaged or not a {path.suffix} file ({error})") from error
