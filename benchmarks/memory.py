"""The daemon's memory over an hour of live speech, on a virtual clock and with no sockets.

    python benchmarks/memory.py [--characters 12] [--minutes 60]

A third of the characters say one endless line, a third listen without end, and a third say line after line with text.
Exits with 1 if memory grows after the first quarter of the time.
"""

import argparse
import sys
from typing import NoReturn

import psutil

from kinesic import protocol
from kinesic_server.bench import sample_speech
from kinesic_server.bench.crowd import CHUNK_S, Crowd
from kinesic_server.bench.machine import describe_machine
from kinesic_server.daemon.core import Core
from kinesic_server.engine import open_engine

MOST_GROWTH_MB = 2
REPORTS = 12


def no_offload(_: object) -> NoReturn:
    raise AssertionError("live lines are never prepared off the loop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--characters", type=int, default=12)
    parser.add_argument("--minutes", type=float, default=60)
    arguments = parser.parse_args()
    samples, rate, text = sample_speech()
    voice, line_chunks = Crowd("", 0, 0), int(len(samples) / rate / CHUNK_S)
    names, chunks = [f"speaker{n}" for n in range(arguments.characters)], round(60 * arguments.minutes / CHUNK_S)
    now_s, frames, memory_mb = 0.0, 0, []
    core = Core(open_engine(backend="cpu"), no_offload, clock=lambda: now_s, max_moving=len(names))
    peer = core.connect()
    items = [{"type": "hello", "version": protocol.VERSION}, *({"type": "character", "character": n} for n in names)]
    print(f"{describe_machine()}\nminute  memory MB  frames received")
    for chunk in range(chunks):
        data = voice.audio(chunk * CHUNK_S, (chunk + 1) * CHUNK_S)
        for number, name in enumerate(names):
            in_lines, listening = number % 3 == 0, number % 3 == 1
            count, within = divmod(chunk, line_chunks) if in_lines else (0, chunk)
            line = {"character": name, "line": str(count)}
            if not within:
                said = text if in_lines else None
                items.append({"type": "speak", **line, "sample_rate": rate, "text": said, "listening": listening})
            items.append({"type": "audio", **line, "data": data})
            if in_lines and within == line_chunks - 1:
                items.append({"type": "close", **line})
        core.receive(peer, protocol.join_items([protocol.pack_item(item) for item in items]))
        items, end_s = [], (chunk + 1) * CHUNK_S
        while now_s + (delay_s := core.work()) <= end_s:
            now_s += delay_s
        now_s = end_s
        while message := peer.take():
            frames += (
                sum(len(i.get("rotations", b"")) for i in protocol.unpack_message(message)) // protocol.FRAME_BYTES
            )
        if (chunk + 1) % (chunks // REPORTS) == 0:
            memory_mb.append(psutil.Process().memory_info().rss / 1e6)
            print(f"{now_s / 60:6.1f} {memory_mb[-1]:10.1f} {frames:16,}", flush=True)
    if core.errors:
        sys.exit(f"the daemon sent errors: {dict(core.errors)}")
    sys.exit(memory_mb[-1] - memory_mb[REPORTS // 4 - 1] > MOST_GROWTH_MB)


if __name__ == "__main__":
    main()
