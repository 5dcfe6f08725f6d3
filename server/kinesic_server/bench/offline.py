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

from kinesic_server.bench import sample_speech
from kinesic_server.engine import Engine

BATCH = 32
COMMAND_LINE_S = 3
_YARDSTICK_SIDE = 888  # 2 * 888**3 is 1.4 GFLOP.


@dataclass(frozen=True)
class OfflineFigures:
    bake_ms_per_s: float
    bake_batched_ms_per_s: float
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


def measure(engine: Engine, eager: bool) -> OfflineFigures:
    samples, sample_rate, text = sample_speech()

    def bake(engine: Engine, lines: int) -> None:
        jobs = [(engine.performer(seed), engine.speech(sample_rate)) for seed in range(lines)]
        for _, speech in jobs:
            speech.push(samples)
            speech.close()
            speech.set_text(text)
        engine.bake(jobs)
        for performer, _ in jobs:
            performer.release()

    duration_s = len(samples) / sample_rate
    alone, batched = (_cpu_ms(partial(bake, engine, lines)) / (lines * duration_s) for lines in (1, BATCH))
    others = {
        name: _cpu_ms(partial(bake, Engine(engine.pack, engine.backend_name, name, None), 1)) / duration_s
        for name in engine.pack.manifest.models
        if name != engine.model_name
    }
    matrix = np.random.default_rng(0).standard_normal((_YARDSTICK_SIDE, _YARDSTICK_SIDE), np.float32)
    yardstick_ms = _cpu_ms(lambda: matrix @ matrix)
    entries = entry_points(group="kinesic.benchmarks", name="eager") if eager and find_spec("torch") else ()
    for entry in entries:
        time_eager = entry.load()
        folder = engine.pack.folder
        return OfflineFigures(alone, batched, others, time_eager(folder, 1), time_eager(folder, BATCH), yardstick_ms)
    return OfflineFigures(alone, batched, others, None, None, yardstick_ms)


def command_s(pack: Path | None) -> float:
    """The median wall time of `kinesic bake` as a new process, from a short WAV file and its text to a .glb."""
    samples, sample_rate, text = sample_speech()
    short = samples[: COMMAND_LINE_S * sample_rate]
    words = text.split()
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(audio := Path(folder, "line.wav"), short, sample_rate)
        command = [sys.executable, "-m", "kinesic_server.cli", "bake", "--audio", str(audio)]
        command += ["--text", " ".join(words[: len(words) * len(short) // len(samples)])]
        command += ["-o", str(audio.with_suffix(".glb")), *(["--pack", str(pack)] if pack else [])]
        return median(
            timeit.repeat(partial(subprocess.run, command, check=True, capture_output=True), number=1, repeat=3)
        )
