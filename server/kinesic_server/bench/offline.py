"""Baking, beside eager PyTorch and a matrix product, in CPU time; and as a whole command."""

import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import numpy as np
import soundfile

from kinesic.arrays import Floats
from kinesic_server.bench import sample_speech
from kinesic_server.engine import Engine

BATCH = 32
SHORT_LINES, SHORT_LINE_S = 64, 2
COMMAND_LINE_S = 3
_YARDSTICK_SIDE = 888  # 2 * 888**3 is 1.4 GFLOP.


@dataclass(frozen=True)
class OfflineFigures:
    bake_ms_per_s: float
    bake_batched_ms_per_s: float
    bake_short_lines_ms_per_s: float
    other_models_ms_per_s: dict[str, float]
    """One line, for each of the pack's further models."""
    eager_ms_per_s: float | None
    eager_batched_ms_per_s: float | None
    yardstick_ms: float


def _cpu_ms(job: Callable[[], object]) -> float:
    """The mean after a warm-up, over long enough for the 16 ms CPU clock of Windows."""
    job()
    start_s, runs = time.process_time(), 0
    while (spent_s := time.process_time() - start_s) < 0.5:
        job()
        runs += 1
    return 1000 * spent_s / runs


def _excerpt(start_s: float, length_s: float) -> tuple[Floats, str]:
    """Part of the sample line, and about the words of that part."""
    samples, sample_rate, text = sample_speech()
    words, start, end = text.split(), round(start_s * sample_rate), round((start_s + length_s) * sample_rate)
    return samples[start:end], " ".join(words[len(words) * start // len(samples) : len(words) * end // len(samples)])


def measure(engine: Engine, eager: bool) -> OfflineFigures:
    samples, sample_rate, text = sample_speech()

    def bake(engine: Engine, lines: list[tuple[Floats, str]]) -> None:
        jobs = [(engine.performer(seed), engine.speech(sample_rate)) for seed in range(len(lines))]
        for (_, speech), (audio, words) in zip(jobs, lines, strict=True):
            speech.push(audio)
            speech.close()
            speech.set_text(words)
        engine.bake(jobs)
        for performer, _ in jobs:
            performer.release()

    def ms_per_s(engine: Engine, lines: list[tuple[Floats, str]]) -> float:
        return _cpu_ms(partial(bake, engine, lines)) * sample_rate / sum(len(audio) for audio, _ in lines)

    one = [(samples, text)]
    # Of unequal lengths, as a game's lines are.
    short = [_excerpt(number % 11, SHORT_LINE_S * (0.75 + number / SHORT_LINES / 2)) for number in range(SHORT_LINES)]
    alone, batched, short_lines = (ms_per_s(engine, lines) for lines in (one, one * BATCH, short))
    others = {
        name: ms_per_s(Engine(engine.pack, engine.backend_name, name, None), one)
        for name in engine.pack.manifest.models
        if name != engine.model_name
    }
    matrix = np.random.default_rng(0).standard_normal((_YARDSTICK_SIDE, _YARDSTICK_SIDE), np.float32)
    yardstick_ms = _cpu_ms(lambda: matrix @ matrix)
    entries = entry_points(group="kinesic.benchmarks", name="eager") if eager and find_spec("torch") else ()
    eager_ms = [entry.load()(engine.pack.folder, lines) for entry in entries for lines in (1, BATCH)] or [None, None]
    return OfflineFigures(alone, batched, short_lines, others, eager_ms[0], eager_ms[1], yardstick_ms)


def command_s(pack: Path | None) -> float:
    """The median wall time of `kinesic bake` as a new process, from a short WAV file and its text to a .glb."""
    samples, text = _excerpt(0, COMMAND_LINE_S)
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(audio := Path(folder, "line.wav"), samples, sample_speech()[1])
        command = [sys.executable, "-m", "kinesic_server.cli", "bake", "--audio", str(audio), "--text", text]
        command += ["-o", str(audio.with_suffix(".glb")), *(["--pack", str(pack)] if pack else [])]
        return median(
            timeit.repeat(partial(subprocess.run, command, check=True, capture_output=True), number=1, repeat=3)
        )
