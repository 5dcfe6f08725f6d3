"""Futures that follow a changing object, for callers on any thread or event loop."""

from collections.abc import Callable
from concurrent.futures import Future
from numbers import Real
from threading import RLock

from kinesic.errors import InputError, KinesicError


def check_timeout(timeout_s: object) -> None:
    if not (timeout_s is None or (isinstance(timeout_s, Real) and float(timeout_s) >= 0)):
        raise InputError(f"timeout must be a number of seconds, not {timeout_s!r}")


class Waitable:
    """State that the link's thread changes under `lock`."""

    def __init__(self, lock: RLock) -> None:
        self.lock = lock
        self.error: KinesicError | None = None
        self._waiters: list[tuple[Callable[[], object], Future[None]]] = []

    def when(self, condition: Callable[[], object]) -> Future[None]:
        """A future that is done once `condition` holds, or raises `error` if that comes first."""
        future: Future[None] = Future()
        with self.lock:
            self._waiters.append((condition, future))
            self.changed()
        return future

    def changed(self) -> None:
        waiters, self._waiters = self._waiters, []
        for condition, future in waiters:
            if not (condition() or self.error or future.cancelled()):
                self._waiters.append((condition, future))
            elif future.set_running_or_notify_cancel():
                if condition():
                    future.set_result(None)
                else:
                    future.set_exception(self.error)

    def fail(self, error: KinesicError) -> None:
        self.error = self.error or error
        self.changed()

    def check(self) -> None:
        if self.error:
            raise self.error
