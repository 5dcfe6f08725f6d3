"""Carries a session's messages on a thread of its own, and reconnects.

The thread keeps the connection alive while the caller is busy, and its selector loop suits ZeroMQ on Windows, where the
default loop does not.
"""

import asyncio
import logging
import os
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from threading import Thread
from typing import NamedTuple, Self, TypeAlias
from urllib.parse import unquote, urlsplit

from kinesic import protocol
from kinesic.client.session import Session
from kinesic.client.waiting import check_timeout
from kinesic.errors import DaemonError, InputError, KinesicError

DEFAULT_URL = f"ws://127.0.0.1:{protocol.DEFAULT_PORT}"
_CLOSE_TIMEOUT_S = 5.0
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.25, 4.0

_socket_log = logging.getLogger("kinesic.websockets")
_socket_log.setLevel(logging.WARNING)  # At DEBUG it logs messages, with their speech and tokens.


class Pipe(NamedTuple):
    send: Callable[[bytes], Awaitable[object]]
    receive: Callable[[], Awaitable[bytes | str]]


CaFile: TypeAlias = str | os.PathLike[str] | None
Dialler: TypeAlias = Callable[[], AbstractAsyncContextManager[Pipe]]


@asynccontextmanager
async def _websocket(url: str, tls: ssl.SSLContext | None) -> AsyncIterator[Pipe]:
    from websockets.asyncio.client import connect

    async with connect(
        url,
        ssl=tls,
        logger=_socket_log,
        compression=None,
        max_size=None,
        ping_interval=None,
        open_timeout=None,
        proxy=None,
        happy_eyeballs_delay=0.25,  # For `localhost`, Windows tries ::1 first and takes seconds to give that up.
    ) as ws:
        yield Pipe(ws.send, ws.recv)


@asynccontextmanager
async def _zeromq(endpoint: str) -> AsyncIterator[Pipe]:
    import zmq
    import zmq.asyncio

    with zmq.asyncio.Context() as context, context.socket(zmq.DEALER) as socket:
        socket.linger, socket.ipv6 = 0, "[" in endpoint
        # ZeroMQ reconnects silently, which would leave callers waiting for lines that died with the daemon.
        with socket.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
            poller = zmq.asyncio.Poller()
            poller.register(socket, zmq.POLLIN)
            poller.register(monitor, zmq.POLLIN)

            async def receive() -> bytes:
                if socket not in dict(await poller.poll()):
                    raise ConnectionResetError("it closed the connection")
                return await socket.recv()

            socket.connect(endpoint)
            yield Pipe(socket.send, receive)
            socket.linger = round(1000 * _CLOSE_TIMEOUT_S)


def _trusting(ca_file: CaFile) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=None if ca_file is None else os.fspath(ca_file))
    except OSError as error:
        raise InputError(f"cannot read {ca_file} as PEM certificates: {error.strerror}") from error


def dialler(url: str, ca_file: CaFile = None) -> Dialler:
    try:
        parts = urlsplit(url)
        if ca_file is not None and parts.scheme != "wss":
            raise InputError("`ca_file` needs a wss:// address; no other is encrypted")
        if parts.scheme in ("ws", "wss") and parts.hostname and parts.port != 0:
            return partial(_websocket, url, _trusting(ca_file) if parts.scheme == "wss" else None)
        if parts.scheme == "tcp" and parts.hostname and parts.port:
            return partial(_zeromq, f"tcp://{parts.netloc}")
    except InputError:
        raise
    except (ValueError, AttributeError, TypeError):
        pass
    raise InputError(f"{url!r} is not a daemon's address, such as {DEFAULT_URL} or tcp://127.0.0.1:7448")


async def _until_one_ends(*jobs: Coroutine[None, None, object]) -> None:
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


