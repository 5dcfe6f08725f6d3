"""Every feature through every interface, on a one-word line, a long speech and many lines.

    python benchmarks/wide.py SPEECH [--minutes 10] [--lines 1000] [--avatar FILE] [--only REGEX]

SPEECH is a folder of WAV files of one sample rate, each with a like-named .txt. They are repeated as often as needed.
A cell is seconds of wall time, then of CPU time in all processes. To see how a cost grows, run again at another size.
"""

import argparse
import asyncio
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import psutil
import soundfile

import kinesic
import kinesic_server
from kinesic.arrays import Floats
from kinesic.audio import read_audio, to_pcm16
from kinesic.script import parse_text
from kinesic.timing import Word
from kinesic_server.baking.line import delayed
from kinesic_server.bench.machine import DaemonProcess, daemon_process, describe_machine
from kinesic_server.speech.prosody import LOUDNESS, prosody_of
from kinesic_server.speech.word_times import fit_times

LINE_WORDS = 6
CHUNK_S = 0.1
AT_ONCE = 100
"""Lines that an asyncio caller keeps in flight."""
VIDEO_SHARE, AVATAR_SHARE, EVALUATE_SHARE = 0.01, 0.1, 0.1
"""How much of the speech and of the lines the slowest outputs get."""


@dataclass(frozen=True)
class Line:
    samples: Floats
    rate: int
    words: list[Word]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate

    def part(self, first: int, count: int) -> "Line":
        words = self.words[first : first + count]
        samples = self.samples[round(words[0].start_s * self.rate) : round(words[-1].end_s * self.rate)]
        return Line(samples, self.rate, delayed(words, -words[0].start_s))

    def chunks(self) -> Iterator[bytes]:
        pcm, size = to_pcm16(self.samples), 2 * round(CHUNK_S * self.rate)
        return (pcm[at : at + size] for at in range(0, len(pcm), size))


def workloads(folder: Path, minutes: float, count: int) -> dict[str, list[Line]]:
    recordings = []
    for path in sorted(folder.glob("*.wav")):
        samples, rate = read_audio(path)
        words = parse_text(path.with_suffix(".txt").read_text("utf-8")).words
        recordings.append(Line(samples, rate, fit_times(words, prosody_of(samples, rate)[:, LOUDNESS])))
    pieces, timed, end_s = [], list[Word](), 0.0
    for recording in cycle(recordings):
        pieces.append(recording.samples)
        timed += delayed(recording.words, end_s)
        if (end_s := end_s + recording.duration_s) > 60 * minutes:
            break
    speech = Line(np.concatenate(pieces), rate, timed)
    speech = speech.part(0, sum(word.end_s <= 60 * minutes for word in timed))
    starts = cycle(range(len(speech.words) - LINE_WORDS))
    lines = [speech.part(first, LINE_WORDS) for first in islice(starts, 0, count * LINE_WORDS, LINE_WORDS)]
    return {"one word": [speech.part(0, 1)], f"{minutes:g} minutes": [speech], f"{count} lines": lines}


def share_of(lines: list[Line], share: float) -> list[Line]:
    if len(lines) > 1:
        return lines[: max(round(share * len(lines)), 2)]
    return [lines[0].part(0, max(round(share * len(lines[0].words)), 1))]


Job = Callable[[], object]


class Table:
    def __init__(self, loads: dict[str, list[Line]], only: str) -> None:
        self._loads, self._only = loads, only
        print(f"{'':<48}" + "".join(f"{name:>20}" for name in loads))
        print(f"{'seconds of speech':<48}" + "".join(f"{sum(x.duration_s for x in v):20.1f}" for v in loads.values()))

    def row(self, name: str, set_up: Callable[[list[Line]], Job | None], daemon: DaemonProcess | None = None) -> None:
        """`set_up` is not timed. It gives the job for a workload, or None where that makes no sense."""

        def cpu_s() -> float:
            return time.process_time() + sum(psutil.Process().cpu_times()[2:4]) + (daemon.cpu_s() if daemon else 0)

        if not re.search(self._only, name):
            return
        cells = []
        for lines in self._loads.values():
            if job := set_up(lines):
                start_s, start_cpu_s = time.perf_counter(), cpu_s()
                job()
                cells.append(f"{time.perf_counter() - start_s:12.3f}{cpu_s() - start_cpu_s:8.2f}")
            else:
                cells.append(f"{'-':>20}")
        print(f"{name:<48}" + "".join(cells), flush=True)


