"""The inputs of a model of the kind `sentences`.

`encode` turns `features` (batch, 48, n), `mask` (batch, 48) and `place` (batch, 3) into `memory` (batch, 48, m). `step`
takes that `memory` and `mask`, and `clock` (batch, 1): its first frame within the sentence, or -1 between sentences.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from weakref import proxy

import numpy as np

from kinesic.arrays import Floats
from kinesic.timing import Word
from kinesic_server.backends import Graph
from kinesic_server.feeds import FeedMaker
from kinesic_server.graphs import STEP_FRAMES
from kinesic_server.pack import Model, Pack
from kinesic_server.paper.sentences import Sentence, split_sentences
from kinesic_server.paper.vocabulary import FILE, Vocabulary
from kinesic_server.speech.line import Speech

KIND = "sentences"


def feeds(pack: Pack, model: Model, encode: Graph) -> FeedMaker:
    encoder = partial(_encoded, Vocabulary.load(pack.file(FILE)), encode)
    return partial(SentenceFeed, encoder, encoder(Sentence([], 0, 0)))


def _encoded(vocabulary: Vocabulary, encode: Graph, sentence: Sentence) -> tuple[Floats, Floats]:
    features, mask = vocabulary.tokens(sentence.words)
    (memory,) = encode(["memory"], {"features": features[None], "mask": mask[None], "place": sentence.place[None]})
    return memory[0], mask


class SentenceFeed:
    """It ignores audio, so a line without text is spent at rest."""

    def __init__(
        self, encoder: Callable[[Sentence], tuple[Floats, Floats]], nothing: tuple[Floats, Floats], speech: Speech
    ) -> None:
        self._encoder = encoder
        self._speech: Speech = proxy(speech)  # The line owns its feed, and both should go when it ends.
        self._words: list[Word] = []
        self._sentences: list[Sentence] = []
        self._current: Sentence | None = None
        self._read = nothing
        self._clock = 0

    def push(self, samples: Floats) -> None:
        pass

    def ready_frames(self) -> int:
        return self._speech.audio.frames if self._speech.audio else 0

    def warnings(self) -> list[str]:
        return []

    def inputs(self, steps: int) -> dict[str, Floats]:
        if self._speech.words is not self._words and not self._speech.listening:
            self._words, self._sentences = self._speech.words, split_sentences(self._speech.words)
        rows = [self._step(self._speech.made + STEP_FRAMES * step) for step in range(steps)]
        columns = zip(*rows, strict=True)
        return {name: np.array(x, np.float32) for name, x in zip(("memory", "mask", "clock"), columns, strict=True)}

    def _step(self, frame: int) -> tuple[Floats, Floats, list[int]]:
        at = bisect_right(self._sentences, frame, key=lambda sentence: sentence.end)
        if at == len(self._sentences) or frame < self._sentences[at].start:
            return *self._read, [-1]
        # The clock counts frames that were made, so after new text or a skip the model reads only its own past.
        self._clock += STEP_FRAMES
        if self._sentences[at] != self._current:
            self._current, self._read, self._clock = self._sentences[at], self._encoder(self._sentences[at]), 0
        return *self._read, [self._clock]
