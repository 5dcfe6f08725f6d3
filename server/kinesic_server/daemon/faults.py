"""Reports faults without giving away what was said, or where our files are."""

import logging
import traceback

from kinesic.errors import BackendError, PackError

FAILED = "the daemon failed; its log says why"
"""All that a client is told."""

_log = logging.getLogger("kinesic")


def log_fault(what: str, error: BaseException) -> None:
    # Any other error's message may quote a line's text or a token.
    cause = f": {error}" if isinstance(error, PackError | BackendError | OSError | MemoryError) else ""
    _log.error("%s\n%s%s%s", what, "".join(traceback.format_tb(error.__traceback__)), type(error).__name__, cause)