# The command line


def run(*arguments: object) -> None:
    command = [sys.executable, "-m", "kinesic_server.cli", *map(str, arguments)]
    if (done := subprocess.run(command, capture_output=True, text=True, check=False)).returncode:
        sys.exit(f"{' '.join(command)[:300]} failed:\n{done.stdout}{done.stderr}")


def write_lines(work: Path, lines: list[Line], kinds: str) -> Path:
    """A new folder of like-named files, with the suffixes in `kinds`. Whatever was in `work` goes."""
    shutil.rmtree(work)
    (folder := work / "lines").mkdir(parents=True)
    for number, line in enumerate(lines):
        stem = folder / f"line{number:04}"
        if "wav" in kinds:
            soundfile.write(stem.with_suffix(".wav"), line.samples, line.rate)
        if "txt" in kinds:
            stem.with_suffix(".txt").write_text(line.text, "utf-8")
        if "tsv" in kinds:
            rows = (f"{word.start_s:.3f}\t{word.end_s:.3f}\t{word.text}\n" for word in line.words)
            stem.with_suffix(".tsv").write_text("".join(rows), "utf-8")
    return folder


def time_commands(table: Table, work: Path, avatar: Path | None) -> None:
    def baking(kinds: str, *options: object, share: float = 1) -> Callable[[list[Line]], Job]:
        return lambda lines: partial(
            run, "bake", write_lines(work, share_of(lines, share), kinds), "-o", work / "out", *options
        )

    def baking_again(lines: list[Line]) -> Job:
        (job := baking("wav txt")(lines))()
        return job

    def preparing(lines: list[Line]) -> Job | None:
        """The recorded motion is Kinesic's own, as BVH."""
        if len(lines[0].words) == 1:
            return None
        run("bake", folder := write_lines(work, lines, "wav tsv"), "-o", folder, "--format", "bvh")
        return partial(run, "prepare", folder, "-o", work / "corpus")

    def evaluating(lines: list[Line]) -> Job | None:
        if not (prepare := preparing(share_of(lines, EVALUATE_SHARE))):
            return None
        prepare()
        return partial(run, "evaluate", work / "corpus", "-o", work / "results", "--split", "train")

    def pairing(lines: list[Line]) -> Job | None:
        """As much paired motion as there is speech, from a few minutes of clips."""
        if len(lines[0].words) == 1:
            return None
        folder, hours = write_lines(work, lines, "wav txt"), sum(line.duration_s for line in lines) / 3600
        run("bake", "--text", " ".join(line.text for line in lines)[:3000], "-o", work / "clips" / "talk.bvh")
        (work / "recipe.toml").write_text(f"[pairing]\nhours = {hours}\n")
        return partial(run, "pair", work / "clips", folder, "-o", work / "corpus", "--recipe", work / "recipe.toml")

    for name, kinds in {"audio and text": "wav txt", "audio": "wav", "text": "txt", "word times": "wav tsv"}.items():
        table.row(f"kinesic bake, {name}", baking(kinds))
    table.row("kinesic bake, nothing changed", baking_again)
    table.row("kinesic bake --model pose", baking("wav txt", "--model", "pose"))
    for suffix in ("npz", "bvh", "glb"):
        table.row(f"kinesic bake to .{suffix}", baking("wav txt", "--format", suffix))
    for suffix in ("bvh", "glb") if avatar else ():
        onto = baking("wav txt", "--format", suffix, "--avatar", avatar, share=AVATAR_SHARE)
        table.row(f"kinesic bake to .{suffix}, avatar, {AVATAR_SHARE:.0%} of it", onto)
    table.row(f"kinesic bake to .mp4, {VIDEO_SHARE:.0%} of it", baking("wav txt", "--format", "mp4", share=VIDEO_SHARE))
    table.row("kinesic prepare", preparing)
    table.row("kinesic pair", pairing)
    table.row(f"kinesic evaluate, {EVALUATE_SHARE:.0%} of it", evaluating)


# The SDK. Paced features are timed until their first frame, since the rest takes as long as the speech.


