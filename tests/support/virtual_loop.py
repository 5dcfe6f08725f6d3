"""Asyncio programs and the daemon's core on one virtual clock, which moves only while all of them wait.

Timings taken on it are those of the design, whatever the machine's speed and load.
"""

import asyncio
import selectors
import time
from concurrent.futures import Future
from functools import partial
from unittest.mock import patch

from virtual_daemon import run_now

from kinesic import aio
from kinesic.client.session import Session
from kinesic_server.daemon.core import Core

LINK_DELAY_S = 0.001


class _SkippingSelector(selectors.DefaultSelector):
    now_s = 1000.0

    def select(self, timeout=None):
        assert timeout is not None, "everything waits, and nothing is due"
        self.now_s += max(timeout, 1e-6)
        return super().select(0)


class _Loop(asyncio.SelectorEventLoop):
    def run_in_executor(self, executor, function, *arguments):
        return asyncio.wrap_future(run_now(partial(function, *arguments)), loop=self)


def run(coroutine):
    """As `asyncio.run`. The clocks of `time` follow the loop's meanwhile, since libraries pace themselves by them."""
    selector, epoch_s = _SkippingSelector(), time.time()
    clocks = {
        "monotonic": lambda: selector.now_s,
        "perf_counter": lambda: selector.now_s,
        "monotonic_ns": lambda: round(selector.now_s * 1e9),
        "time": lambda: epoch_s + selector.now_s,
    }
    with patch.multiple(time, **clocks), asyncio.Runner(loop_factory=partial(_Loop, selector)) as runner:
        return runner.run(coroutine)


class LoopDaemon:
    """Make it inside `run`. Its clients are the SDK's, with calls on the loop in the place of sockets."""

    def __init__(self, engine):
        self.loop = asyncio.get_running_loop()
        self.core = Core(engine, run_now, clock=self.loop.time)
        self._timer = self.loop.call_soon(self.work)

    def work(self):
        self._timer.cancel()
        self._timer = self.loop.call_later(self.core.work(), self.work)

    def connect(self):
        return aio.Client(_Link(self))


class _Link:
    def __init__(self, daemon):
        self._daemon, self._peer, self.session = daemon, daemon.core.connect(), Session(now=daemon.loop.time)
        self.session.wake = partial(daemon.loop.call_later, LINK_DELAY_S, self._send)
        self._peer.wake = partial(daemon.loop.call_later, LINK_DELAY_S, self._receive)

    def start(self):
        self._daemon.core.receive(self._peer, self.session.hello)
        self._daemon.work()
        return self.session.welcomed()

    def close(self):
        self._send()
        self._daemon.core.disconnect(self._peer)
        (closed := Future()).set_result(None)
        return closed

    def _send(self):
        while message := self.session.take():
            self._daemon.core.receive(self._peer, message)
        self._daemon.work()

    def _receive(self):
        while message := self._peer.take():
            self.session.receive(message)
        self._daemon.work()
