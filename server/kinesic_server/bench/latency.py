"""How soon a new line's first frames come, while others talk."""

import asyncio
import random
from contextlib import AsyncExitStack
from dataclasses import dataclass
from itertools import count
from time import perf_counter
from typing import Self

import numpy as np

from kinesic import protocol
from kinesic.client.link import Pipe
from kinesic_server.bench.crowd import Crowd, connect, new_line, receive, send

OTHERS = 100
LIVE_CHUNK_S = 0.02
AHEAD_S = 1.0
_TEXT = "Well, I have never seen anything like it."


@dataclass(frozen=True)
class Spread:
    lines: int
    median_ms: float
    p99_ms: float
    worst_ms: float

    @classmethod
    def of(cls, latencies_s: list[float]) -> Self:
        return cls(len(latencies_s), *(1000 * np.percentile(latencies_s, [50, 99, 100])).tolist())


@dataclass(frozen=True)
class LatencyFigures:
    others: int
    real_time: Spread
    """From the moment at which the first sample was spoken."""
    ahead: Spread
    """From sending the line."""


async def measure(url: str, others: int, seconds: float) -> LatencyFigures:
    crowd = Crowd(url, others, seconds)
    async with AsyncExitStack() as stack:
        await crowd.connect(stack)
        pipes = {name: await stack.enter_async_context(connect(url, [name])) for name in ("live", "ahead")}
        talking = asyncio.ensure_future(crowd.talk())
        await asyncio.sleep(min(1.0, seconds / 2))  # Until the whole crowd has started.
        end_s = perf_counter() + max(seconds - 1, seconds / 2)
        spreads = await asyncio.gather(*(_probe(crowd, pipe, name, end_s) for name, pipe in pipes.items()))
        await talking
    return LatencyFigures(others, *spreads)


async def _probe(crowd: Crowd, pipe: Pipe, name: str, end_s: float) -> Spread:
    """Each line replaces the last, as after a barge-in."""
    chance, latencies_s = random.Random(name), list[float]()
    while not latencies_s or perf_counter() < end_s:
        # At any point of the daemon's tick, and not just after it has been free to answer.
        await asyncio.sleep(chance.uniform(0, 0.05))
        line = new_line(name)
        speak = {"type": "speak", **line, "sample_rate": crowd.sample_rate, "text": _TEXT, "replace": True}
        ahead = {"type": "audio", **line, "data": crowd.audio(0, AHEAD_S)}
        start_s = perf_counter()
        await send(pipe, [speak, ahead] if name == "ahead" else [speak])
        speaking = asyncio.create_task(_speak(crowd, pipe, line, start_s)) if name == "live" else None
        while not any(i["type"] == "frames" and i["line"] == line["line"] for i in await receive(pipe)):
            pass
        latencies_s.append(perf_counter() - start_s)
        if speaking:
            speaking.cancel()
    return Spread.of(latencies_s)


async def _speak(crowd: Crowd, pipe: Pipe, line: protocol.Item, start_s: float) -> None:
    """Like a microphone, which has a chunk only once its last sample has been spoken."""
    for chunk in count(1):
        await asyncio.sleep(start_s + chunk * LIVE_CHUNK_S - perf_counter())
        data = crowd.audio((chunk - 1) * LIVE_CHUNK_S, chunk * LIVE_CHUNK_S)
        await send(pipe, [{"type": "audio", **line, "data": data}])
