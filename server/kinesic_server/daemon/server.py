"""The daemon with its sockets."""

import asyncio
import errno
import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from kinesic.errors import DaemonError, InputError
from kinesic.protocol import DEFAULT_PORT
from kinesic_server.daemon import websocket
from kinesic_server.daemon.access import host_of, is_loopback
from kinesic_server.daemon.driver import Driver
from kinesic_server.engine import Engine

_WAKE_S = 0.25
"""On Windows, Ctrl-C does not end a wait on sockets."""


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    """0 takes any free one."""
    zmq: str | None = None
    token: str | None = field(default=None, repr=False)
    allowed_origins: tuple[str, ...] = ()
    tls_cert: Path | None = None
    tls_key: Path | None = None
    """None if the certificate's file holds it too."""
    max_moving: int | None = None
    """How many characters may be in motion at once. With None, that is measured."""

    def __post_init__(self) -> None:
        if self.zmq and not self.zmq.startswith("tcp://"):
            raise InputError(f"the ZeroMQ endpoint must look like tcp://127.0.0.1:7448, not {self.zmq!r}")
        for host in (self.host, *([host_of(self.zmq)] if self.zmq else [])):
            if not ((self.token or "").strip() or is_loopback(host)):
                raise InputError(f"other machines could reach {host!r}, so it needs --token (or KINESIC_TOKEN)")
        if self.tls_key and not self.tls_cert:
            raise InputError("--tls-key needs --tls-cert")


@dataclass(frozen=True)
class Addresses:
    url: str
    http_url: str
    zmq_url: str | None


def _tls(cert: Path, key: Path | None) -> ssl.SSLContext:
    for file in (cert, key):
        if file and not file.is_file():
            raise InputError(f"cannot serve TLS: {file} is not a file")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert, key, password="")  # Or OpenSSL would ask at the terminal.
    except ssl.SSLError as error:
        wanted = "a PEM certificate, and its PEM key with no passphrase, from --tls-key or the same file"
        cause = "the key is not the certificate's" if "MISMATCH" in (error.reason or "") else f"it needs {wanted}"
        raise InputError(f"cannot serve TLS with {cert}: {cause}") from error
    except OSError as error:
        raise InputError(f"cannot serve TLS with {cert}: {error.strerror}") from error
    return context


@contextmanager
def _binding(address: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        in_use = error.errno == errno.EADDRINUSE
        cause = "the port is in use, perhaps by another daemon" if in_use else error.strerror or error
        raise DaemonError(f"cannot listen on {address}: {cause}") from error


@asynccontextmanager
async def _listening(driver: Driver, settings: Settings) -> AsyncIterator[Addresses]:
    tls = _tls(settings.tls_cert, settings.tls_key) if settings.tls_cert else None
    origins = {origin.rstrip("/").lower() for origin in settings.allowed_origins}
    async with AsyncExitStack() as stack:
        with _binding(f"{settings.host}:{settings.port}"):
            server = await websocket.listen(driver, settings.host, settings.port, origins, tls)
        await stack.enter_async_context(server)
        zmq_url = None
        if settings.zmq:
            from kinesic_server.daemon import zeromq

            with _binding(settings.zmq):
                zmq_url = await stack.enter_async_context(zeromq.listen(driver, settings.zmq))
        host, port = next(iter(server.sockets)).getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = ("s" if tls else "") + (f"://[{host}]:{port}" if ":" in host else f"://{host}:{port}")
        yield Addresses(f"ws{address}", f"http{address}", zmq_url)


def serve_until(
    engine: Engine,
    settings: Settings,
    ready: Callable[[Addresses], object],
    stop: Future[None],
    drain: Future[None] | None = None,
) -> None:
    """Serve on this thread until `stop` is done, or until `drain` is and the lines in flight have finished."""

    async def drained(driver: Driver) -> None:
        await asyncio.wrap_future(drain or Future[None]())
        await driver.drain()

    async def serve() -> None:
        with Driver(engine, settings.token, settings.max_moving) as driver:
            async with _listening(driver, settings) as addresses:
                ready(addresses)
                ends = [asyncio.wrap_future(stop), asyncio.create_task(drained(driver))]
                while not any(end.done() for end in ends):
                    await asyncio.wait(ends, timeout=_WAKE_S, return_when=asyncio.FIRST_COMPLETED)

    # On Windows, ZeroMQ needs a selector loop.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(serve())
