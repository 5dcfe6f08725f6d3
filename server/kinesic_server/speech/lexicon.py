"""Word vectors, and the features that a model reads for each word."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinesic import quat
from kinesic.arrays import Floats, Ints
from kinesic_server.speech.tables import pack_names, read_tables, unpack_names, write_tables
from kinesic_server.speech.text import Ending, ending, spelling, syllables

VECTOR_SIZE = 64
WORD_FEATURES = VECTOR_SIZE + 15
VECTOR_LENGTH = 4.0
"""The length of a known word's vector, which makes its elements about as large as the other features."""

_FORMAT = "kinesic-lexicon/1"
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_SUFFIXES = ("'s", "'ll", "'d", "'ve", "'re", "s", "es", "ed", "ing", "ly", "er", "est", "ness", "ish")
_MARKS = [[kind == mark for mark in Ending if mark != Ending.NONE] for kind in Ending]
_DRAWN_OUT = re.compile(r"(.)\1{2,}")


class Lexicon:
    """Lower-case words, the commonest first, and their (words, VECTOR_SIZE) vectors, of which only direction counts."""

    def __init__(self, words: Sequence[str], vectors: NDArray[np.int8]) -> None:
        self.words = list(words)
        self._vectors = vectors
        self._rows = dict(zip(words, range(len(words)), strict=True))

    @classmethod
    def load(cls, path: Path) -> Self:
        words, vectors = read_tables(path, _FORMAT, "words", "vectors")
        return cls(unpack_names(words), vectors)

    def save(self, path: Path) -> None:
        write_tables(path, _FORMAT, {"words": pack_names(self.words), "vectors": self._vectors})

    def vectors(self, words: Sequence[str]) -> Floats:
        """(words, VECTOR_SIZE), of length 1. A word that is not listed takes its stem's, or else zeros."""
        return self._unit_vectors(self._find(words))

    def features(self, words: Sequence[str]) -> Floats:
        """float32 (words, WORD_FEATURES) for the words of one line, in order: the vector, then values from 0 to 1."""
        # Word by word, since most lines are too short to repay NumPy's fixed costs.
        rows, endings = self._find(words), [ending(word) for word in words]
        in_clause = _distances([kind != Ending.NONE for kind in endings])
        in_sentence = _distances([kind >= Ending.STOP for kind in endings])
        features = np.empty((len(words), WORD_FEATURES), np.float32)
        features[:, :VECTOR_SIZE] = VECTOR_LENGTH * self._unit_vectors(rows)
        for index, (word, row) in enumerate(zip(words, rows.tolist(), strict=True)):
            sentence_ending = endings[index + in_sentence[index][1]]
            features[index, VECTOR_SIZE:] = (
                row >= 0,
                min(math.log1p(row / 20) / 7, 1) if row >= 0 else 1,  # Rare words take the stress.
                min(syllables(word), 5) / 5,
                word.isupper() and len(spelling(word).partition("'")[0]) > 1,
                *_MARKS[endings[index]],
                sentence_ending == Ending.QUESTION,
                sentence_ending == Ending.EXCLAMATION,
                *(1 / (1 + distance) for distance in in_clause[index] + in_sentence[index]),
            )
        return features

    def _find(self, words: Sequence[str]) -> Ints:
        rows = self._rows
        return np.array(
            [
                rows[word] if word in rows else next((rows[form] for form in _forms(word) if form in rows), -1)
                for word in map(spelling, words)
            ],
            int,
        )

    def _unit_vectors(self, rows: Ints) -> Floats:
        return quat.normalise(self._vectors[rows].astype(np.float32) * (rows >= 0)[:, None])


def _forms(word: str) -> Iterator[str]:
    """Other spellings to look up, the nearest first."""
    if word[:1].isdecimal():
        yield _NUMBERS[int(word)] if word.isdecimal() and len(word) < 3 and int(word) <= 10 else "forty"
    yield _DRAWN_OUT.sub(r"\1", word)
    yield _DRAWN_OUT.sub(r"\1\1", word)
    yield word.replace("-", "")
    yield word + "g" if word.endswith("in") else word
    for suffix in _SUFFIXES:
        stem = word.removesuffix(suffix)
        if stem != word and len(stem) >= 3:
            yield stem
            yield stem + "e"
            if stem[-1] == "i":
                yield stem[:-1] + "y"
            if stem[-1] == stem[-2]:
                yield stem[:-1]
    yield word.rpartition("-")[2]


def _distances(ends: list[bool]) -> list[tuple[int, int]]:
    """For each word, how many words of its group come before it and after it. `ends` marks each group's last."""
    bounds = [0, *(index for index, last in enumerate(ends[:-1], 1) if last), len(ends)]
    return [(index - first, stop - index - 1) for first, stop in pairwise(bounds) for index in range(first, stop)]