def blocking_features(character: kinesic.Character) -> dict[str, Callable[[Line], object]]:
    def speak(line: Line) -> None:
        with character.speak(line.rate, text=line.text, realtime=False) as spoken:
            for chunk in line.chunks():
                spoken.push(chunk)
        for _ in spoken:
            pass

    def say(line: Line) -> None:
        character.direct(intensity=0.5 + line.duration_s % 1)
        next(iter(character.say(line.text, audio=(line.samples, line.rate))))
        character.gesture("nod")
        character.interrupt()

    def listen(line: Line) -> None:
        with character.listen(line.rate) as heard:
            heard.push(line.samples)
        next(iter(heard))
        character.interrupt()

    return {
        "bake": lambda line: character.bake(line.text, audio=(line.samples, line.rate)),
        "bake text": lambda line: character.bake(line.text),
        "speak, unpaced": speak,
        "say, first frame": say,
        "listen, first frame": listen,
    }


AsyncFeature = Callable[[kinesic.aio.Character, Line], Awaitable[object]]


def asyncio_features() -> dict[str, AsyncFeature]:
    async def speak(character: kinesic.aio.Character, line: Line) -> None:
        async with character.speak(line.rate, text=line.text, realtime=False) as spoken:
            for chunk in line.chunks():
                await spoken.push(chunk)
        async for _ in spoken:
            pass

    async def say(character: kinesic.aio.Character, line: Line) -> None:
        await character.direct(intensity=0.5 + line.duration_s % 1)
        await anext(aiter(await character.say(line.text, audio=(line.samples, line.rate))))
        await character.gesture("nod")
        await character.interrupt()

    async def listen(character: kinesic.aio.Character, line: Line) -> None:
        async with character.listen(line.rate) as heard:
            await heard.push(line.samples)
        await anext(aiter(heard))
        await character.interrupt()

    return {
        "bake": lambda character, line: character.bake(line.text, audio=(line.samples, line.rate)),
        "bake text": lambda character, line: character.bake(line.text),
        "speak, unpaced": speak,
        "say, first frame": say,
        "listen, first frame": listen,
    }


def time_blocking(table: Table, link: str, daemon: DaemonProcess | None) -> None:
    def in_turn(feature: Callable[[Line], object], lines: list[Line]) -> Job:
        feature(lines[0].part(0, 1))

        def job() -> None:
            for line in lines:
                feature(line)

        return job

    with kinesic.connect(daemon.url) if daemon else kinesic_server.embedded() as client:
        for name, feature in blocking_features(client.character("blocking")).items():
            table.row(f"blocking, {link}: {name}", partial(in_turn, feature), daemon)


def time_asyncio(table: Table, link: str, daemon: DaemonProcess | None) -> None:
    async def together(feature: AsyncFeature, lines: list[Line]) -> None:
        async def work(number: int) -> None:
            character = client.character(f"speaker{number}")
            for line in lines[number::AT_ONCE]:
                await feature(character, line)

        await asyncio.gather(*map(work, range(min(AT_ONCE, len(lines)))))

    def at_once(feature: AsyncFeature, lines: list[Line]) -> Job:
        runner.run(together(feature, [lines[0].part(0, 1)]))
        return lambda: runner.run(together(feature, lines))

    client = kinesic.aio.connect(daemon.url) if daemon else kinesic_server.embedded_aio()
    with asyncio.Runner() as runner:
        runner.run(client.__aenter__())
        for name, feature in asyncio_features().items():
            table.row(f"asyncio, {link}: {name}", partial(at_once, feature), daemon)
        runner.run(client.close())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--lines", type=int, default=1000)
    parser.add_argument("--avatar", type=Path, help="A rig to bake onto as well.")
    parser.add_argument("--only", default="", help="Time only the rows whose names this matches.")
    arguments = parser.parse_args()
    print(describe_machine())
    table = Table(workloads(arguments.speech, arguments.minutes, arguments.lines), arguments.only)
    with tempfile.TemporaryDirectory() as work:
        time_commands(table, Path(work), arguments.avatar)
    for time_sdk in (time_blocking, time_asyncio):
        time_sdk(table, "embedded", None)
        for link, options in {"WebSocket": [], "ZeroMQ": ["--zmq", "tcp://127.0.0.1:0"]}.items():
            with daemon_process(options) as daemon:
                time_sdk(table, link, daemon)


if __name__ == "__main__":
    main()
