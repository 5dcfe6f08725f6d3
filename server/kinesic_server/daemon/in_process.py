"""A transport with no socket: the core runs on the client's own link thread."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from kinesic import protocol
from kinesic.client.characters import check_options
from kinesic.client.link import Link, Pipe
from kinesic.client.session import Session
from kinesic_server.daemon.driver import Driver
from kinesic_server.daemon.limits import DAEMON
from kinesic_server.engine import Engine, open_engine


class Embedded(BaseModel):
    pack: Path | None = None
    model: str | None = None
    backend: str = "auto"
    gestures: Path | None = None


@asynccontextmanager
async def _dial(engine: Engine) -> AsyncIterator[Pipe]:
    # The model is its caller's own, who may keep it as busy as it likes.
    with Driver(engine, max_moving=DAEMON.characters) as driver:
        peer = driver.core.connect()
        inbox: asyncio.Queue[bytes] = asyncio.Queue(1)
        delivery = asyncio.create_task(driver.deliver(peer, inbox.put))
        try:
            yield Pipe(partial(driver.receive, peer), inbox.get)
        finally:
            delivery.cancel()


def link_to(options: Mapping[str, object]) -> Link:
    check_options(options, Embedded)
    engine = open_engine(**dict(protocol.validate(Embedded, options)))
    return Link(Session(), partial(_dial, engine), "the embedded daemon")
