"""Many hours of varied speech from a few recordings: joined, paused, sped up, re-stressed and muddied."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soxr
from scipy.signal import lfilter

from kinesic.arrays import Floats
from kinesic.timing import Word
from kinesic_server.speech.prosody import LOUDNESS, prosody_of
from kinesic_training.speech_files import read_speech, read_transcript

_TRANSCRIPT_SUFFIXES = (".textgrid", ".txt", ".lab")
_RATE = 11025
"""Enough for prosody's band, even when slowed."""


@dataclass(frozen=True)
class Recording:
    samples: Floats
    words: list[Word]


def read_recordings(paths: Sequence[Path]) -> list[Recording]:
    """Audio files, each with the words of a like-named transcript beside it if there is one."""
    beside = {(folder, file.name.casefold()): file for folder in {p.parent for p in paths} for file in folder.iterdir()}
    recordings = []
    for path in paths:
        found = (beside.get((path.parent, path.stem.casefold() + suffix)) for suffix in _TRANSCRIPT_SUFFIXES)
        recordings.append(_read_recording(path, next(filter(None, found), None)))
    return recordings


def _read_recording(path: Path, transcript: Path | None) -> Recording:
    samples, rate = read_speech(path)
    loudness = cache(lambda: prosody_of(samples, rate)[:, LOUDNESS])
    words = read_transcript(transcript, len(samples) / rate, loudness) if transcript else []
    return Recording(soxr.resample(samples / max(np.abs(samples).max(), 1e-6), rate, _RATE), words)


def compose(
    recordings: Sequence[Recording], length_s: float, random: np.random.Generator
) -> tuple[Floats, int, list[Word]]:
    """The (n,) samples, their rate and the words of one take, which has at least `length_s` of speech and pauses."""
    # Reading samples at another rate changes tempo and pitch together, and costs nothing.
    rate = int(_RATE * random.choice([0.8, 0.87, 0.93, 1, 1, 1.07, 1.15]))
    hesitancy, spread_db = random.choice([0, 0.04, 0.12, 0.2]), random.uniform(0, 6)
    pieces = [np.zeros(int(rate * random.choice([0, 0, 0.1, 1.5]) * random.random()), np.float32)]
    words: list[Word] = []
    while (at := sum(map(len, pieces))) < length_s * rate:
        recording = recordings[int(random.integers(len(recordings)))]
        samples, spans = (
            recording.samples,
            np.array([(w.start_s, w.end_s) for w in recording.words]).reshape(-1, 2) * _RATE,
        )
        # People stress some words far more than a reading voice does, and stop in mid-sentence.
        knots = np.concatenate([[0], spans.mean(axis=1), [len(samples)]])
        samples = samples * np.interp(
            np.arange(len(samples)), knots, 10 ** (random.normal(0, spread_db, len(knots)) / 20)
        )
        gaps = ((random.random(len(spans)) < hesitancy) * random.uniform(0.15, 1.3, len(spans)) * rate).astype(int)
        for piece, gap in zip(np.split(samples, spans[:, 1].astype(int)), [*gaps, 0], strict=True):
            pieces += [piece, np.zeros(gap, np.float32)]
        spans_s = (spans + at + (np.cumsum(gaps) - gaps)[:, None]) / rate
        words += [Word(word.text, *span_s) for word, span_s in zip(recording.words, spans_s.tolist(), strict=True)]
        pause_s = random.uniform(2, 7) if random.random() < 0.08 else random.gamma(1.5, 0.33)
        pieces.append(np.zeros(int(rate * pause_s), np.float32))
    samples = np.concatenate(pieces, dtype=np.float32)
    if random.random() < 0.3:  # A room.
        for delay in (rate * random.uniform(0.02, 0.12, 3)).astype(int):
            samples[delay:] += random.uniform(0.05, 0.3) * samples[:-delay]
    noise = lfilter([1], [1, -random.uniform(0, 0.9)], random.standard_normal(len(samples), np.float32))
    samples += noise * (10 ** (random.uniform(-75, -36) / 20) / noise.std())
    return samples * 10 ** (random.uniform(-28, 0) / 20), rate, words
