"""Runs a core on an asyncio loop."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self

import numpy as np

from kinesic_server.daemon.core import Core
from kinesic_server.daemon.peer import Peer
from kinesic_server.engine import Engine

_log = logging.getLogger("kinesic")
_AFTER_FAULT_S = 0.1
_TURNS_TO_RECEIVE = 3
"""A message takes several turns of the loop to get from a socket to the core, and a batch in each would delay it."""


def _warm_up(engine: Engine) -> None:
    """Load now what the first line would otherwise wait for."""
    speech, performer = engine.speech(24_000), engine.performer(0)
    speech.push(np.zeros(2_400, np.float32))
    speech.close()
    speech.set_text("Hello.")
    engine.bake([(performer, speech)])
    performer.release()


class Driver:
    """Runs one batch at a time, so that sockets are served in between."""

    def __init__(self, engine: Engine, token: str | None = None) -> None:
        _warm_up(engine)
        self.core = Core(engine, self._offload, token=token)
        self._loop = asyncio.get_running_loop()
        self._decoders = ThreadPoolExecutor(2, "kinesic-decode")
        self._turn: asyncio.Handle | None = None
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        if self._turn:
            self._turn.cancel()
        self._decoders.shutdown(cancel_futures=True)

    def receive(self, peer: Peer, message: bytes | str) -> None:
        self.core.receive(peer, message)
        self._work_soon()

    async def deliver(self, peer: Peer, send: Callable[[bytes], Awaitable[object]]) -> None:
        """Send a peer's messages until it is closed. While `send` waits, its frames queue up and grow stale."""
        pending = asyncio.Event()
        peer.wake = pending.set
        try:
            while True:
                pending.clear()
                backed_up = peer.backed_up
                if message := peer.take():
                    await send(message)
                    if backed_up:
                        self._work_soon()
                elif peer.closed:
                    return
                else:
                    await pending.wait()
        finally:
            self.core.disconnect(peer)
            self._work_soon()

    def _offload(self, job: Callable[[], list[str]]) -> Future[list[str]]:
        def done(_: object) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                self._loop.call_soon_threadsafe(self._work_soon)

        future = self._decoders.submit(job)
        future.add_done_callback(done)
        return future

    def _work_soon(self) -> None:
        if isinstance(self._turn, asyncio.TimerHandle):
            self._turn.cancel()
        elif self._turn:
            return
        self._turn = None if self._closed else self._loop.call_soon(self._work)

    def _work(self) -> None:
        try:
            delay_s = self.core.work()
        except Exception:
            _log.exception("the scheduler failed")
            delay_s = _AFTER_FAULT_S
        if delay_s:
            self._turn = self._loop.call_later(delay_s, self._work)
        else:
            self._work_after(_TURNS_TO_RECEIVE)

    def _work_after(self, turns: int) -> None:
        self._turn = self._loop.call_soon(partial(self._work_after, turns - 1) if turns else self._work)
