"""What a pack and its model make of a line."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kinesic.arrays import Floats
from kinesic.script import Script
from kinesic.timing import Word
from kinesic_server import pack
from kinesic_server.arrays import padded
from kinesic_server.backends import Backend
from kinesic_server.feeds import feeds_for
from kinesic_server.gestures.cues import Plan
from kinesic_server.gestures.library import Library
from kinesic_server.graphs import SEGMENT_WORDS, WORD_VECTOR_SIZE
from kinesic_server.speech.lexicon import Lexicon
from kinesic_server.speech.meaning import Meaning


class Reader:
    def __init__(self, source: pack.Pack, model: pack.Model, backend: Backend, library: Library) -> None:
        self._pack, self._backend, self._library = source, backend, library
        self.feeds = feeds_for(source, model, backend.encode_graph)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon.load(self._pack.file(pack.LEXICON))

    @cached_property
    def _meaning(self) -> Meaning:
        return Meaning.load(self._pack.file(pack.MEANING))

    def encode(self, words: Sequence[str]) -> Floats:
        """The model's (words, 32) vectors, for one word or more."""
        features = self._lexicon.features(words)
        padding = -len(words) % SEGMENT_WORDS
        segments = padded(features, 0, padding).reshape(-1, SEGMENT_WORDS, features.shape[1])
        mask = padded(np.ones(len(words), np.float32), 0, padding).reshape(-1, SEGMENT_WORDS)
        return self._backend.encode(segments, mask).reshape(-1, WORD_VECTOR_SIZE)[: len(words)]

    def plan(self, script: Script, words: Sequence[Word]) -> Plan:
        return Plan(
            script, words, lambda among: self._meaning.choose(script.words, self._lexicon, among), self._library
        )
