"""The WebSocket transport, which also serves the viewer."""

import asyncio
import logging
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from http import HTTPStatus
from importlib.resources import files
from urllib.parse import unquote

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from kinesic import protocol
from kinesic_server.daemon.access import refusal
from kinesic_server.daemon.driver import Driver
from kinesic_server.daemon.peer import Peer

_SAMPLES = {"/sample/line.ogg": "audio/ogg", "/sample/line.txt": "text/plain; charset=utf-8"}

_PROBE_INTERVAL_S = 5.0
_MAX_DELAY_S = 0.5

# Browsers open connections that they never use, and the library logs each with a traceback.
_log = logging.getLogger("kinesic.websockets")
_log.addFilter(lambda record: record.msg != "opening handshake failed")


def _path(request: Request) -> str:
    return unquote(request.path.partition("?")[0])


def _asset(path: str) -> tuple[bytes, str] | None:
    from kinesic_server import viewer

    if path in _SAMPLES:
        return files("kinesic_server").joinpath(path[1:]).read_bytes(), _SAMPLES[path]
    return viewer.asset(path)


async def _measure_delay(connection: ServerConnection, peer: Peer) -> None:
    """The least of the last three round trips, since a stall at either end lengthens one."""
    round_trips_s: deque[float] = deque(maxlen=3)
    with suppress(ConnectionClosed):
        while True:
            round_trips_s.append(await (await connection.ping()))
            if len(round_trips_s) == round_trips_s.maxlen:
                peer.delay_s = min(min(round_trips_s) / 2, _MAX_DELAY_S)
                await asyncio.sleep(_PROBE_INTERVAL_S)


async def listen(driver: Driver, host: str, port: int, has_token: bool, allowed_origins: Collection[str]) -> Server:
    async def answer_http(connection: ServerConnection, request: Request) -> Response | None:
        headers = request.headers
        if not has_token and (reason := refusal(headers.get_all("Host"), headers.get_all("Origin"), allowed_origins)):
            return connection.respond(HTTPStatus.FORBIDDEN, f"{reason}\n")
        if "Upgrade" in headers:
            return None
        if (asset := await asyncio.to_thread(_asset, _path(request))) is None:
            return connection.respond(HTTPStatus.NOT_FOUND, "Not found.\n")
        body, content_type = asset
        fields = {"Content-Type": content_type, "Content-Length": str(len(body)), "X-Content-Type-Options": "nosniff"}
        return Response(200, "OK", Headers(fields | {"Cache-Control": "no-cache", "Connection": "close"}), body)

    async def read(connection: ServerConnection, peer: Peer) -> None:
        try:
            with suppress(ConnectionClosed, TimeoutError):
                driver.receive(peer, await asyncio.wait_for(connection.recv(), protocol.SILENCE_LIMIT_S))
                async for message in connection:
                    driver.receive(peer, message)
        finally:
            driver.core.disconnect(peer)
            peer.wake()

    async def converse(connection: ServerConnection) -> None:
        assert connection.request
        peer = driver.core.connect(_path(connection.request).strip("/"))
        reader = asyncio.create_task(read(connection, peer))
        prober = asyncio.create_task(_measure_delay(connection, peer))

        async def send(message: bytes) -> None:
            # A client that hangs up after its last request still gets that request read.
            with suppress(ConnectionClosed):
                await connection.send(message)

        await driver.deliver(peer, send)
        prober.cancel()
        await connection.close()
        await reader

    return await serve(
        converse,
        host,
        port,
        process_request=answer_http,
        # Some engines ask for a subprotocol, and a client may hang up if none is chosen.
        select_subprotocol=lambda _, offered: offered[0] if offered else None,
        compression=None,
        max_size=protocol.MAX_MESSAGE_BYTES,
        ping_interval=protocol.PING_INTERVAL_S,
        ping_timeout=protocol.SILENCE_LIMIT_S,
        close_timeout=1,
        server_header=None,
        logger=_log,
    )
