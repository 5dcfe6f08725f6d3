"""The WebSocket transport, which also serves the viewer."""

import asyncio
import logging
from collections import deque
from collections.abc import Collection
from contextlib import suppress
from ssl import SSLContext

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from kinesic import protocol
from kinesic_server.daemon.driver import Driver
from kinesic_server.daemon.pages import Pages, path_of
from kinesic_server.daemon.peer import Peer

_PROBE_INTERVAL_S = 5.0
_MAX_DELAY_S = 0.5

# Browsers open connections that they never use, and the library logs each with a traceback.
_log = logging.getLogger("kinesic.websockets")
_log.addFilter(lambda record: record.msg != "opening handshake failed")
_log.setLevel(logging.WARNING)  # At DEBUG it logs messages, with their speech and tokens.


async def _probe(connection: ServerConnection, peer: Peer) -> None:
    """Measure the link's delay, and drop a client that no longer answers."""
    round_trips_s: deque[float] = deque(maxlen=3)
    with suppress(ConnectionClosed):
        while True:
            try:
                # The library's own timeout starts only once the ping is sent, which full buffers put off for ever.
                async with asyncio.timeout(protocol.SILENCE_LIMIT_S):
                    round_trips_s.append(await (await connection.ping()))
            except TimeoutError:
                return connection.transport.abort()
            if len(round_trips_s) == round_trips_s.maxlen:
                # The least, since a stall at either end lengthens one.
                peer.delay_s = min(min(round_trips_s) / 2, _MAX_DELAY_S)
                await asyncio.sleep(_PROBE_INTERVAL_S)


async def listen(
    driver: Driver, host: str, port: int, allowed_origins: Collection[str], tls: SSLContext | None
) -> Server:
    async def read(connection: ServerConnection, peer: Peer) -> None:
        try:
            with suppress(ConnectionClosed, TimeoutError):
                await driver.receive(peer, await asyncio.wait_for(connection.recv(), protocol.SILENCE_LIMIT_S))
                async for message in connection:
                    await driver.receive(peer, message)
        finally:
            driver.core.disconnect(peer)
            peer.wake()

    async def converse(connection: ServerConnection) -> None:
        assert connection.request
        peer = driver.core.connect(path_of(connection.request).strip("/"))
        reader = asyncio.create_task(read(connection, peer))
        prober = asyncio.create_task(_probe(connection, peer))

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
        ssl=tls,
        process_request=Pages(driver.core, allowed_origins).answer,
        # Some engines ask for a subprotocol, and a client may hang up if none is chosen.
        select_subprotocol=lambda _, offered: offered[0] if offered else None,
        compression=None,
        max_size=protocol.MAX_MESSAGE_BYTES,
        ping_interval=None,
        close_timeout=1,
        server_header=None,
        logger=_log,
    )
