"""A crowd that pushes speech in real time to a daemon in another process."""

import asyncio
import math
import os
import statistics
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

from kinesic import protocol
from kinesic.audio import to_pcm16
from kinesic.client.link import Pipe, dialler
from kinesic.errors import DaemonError
from kinesic.humanoid import FPS
from kinesic_server.bench import sample_speech
from kinesic_server.bench.machine import DaemonProcess, daemon_process

DELAY_S = 0.25
CHUNK_S = 0.1
FIRST_AUDIO_S = 0.11
_CONNECTIONS = 10
_PROBES = 20


@dataclass(frozen=True)
class LiveFigures:
    ready_s: float
    pinned: bool
    first_frames_ms: tuple[float, float]
    """The median and the worst."""
    first_frames_in_crowd_ms: tuple[float, float]
    frames: int
    late_frames: int
    least_spare_ms: float
    live_ms_per_s: float
    frame_kb_per_s: float
    memory_mb: float
    memory_in_crowd_mb: float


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


def measure(pack: Path | None, backend: str, transport: str, characters: int, seconds: float) -> LiveFigures:
    arguments = ["--backend", backend, *(["--pack", str(pack)] if pack else [])]
    arguments += ["--zmq", "tcp://127.0.0.1:0"] if transport == "zeromq" else []
    with daemon_process(arguments) as daemon, asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(_Crowd(daemon, round(seconds / CHUNK_S)).measure(characters))


async def _send(pipe: Pipe, items: list[protocol.Item]) -> None:
    await pipe.send(protocol.join_items([protocol.pack_item(item) for item in items]))


async def _receive(pipe: Pipe) -> list[protocol.Item]:
    items = protocol.unpack_message(await pipe.receive())
    for item in items:
        if item["type"] == "error":
            raise DaemonError(item["message"])
    return items


class _Crowd:
    """Speaks the protocol directly, so that the client's own cost stays out of the way."""

    def __init__(self, daemon: DaemonProcess, chunks: int) -> None:
        self._daemon, self._chunks = daemon, chunks
        samples, self._sample_rate, self._text = sample_speech()
        self._pcm = to_pcm16(samples)
        self._tally = Tally()
        self._frame_bytes = 0

    async def measure(self, characters: int) -> LiveFigures:
        seconds = self._chunks * CHUNK_S
        async with AsyncExitStack() as stack:
            probe = await stack.enter_async_context(self._connect(["probe"]))
            alone = await self._probe(probe, 0.02)
            memory_mb = self._daemon.memory_mb()
            names = [f"speaker{number}" for number in range(characters)]
            groups = [names[first::_CONNECTIONS] for first in range(min(characters, _CONNECTIONS))]
            pipes = [await stack.enter_async_context(self._connect(group)) for group in groups]
            cpu_s = self._daemon.cpu_s()
            # Groups start over a second, each at another point of the 100 ms between chunks.
            speakers = [
                self._speak(p, g, 1.1 * CHUNK_S * i) for i, (p, g) in enumerate(zip(pipes, groups, strict=True))
            ]
            crowd = asyncio.gather(*speakers, *map(self._watch, pipes, groups))
            in_crowd = await self._probe(probe, 0.9 * seconds / _PROBES)
            memory_in_crowd_mb = self._daemon.memory_mb()
            await crowd
            cpu_s = self._daemon.cpu_s() - cpu_s
        frames = characters * round(seconds * FPS)
        return LiveFigures(
            ready_s=self._daemon.ready_s,
            pinned=self._daemon.pinned,
            first_frames_ms=alone,
            first_frames_in_crowd_ms=in_crowd,
            frames=frames,
            late_frames=frames - self._tally.on_time,
            least_spare_ms=1000 * self._tally.least_spare_s,
            live_ms_per_s=1000 * cpu_s / (characters * seconds),
            frame_kb_per_s=self._frame_bytes / 1000 / seconds,
            memory_mb=memory_mb,
            memory_in_crowd_mb=memory_in_crowd_mb,
        )

    @asynccontextmanager
    async def _connect(self, names: list[str]) -> AsyncIterator[Pipe]:
        hello = {"type": "hello", "version": protocol.VERSION, "token": os.environ.get("KINESIC_TOKEN")}
        async with dialler(self._daemon.url)() as pipe:
            await _send(pipe, [hello, *({"type": "character", "character": name} for name in names)])
            await _receive(pipe)
            yield pipe

    def _audio(self, start_s: float, end_s: float) -> bytes:
        """Of the sample line, repeated without end."""
        start, end = (2 * round(time_s * self._sample_rate) for time_s in (start_s, end_s))
        offset = start % len(self._pcm)
        piece = self._pcm[offset : offset + end - start]
        return piece + self._pcm[: end - start - len(piece)]

    async def _probe(self, pipe: Pipe, interval_s: float) -> tuple[float, float]:
        latencies_ms = []
        for _ in range(_PROBES):
            await asyncio.sleep(interval_s)
            line = {"character": "probe", "line": os.urandom(6).hex()}
            speak = {"type": "speak", **line, "sample_rate": self._sample_rate, "replace": True}
            start_s = perf_counter()
            await _send(pipe, [speak, {"type": "audio", **line, "data": self._audio(0, FIRST_AUDIO_S)}])
            while not any(i["type"] == "frames" and i["line"] == line["line"] for i in await _receive(pipe)):
                pass
            latencies_ms.append(1000 * (perf_counter() - start_s))
        return statistics.median(latencies_ms), max(latencies_ms)

    async def _speak(self, pipe: Pipe, names: list[str], after_s: float) -> None:
        await asyncio.sleep(after_s)
        lines = [{"character": name, "line": os.urandom(6).hex()} for name in names]
        repeats = math.ceil(self._chunks * CHUNK_S * 2 * self._sample_rate / len(self._pcm))
        text = " ".join([self._text] * repeats)
        start_s = perf_counter()
        self._tally.started_at_s |= dict.fromkeys(names, start_s)
        items = [{"type": "speak", **line, "sample_rate": self._sample_rate, "text": text} for line in lines]
        for chunk in range(self._chunks):
            await asyncio.sleep(start_s + chunk * CHUNK_S - perf_counter())
            data = self._audio(chunk * CHUNK_S, (chunk + 1) * CHUNK_S)
            items += [{"type": "audio", **line, "data": data} for line in lines]
            if chunk % 5 in (2, 4):
                position_s = perf_counter() - start_s - DELAY_S
                items += [{"type": "clock", **line, "position_s": position_s} for line in lines]
            if chunk == self._chunks - 1:
                items += [{"type": "close", **line} for line in lines]
            await _send(pipe, items)
            items = []

    async def _watch(self, pipe: Pipe, names: list[str]) -> None:
        unfinished = set(names)
        while unfinished:
            items = await _receive(pipe)
            now_s = perf_counter()
            for item in items:
                if item["type"] == "frames":
                    self._tally.count(item, now_s)
                    if item["character"] == "speaker0":
                        self._frame_bytes += len(protocol.pack_item(item | {"audio": b""}))
                elif item["type"] == "ended":
                    unfinished.remove(item["character"])
