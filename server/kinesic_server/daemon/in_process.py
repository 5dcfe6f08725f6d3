"""A transport with no socket: the core runs on the client's own link thread."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from kinesic.client.link import Link, Pipe
from kinesic.client.session import Session
from kinesic_server.daemon.driver import Driver
from kinesic_server.engine import Engine


@asynccontextmanager
async def _dial(engine: Engine) -> AsyncIterator[Pipe]:
    with Driver(engine) as driver:
        peer = driver.core.connect()
        inbox: asyncio.Queue[bytes] = asyncio.Queue(1)
        delivery = asyncio.create_task(driver.deliver(peer, inbox.put))

        async def send(message: bytes) -> None:
            driver.receive(peer, message)

        try:
            yield Pipe(send, inbox.get)
        finally:
            delivery.cancel()


def link_to(engine: Engine) -> Link:
    return Link(Session(), partial(_dial, engine), "the embedded daemon")
