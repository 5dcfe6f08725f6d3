"""How far estimated and fitted word times are from known ones.

python benchmarks/word_times.py AUDIO... [--grids FOLDER]

Each recording needs a like-named TextGrid with a `words` tier, beside it or in FOLDER.
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from praatio import textgrid

from kinesic.arrays import Floats
from kinesic.audio import read_audio
from kinesic.humanoid import FPS
from kinesic.timing import Word
from kinesic_server.speech.prosody import LOUDNESS, prosody_of
from kinesic_server.speech.text import spelling
from kinesic_server.speech.word_times import estimate_times, fit_times

Take = tuple[list[Word], Floats]


def read_take(audio: Path, grids: Path | None) -> Take:
    grid = textgrid.openTextgrid(str((grids or audio.parent) / f"{audio.stem}.TextGrid"), includeEmptyIntervals=False)
    tier = grid.getTier(next(name for name in grid.tierNames if name.endswith("words")))
    words = [Word(label, start_s, end_s) for start_s, end_s, label in tier.entries]
    return words, prosody_of(*read_audio(audio))[:, LOUDNESS]


def shifted(words: list[Word], frames: int) -> list[Word]:
    return [Word(word.text, word.start_s + frames / FPS, word.end_s + frames / FPS) for word in words]


def phrases(takes: list[Take]) -> Iterator[Take]:
    """The takes, cut at every pause of a quarter of a second or more."""
    for words, loudness in takes:
        cuts = [i for i in range(1, len(words)) if words[i].start_s - words[i - 1].end_s >= 0.25]
        for first, last in zip([0, *cuts], [*cuts, len(words)], strict=True):
            start, end = max(round(words[first].start_s * FPS) - 3, 0), round(words[last - 1].end_s * FPS) + 3
            yield shifted(words[first:last], -start), loudness[start:end]


def joined(takes: list[Take], count: int) -> Iterator[Take]:
    """Long takes, each made of `count` of these with 0.4 s between them."""
    for first in range(0, len(takes), count):
        words, loudness = [], np.zeros(0)
        for more_words, more_loudness in takes[first : first + count]:
            words += shifted(more_words, len(loudness))
            loudness = np.concatenate([loudness, more_loudness, np.zeros(12)])
        yield words, loudness


def report(name: str, takes: list[Take], *, fitted: bool = True, punctuated: bool = True) -> None:
    errors_s, cpu_s = [], 0.0
    for words, loudness in takes:
        texts = [word.text if punctuated else spelling(word.text) for word in words]
        began = time.process_time()
        found = fit_times(texts, loudness) if fitted else estimate_times(texts)
        cpu_s += time.process_time() - began
        lead_s = 0 if fitted else words[0].start_s
        errors_s += [abs(lead_s + guess.start_s - word.start_s) for guess, word in zip(found, words, strict=True)]
    audio_s = sum(len(loudness) for _, loudness in takes) / FPS
    median_ms, high_ms = 1000 * np.percentile(errors_s, [50, 90])
    print(
        f"{name:24} {audio_s / len(takes):5.1f} s each, {len(errors_s)} words: median {median_ms:4.0f} ms, "
        f"90th percentile {high_ms:4.0f} ms, {np.mean(np.less(errors_s, 0.15)):.0%} within 150 ms, "
        f"{1000 * cpu_s / audio_s:.2f} ms CPU/s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("audio", type=Path, nargs="+")
    parser.add_argument("--grids", type=Path)
    arguments = parser.parse_args()
    takes = [read_take(path, arguments.grids) for path in arguments.audio]
    report("estimated", takes, fitted=False)
    report("estimated, by phrase", list(phrases(takes)), fitted=False)
    report("fitted", takes)
    report("fitted, no punctuation", takes, punctuated=False)
    report("fitted, by phrase", list(phrases(takes)))
    if len(takes) >= 30:
        report("fitted, 30 joined", list(joined(takes, 30)))
        report("joined, no punctuation", list(joined(takes, 30)), punctuated=False)


if __name__ == "__main__":
    main()