class Link:
    def __init__(self, session: Session, dial: Dialler, name: str, timeout_s: float | None = None) -> None:
        self.session = session
        self.closed: Future[None] = Future()
        self._dial, self._name, self._timeout_s = dial, name, timeout_s
        self._pending = asyncio.Event()
        self._closing = False
        self._hung_up = asyncio.Event()

    @classmethod
    def to(cls, url: str, token: str | None, timeout_s: float, ca_file: CaFile = None) -> Self:
        dial = dialler(url, ca_file)
        check_timeout(timeout_s)
        return cls(Session(unquote(urlsplit(url).path).strip("/"), token), dial, f"the daemon at {url}", timeout_s)

    def start(self) -> Future[None]:
        """Connect. The future is done at the daemon's welcome."""
        if not (self.closed.running() or self.closed.done()):
            self.closed.set_running_or_notify_cancel()
            loop = asyncio.SelectorEventLoop()
            self.session.wake = partial(loop.call_soon_threadsafe, self._wake)
            Thread(target=self._run, args=(loop,), name="kinesic", daemon=True).start()
        return self.session.welcomed()

    def close(self) -> Future[None]:
        """Send what is left, and hang up."""
        if not (self.closed.running() or self.closed.done()):
            self.closed.set_result(None)
        with self.session.lock, suppress(KinesicError):
            self.session.send(protocol.Bye())
            self._closing = True
            self.session.wake()
            self.session.fail(DaemonError("the client is closed"))
        return self.closed

    def _wake(self) -> None:
        self._pending.set()
        if self._closing and not self.session.connected:
            self._hung_up.set()

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(_until_one_ends(self._stay_connected(), self._give_up_waiting(), self._hung_up.wait()))
        self.closed.set_result(None)

    async def _stay_connected(self) -> None:
        retry_s = _FIRST_RETRY_S
        while True:
            try:
                return await self._converse()
            except Exception as error:
                cause = "it did not answer" if isinstance(error, TimeoutError) else error
            with self.session.lock:
                if not self.session.welcome:
                    self.session.fail(self._unreachable(cause))
                if self.session.error:
                    return None
                if self.session.connected:
                    self.session.lose(DaemonError(f"lost {self._name}: {cause}"))
                    retry_s = _FIRST_RETRY_S
            self._pending.clear()
            try:
                await asyncio.wait_for(self._pending.wait(), retry_s)
                retry_s = _FIRST_RETRY_S  # A caller is waiting now.
            except TimeoutError:
                retry_s = min(2 * retry_s, _LONGEST_RETRY_S)

    async def _give_up_waiting(self) -> None:
        while True:
            await asyncio.sleep(_FIRST_RETRY_S)
            if self._timeout_s is not None and not self.session.connected:
                self.session.give_up_after(self._timeout_s, self._unreachable("it has not come back"))

    def _unreachable(self, cause: object) -> DaemonError:
        if isinstance(cause, ssl.SSLCertVerificationError):
            return DaemonError(
                f"cannot trust {self._name}: {cause.verify_message}. A private certificate needs `ca_file`."
            )
        return DaemonError(f"cannot reach {self._name}: {cause}. Is `kinesic serve` running?")

    async def _converse(self) -> None:
        async with asyncio.timeout(self._timeout_s) as deadline, self._dial() as pipe:
            await pipe.send(self.session.hello)
            await _until_one_ends(self._read(pipe, deadline), self._write(pipe, deadline), self._ping())

    async def _read(self, pipe: Pipe, deadline: asyncio.Timeout) -> None:
        while True:
            self.session.receive(await pipe.receive())
            if not (self._closing or deadline.expired()):
                deadline.reschedule(asyncio.get_running_loop().time() + protocol.SILENCE_LIMIT_S)

    async def _write(self, pipe: Pipe, deadline: asyncio.Timeout) -> None:
        while True:
            self._pending.clear()
            with self.session.lock:
                closing, message = self._closing, self.session.take()
            if message:
                if closing:
                    deadline.reschedule(asyncio.get_running_loop().time() + _CLOSE_TIMEOUT_S)
                await pipe.send(message)
            elif closing:
                return
            else:
                await self._pending.wait()

    async def _ping(self) -> None:
        while True:
            await asyncio.sleep(protocol.PING_INTERVAL_S)
            with suppress(KinesicError):
                self.session.send(protocol.Ping())


class BaseClient:
    """What blocking and asyncio clients share."""

    def __init__(self, link: Link) -> None:
        self._link = link

    @property
    def gestures(self) -> tuple[str, ...]:
        """The names that tags and `gesture` take."""
        return self._link.session.gestures

    @property
    def connected(self) -> bool:
        """False while the client is trying to get back to a daemon that it lost."""
        return self._link.session.connected and not self._link.session.error
