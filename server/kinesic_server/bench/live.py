"""What is measured on a daemon in another process."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from kinesic.humanoid import FPS
from kinesic_server.bench import latency
from kinesic_server.bench.crowd import Crowd
from kinesic_server.bench.machine import DaemonProcess, daemon_process

TRANSPORTS = ("websocket", "zeromq")
_Figures = TypeVar("_Figures")


@dataclass(frozen=True)
class LiveFigures:
    ready_s: float
    pinned: bool
    frames: int
    late_frames: int
    least_spare_ms: float
    live_ms_per_s: float
    frame_kb_per_s: float
    memory_mb: float
    memory_in_crowd_mb: float


def measure(pack: Path | None, backend: str, transport: str, characters: int, seconds: float) -> LiveFigures:
    return _on_a_daemon(pack, backend, transport, lambda daemon: _measure(daemon, characters, seconds))


def measure_latency(
    pack: Path | None, backend: str, transport: str, others: int, seconds: float
) -> latency.LatencyFigures:
    return _on_a_daemon(pack, backend, transport, lambda daemon: latency.measure(daemon.url, others, seconds))


def _on_a_daemon(
    pack: Path | None, backend: str, transport: str, job: Callable[[DaemonProcess], Coroutine[None, None, _Figures]]
) -> _Figures:
    arguments = ["--backend", backend, *(["--pack", str(pack)] if pack else [])]
    arguments += ["--zmq", "tcp://127.0.0.1:0"] if transport == "zeromq" else []
    with daemon_process(arguments) as daemon, asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        return runner.run(job(daemon))


async def _measure(daemon: DaemonProcess, characters: int, seconds: float) -> LiveFigures:
    crowd, memory_mb = Crowd(daemon.url, characters, seconds), daemon.memory_mb()
    async with AsyncExitStack() as stack:
        await crowd.connect(stack)
        cpu_s = daemon.cpu_s()
        talking = asyncio.ensure_future(crowd.talk())
        await asyncio.sleep(0.9 * crowd.seconds)
        memory_in_crowd_mb = daemon.memory_mb()
        await talking
        cpu_s = daemon.cpu_s() - cpu_s
    frames = characters * round(crowd.seconds * FPS)
    return LiveFigures(
        ready_s=daemon.ready_s,
        pinned=daemon.pinned,
        frames=frames,
        late_frames=frames - crowd.tally.on_time,
        least_spare_ms=1000 * crowd.tally.least_spare_s,
        live_ms_per_s=1000 * cpu_s / (characters * crowd.seconds),
        frame_kb_per_s=crowd.frame_bytes / 1000 / crowd.seconds,
        memory_mb=memory_mb,
        memory_in_crowd_mb=memory_in_crowd_mb,
    )
