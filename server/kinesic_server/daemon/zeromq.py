"""The ZeroMQ transport: one ROUTER socket, with a DEALER for each client."""

import asyncio
import errno
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import count

import zmq
import zmq.asyncio

from kinesic import protocol
from kinesic_server.daemon.driver import Driver
from kinesic_server.daemon.peer import Peer

_RETRY_S = 0.02
_QUEUED_MESSAGES = 16
_MESSAGES_A_TURN = 16
_BACKLOG_BYTES = 4 * protocol.MAX_MESSAGE_BYTES
"""Clients share the socket, so waiting for one holds up the requests of all."""
_LINGER_MS = 250


class _Router:
    def __init__(self, driver: Driver, socket: zmq.asyncio.Socket) -> None:
        self._driver, self._socket = driver, socket
        self._peers: dict[bytes, Peer] = {}
        self._heard_at_s: dict[Peer, float] = {}
        self._unreachable: set[Peer] = set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._drop_silent_peers())
            for number in count(1):
                identity, *frames = await self._socket.recv_multipart()
                peer = self._peers.get(identity)
                if peer is None or peer.closed:
                    peer = self._peers[identity] = self._driver.core.connect()
                    tasks.create_task(self._deliver(identity, peer))
                self._heard_at_s[peer] = time.monotonic()
                await self._driver.receive(peer, b"".join(frames), _BACKLOG_BYTES)
                # A waiting message is returned without a turn of the loop. A turn may run a batch, so take several.
                if number % _MESSAGES_A_TURN == 0:
                    await asyncio.sleep(0)

    async def _deliver(self, identity: bytes, peer: Peer) -> None:
        await self._driver.deliver(peer, partial(self._send, identity, peer))
        del self._heard_at_s[peer]
        self._unreachable.discard(peer)
        if self._peers.get(identity) is peer:
            del self._peers[identity]

    async def _send(self, identity: bytes, peer: Peer, message: bytes) -> None:
        # A blocking send would make every client wait for the slowest.
        while True:
            try:
                await self._socket.send_multipart([identity, message], zmq.DONTWAIT)
            except zmq.Again:
                if not peer.closed:
                    await asyncio.sleep(_RETRY_S)
                    continue
            except zmq.ZMQError:
                self._unreachable.add(peer)
            return

    async def _drop_silent_peers(self) -> None:
        while True:
            await asyncio.sleep(1)
            for peer, heard_at_s in self._heard_at_s.items():
                # What a client sent before it left may still be waiting to be read.
                if time.monotonic() - heard_at_s > (1 if peer in self._unreachable else protocol.SILENCE_LIMIT_S):
                    self._driver.core.disconnect(peer)
                    peer.wake()


@asynccontextmanager
async def listen(driver: Driver, endpoint: str) -> AsyncIterator[str]:
    """Serve while the block runs. Yields the endpoint, with any wildcard port filled in."""
    with zmq.asyncio.Context() as context, context.socket(zmq.ROUTER) as socket:
        socket.linger, socket.router_mandatory, socket.ipv6 = _LINGER_MS, True, "[" in endpoint
        # ZeroMQ hangs up without a word, so leave the core room to name the limit.
        socket.maxmsgsize = 4 * protocol.MAX_MESSAGE_BYTES
        # This turns off ZMTP 1.0, which has no greeting, and so would take a web page's POST for messages.
        socket.zap_domain = b"kinesic"
        socket.sndhwm = socket.rcvhwm = _QUEUED_MESSAGES
        try:
            socket.bind(endpoint)
        except zmq.ZMQError as error:
            raise OSError(errno.EADDRINUSE if error.errno == zmq.EADDRINUSE else 0, error.strerror) from error
        task = asyncio.create_task(_Router(driver, socket).run())
        try:
            yield socket.get_string(zmq.LAST_ENDPOINT)
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)
