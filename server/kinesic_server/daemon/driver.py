"""Runs a core on an asyncio loop."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Self

import numpy as np

from kinesic_server.daemon.core import DRAIN_S, TICK_S, Core
from kinesic_server.daemon.faults import log_fault
from kinesic_server.daemon.peer import Peer
from kinesic_server.engine import Engine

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

    def __init__(self, engine: Engine, token: str | None = None, max_moving: int | None = None) -> None:
        _warm_up(engine)
        self.core = Core(engine, self._offload, token=token, max_moving=max_moving, cpu_clock=time.thread_time)
        self._loop = asyncio.get_running_loop()
        self._decoders = ThreadPoolExecutor(2, "kinesic-decode")
        self._turn: asyncio.Handle | None = None
        self._closed = False
        self._deliveries = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        if self._turn:
            self._turn.cancel()
        self._decoders.shutdown(cancel_futures=True)

    async def receive(self, peer: Peer, message: bytes | str, backlog_bytes: int = 0) -> None:
        """Waits while the core is more than `backlog_bytes` behind, which slows a client that sends too fast."""
        behind = self.core.receive(peer, message)
        self._work_soon()
        if behind and peer.message_bytes >= backlog_bytes:
            caught_up = asyncio.Event()
            peer.caught_up = caught_up.set
            await caught_up.wait()

    async def drain(self) -> None:
        """Let lines finish, and their last messages go out."""
        self.core.stop()
        self._work_soon()
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_S + 2 * TICK_S):
                while self._deliveries:
                    await asyncio.sleep(TICK_S)

    async def deliver(self, peer: Peer, send: Callable[[bytes], Awaitable[object]]) -> None:
        """Send a peer's messages until it is closed. While `send` waits, its frames queue up and grow stale."""
        pending = asyncio.Event()
        peer.wake = pending.set
        self._deliveries += 1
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
            self._deliveries -= 1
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
        except Exception as error:
            log_fault("the scheduler failed", error)
            delay_s = _AFTER_FAULT_S
        if delay_s:
            self._turn = self._loop.call_later(delay_s, self._work)
        else:
            self._work_after(_TURNS_TO_RECEIVE)

    def _work_after(self, turns: int) -> None:
        self._turn = self._loop.call_soon(partial(self._work_after, turns - 1) if turns else self._work)
