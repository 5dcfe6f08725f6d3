"""Baking, beside eager PyTorch and a matrix product, in CPU time."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import entry_points
from importlib.util import find_spec

import numpy as np

from kinesic_server.bench import sample_speech
from kinesic_server.engine import Engine

BATCH = 32
_YARDSTICK_SIDE = 888  # 2 * 888**3 is 1.4 GFLOP.


@dataclass(frozen=True)
class OfflineFigures:
    bake_ms_per_s: float
    bake_batched_ms_per_s: float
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

    def bake(lines: int) -> None:
        jobs = [(engine.performer(seed), engine.speech(sample_rate)) for seed in range(lines)]
        for _, speech in jobs:
            speech.push(samples)
            speech.close()
            speech.set_text(text)
        engine.bake(jobs)
        for performer, _ in jobs:
            performer.release()

    duration_s = len(samples) / sample_rate
    alone, batched = _cpu_ms(lambda: bake(1)) / duration_s, _cpu_ms(lambda: bake(BATCH)) / (BATCH * duration_s)
    matrix = np.random.default_rng(0).standard_normal((_YARDSTICK_SIDE, _YARDSTICK_SIDE), np.float32)
    yardstick_ms = _cpu_ms(lambda: matrix @ matrix)
    entries = entry_points(group="kinesic.benchmarks", name="eager") if eager and find_spec("torch") else ()
    for entry in entries:
        time_eager = entry.load()
        folder = engine.pack.folder
        return OfflineFigures(alone, batched, time_eager(folder, 1), time_eager(folder, BATCH), yardstick_ms)
    return OfflineFigures(alone, batched, None, None, yardstick_ms)
