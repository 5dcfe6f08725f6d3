"""The daemon with its sockets."""

import asyncio
import errno
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from threading import Thread

from kinesic.errors import DaemonError, InputError
from kinesic.protocol import DEFAULT_PORT
from kinesic_server.daemon import websocket
from kinesic_server.daemon.access import host_of, is_loopback
from kinesic_server.daemon.driver import Driver
from kinesic_server.engine import Engine


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    """0 takes any free one."""
    zmq: str | None = None
    token: str | None = None
    allowed_origins: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.zmq and not self.zmq.startswith("tcp://"):
            raise InputError(f"the ZeroMQ endpoint must look like tcp://127.0.0.1:7448, not {self.zmq!r}")
        for host in (self.host, *([host_of(self.zmq)] if self.zmq else [])):
            if not (self.token or is_loopback(host)):
                raise InputError(f"other machines could reach {host!r}, so it needs --token (or KINESIC_TOKEN)")


@dataclass(frozen=True)
class Addresses:
    url: str
    http_url: str
    zmq_url: str | None


@asynccontextmanager
async def serving(engine: Engine, settings: Settings) -> AsyncIterator[Addresses]:
    """Serve while the block runs. On Windows, ZeroMQ needs a selector loop."""
    async with AsyncExitStack() as stack:
        driver = stack.enter_context(Driver(engine, settings.token))
        origins = {origin.rstrip("/").lower() for origin in settings.allowed_origins}
        try:
            server = await websocket.listen(driver, settings.host, settings.port, bool(settings.token), origins)
        except OSError as error:
            cause = "the port is in use, perhaps by another daemon" if error.errno == errno.EADDRINUSE else error
            raise DaemonError(f"cannot listen on {settings.host}:{settings.port}: {cause}") from error
        await stack.enter_async_context(server)
        zmq_url = None
        if settings.zmq:
            from kinesic_server.daemon import zeromq

            zmq_url = await stack.enter_async_context(zeromq.listen(driver, settings.zmq))
        host, port = next(iter(server.sockets)).getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        yield Addresses(f"ws://{address}", f"http://{address}", zmq_url)


def serve_until(engine: Engine, settings: Settings, ready: Callable[[Addresses], object], stop: Future[None]) -> None:
    """Serve on this thread until `stop` is done, or Ctrl-C."""

    async def serve() -> None:
        async with serving(engine, settings) as addresses:
            ready(addresses)
            await asyncio.wrap_future(stop)

    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(serve())


@contextmanager
def serving_in_thread(engine: Engine, settings: Settings) -> Iterator[Addresses]:
    """Serve while the block runs, for a program that is a client too."""
    ready: Future[Addresses] = Future()
    stop: Future[None] = Future()

    def serve() -> None:
        try:
            serve_until(engine, settings, ready.set_result, stop)
        except DaemonError as error:
            ready.set_exception(error)

    thread = Thread(target=serve, name="kinesic-daemon", daemon=True)
    thread.start()
    try:
        yield ready.result()
    finally:
        stop.set_result(None)
        thread.join()
