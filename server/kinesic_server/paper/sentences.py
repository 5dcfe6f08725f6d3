"""Timed words as sentences, in training and serving alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from kinesic.arrays import Floats
from kinesic.humanoid import FPS
from kinesic.timing import Word
from kinesic_server.graphs import STEP_FRAMES
from kinesic_server.speech.text import Ending, ending

MAX_TOKENS = 48
"""A sentence's words, and the two tokens around them."""
MAX_FRAMES = 300
PLACE_SIZE = 3


@dataclass(frozen=True)
class Sentence:
    words: list[str]
    start: int
    end: int
    """Frames from the start of the line or take. Both fall between steps."""

    @property
    def place(self) -> Floats:
        """(3,): the start and end, on a scale that suits seconds and hours alike, and the length."""
        start, end = np.log1p(np.array([self.start, self.end]) / FPS) / 4
        return np.array([start, end, (self.end - self.start) / MAX_FRAMES], np.float32)


def split_sentences(words: Sequence[Word]) -> list[Sentence]:
    """Cut at punctuation. What is still too long, as a transcript without any is, is cut at its longest pauses."""
    ends = [at for at, word in enumerate(words, 1) if ending(word.text) >= Ending.STOP or at == len(words)]
    waiting = [words[first:last] for first, last in zip([0, *ends], ends, strict=False)][::-1]
    sentences: list[Sentence] = []
    while waiting:
        group = waiting.pop()
        start = max(_on_step(group[0].start_s), sentences[-1].end if sentences else 0)
        end = _on_step(group[-1].end_s)
        if len(group) > 1 and (len(group) > MAX_TOKENS - 2 or end - start > MAX_FRAMES):
            cut = _longest_pause(group)
            waiting += [group[cut:], group[:cut]]
        elif end > start:
            sentences.append(Sentence([word.text for word in group], start, min(end, start + MAX_FRAMES)))
    return sentences


def _on_step(time_s: float) -> int:
    return STEP_FRAMES * math.floor(time_s * FPS / STEP_FRAMES + 0.5)


def _longest_pause(words: Sequence[Word]) -> int:
    """The index of the word after it. Of pauses that are about as long, the one nearest the middle."""
    pauses_s = np.array([after.start_s - before.end_s for before, after in pairwise(words)])
    return 1 + int(np.argmax(pauses_s - 0.1 * np.abs(np.linspace(-1, 1, len(pauses_s)))))
