"""A crowd that pushes speech in real time."""

import asyncio
import math
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from time import perf_counter

from kinesic import protocol
from kinesic.audio import to_pcm16
from kinesic.client.link import Pipe, dialler
from kinesic.errors import DaemonError
from kinesic.humanoid import FPS
from kinesic_server.bench import sample_speech

DELAY_S = 0.25
CHUNK_S = 0.1
_CONNECTIONS = 10


@dataclass
class Tally:
    """Frames that never come count as late, since only those on time are counted."""

    on_time: int = 0
    least_spare_s: float = math.inf
    started_at_s: dict[str, float] = field(default_factory=dict)

    def count(self, item: protocol.Item, now_s: float) -> None:
        frames = len(item["rotations"]) // protocol.FRAME_BYTES
        spare_s = self.started_at_s[item["character"]] + DELAY_S + item["index"] / FPS - now_s
        self.on_time += max(0, frames - max(0, math.ceil(-spare_s * FPS)))
        if frames:
            self.least_spare_s = min(self.least_spare_s, spare_s)


async def send(pipe: Pipe, items: list[protocol.Item]) -> None:
    await pipe.send(protocol.join_items([protocol.pack_item(item) for item in items]))


async def receive(pipe: Pipe) -> list[protocol.Item]:
    items = protocol.unpack_message(await pipe.receive())
    for item in items:
        if item["type"] == "error":
            raise DaemonError(item["message"])
    return items


@asynccontextmanager
async def connect(url: str, names: list[str]) -> AsyncIterator[Pipe]:
    hello = {"type": "hello", "version": protocol.VERSION, "token": os.environ.get("KINESIC_TOKEN")}
    async with dialler(url)() as pipe:
        await send(pipe, [hello, *({"type": "character", "character": name} for name in names)])
        await receive(pipe)
        yield pipe


def new_line(character: str) -> protocol.Item:
    return {"character": character, "line": os.urandom(6).hex()}


class Crowd:
    """Speaks the protocol directly, so that the client's own cost stays out of the way."""

    def __init__(self, url: str, characters: int, seconds: float) -> None:
        self._url, self._chunks = url, round(seconds / CHUNK_S)
        self.seconds = self._chunks * CHUNK_S
        samples, self.sample_rate, self._text = sample_speech()
        self.tally = Tally()
        self.frame_bytes = 0
        """One character's."""
        self._pcm = to_pcm16(samples)
        names = [f"speaker{number}" for number in range(characters)]
        self._groups = [names[first::_CONNECTIONS] for first in range(min(characters, _CONNECTIONS))]
        self._pipes: list[Pipe] = []

    async def connect(self, stack: AsyncExitStack) -> None:
        self._pipes = [await stack.enter_async_context(connect(self._url, group)) for group in self._groups]

    async def talk(self) -> None:
        # Groups start over a second, each at another point of the 100 ms between chunks.
        starts_s = [1.1 * CHUNK_S * number for number in range(len(self._pipes))]
        await asyncio.gather(
            *map(self._speak, self._pipes, self._groups, starts_s), *map(self._watch, self._pipes, self._groups)
        )

    def audio(self, start_s: float, end_s: float) -> bytes:
        """Of the sample line, repeated without end."""
        start, end = (2 * round(time_s * self.sample_rate) for time_s in (start_s, end_s))
        offset = start % len(self._pcm)
        piece = self._pcm[offset : offset + end - start]
        return piece + self._pcm[: end - start - len(piece)]

    async def _speak(self, pipe: Pipe, names: list[str], after_s: float) -> None:
        await asyncio.sleep(after_s)
        lines = [new_line(name) for name in names]
        repeats = math.ceil(self._chunks * CHUNK_S * 2 * self.sample_rate / len(self._pcm))
        text = " ".join([self._text] * repeats)
        start_s = perf_counter()
        self.tally.started_at_s |= dict.fromkeys(names, start_s)
        items = [{"type": "speak", **line, "sample_rate": self.sample_rate, "text": text} for line in lines]
        for chunk in range(self._chunks):
            await asyncio.sleep(start_s + chunk * CHUNK_S - perf_counter())
            data = self.audio(chunk * CHUNK_S, (chunk + 1) * CHUNK_S)
            items += [{"type": "audio", **line, "data": data} for line in lines]
            if chunk % 5 in (2, 4):
                position_s = perf_counter() - start_s - DELAY_S
                items += [{"type": "clock", **line, "position_s": position_s} for line in lines]
            if chunk == self._chunks - 1:
                items += [{"type": "close", **line} for line in lines]
            await send(pipe, items)
            items = []

    async def _watch(self, pipe: Pipe, names: list[str]) -> None:
        unfinished = set(names)
        while unfinished:
            items = await receive(pipe)
            now_s = perf_counter()
            for item in items:
                if item["type"] == "frames":
                    self.tally.count(item, now_s)
                    if item["character"] == "speaker0":
                        self.frame_bytes += len(protocol.pack_item(item | {"audio": b""}))
                elif item["type"] == "ended":
                    unfinished.remove(item["character"])
