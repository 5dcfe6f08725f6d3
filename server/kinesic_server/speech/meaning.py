"""The gestures that words choose when a line has no tags.

Kernel regression over labelled examples. A word takes after an example as far as their vectors agree, and more so
when their neighbours and punctuation agree too. A word like no example scores low, and so gets no gesture.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic_server.speech.lexicon import Lexicon
from kinesic_server.speech.tables import pack_names, read_tables, unpack_names, write_tables
from kinesic_server.speech.text import Ending, ending

_FORMAT = "kinesic-meaning/1"
_BLOCK_WORDS = 128

# Set by cross-validation within the training sentences.
_THRESHOLD = 0.45
_NEW_WORD_GAIN = 1.25  # Regression shrinks the scores of words that no example has.
_WORD_WIDTH = 0.7  # How fast likeness falls with cosine distance.
_NEIGHBOUR_WIDTH = 0.35
_FORM_WIDTH = 3.0
# What the word counts alone, with the word before, with the word after, with its form, and with all three.
_ALONE, _BEFORE, _AFTER, _FORM, _ALL = 0.3, 0.3, 0.75, 0.5, 0.2


@dataclass(frozen=True)
class Contexts:
    """Words as they stand in their clauses."""

    vectors: Floats  # (vectors, size), of length 1, or 0 for an unknown word
    rows: Ints  # (words, 3): the vectors of the word, of the one before it and of the one after it
    forms: Floats  # (words, 4), each 0 or 1: opens a clause, closes one, in a question, in an exclamation

    @classmethod
    def of(cls, lines: Sequence[Sequence[str]], lexicon: Lexicon) -> Self:
        """The words of all the lines, in order."""
        vectors = lexicon.vectors([word for line in lines for word in line])
        endings = np.array([kind for line in lines for kind in _endings(line)])
        index = np.arange(len(endings))
        closes = endings != Ending.NONE
        opens = np.roll(closes, 1)
        stops = np.flatnonzero(endings >= Ending.STOP)
        mood = endings[stops[np.searchsorted(stops, index)]]
        # The edge of a clause is a neighbour too, with a direction of its own.
        vectors = np.pad(vectors, (0, 1))
        vectors[-1, -1] = 1
        rows = np.column_stack([index, np.where(opens, -1, index - 1), np.where(closes, -1, index + 1)])
        forms = np.column_stack([opens, closes, mood == Ending.QUESTION, mood == Ending.EXCLAMATION])
        return cls(vectors, rows, forms.astype(np.float32))

    def select(self, words: Ints | slice) -> Self:
        """Some of the words, with only the vectors that they use."""
        used, rows = np.unique(self.rows[words], return_inverse=True)
        return type(self)(self.vectors[used], rows.reshape(-1, 3), self.forms[words])

    def likeness(self, others: Self) -> Floats:
        """The (words, other words) kernel."""
        distance = 1 - self.vectors @ others.vectors.T
        alike, neighbourly = np.exp(distance / -_WORD_WIDTH), np.exp(distance / -_NEIGHBOUR_WIDTH)
        word, before, after = (
            table[self.rows[:, place]].take(others.rows[:, place], axis=1)
            for place, table in enumerate([alike, neighbourly, neighbourly])
        )
        form = np.exp(((2 * self.forms - 1) @ (2 * others.forms - 1).T - self.forms.shape[1]) / (2 * _FORM_WIDTH))
        kernel: Floats = word * (_ALONE + _BEFORE * before + _AFTER * after + form * (_FORM + _ALL * before * after))
        return kernel


@dataclass(frozen=True)
class Meaning:
    """Examples, and the (examples, gestures) weight that each gives to each gesture."""

    gestures: list[str]
    examples: Contexts
    weights: Floats

    @classmethod
    def load(cls, path: Path) -> Self:
        names, vectors, rows, forms, weights = read_tables(
            path, _FORMAT, "gestures", "vectors", "rows", "forms", "weights"
        )
        examples = Contexts(vectors.astype(np.float32), rows.astype(np.intp), forms.astype(np.float32))
        return cls(unpack_names(names), examples, weights.astype(np.float32))

    def save(self, path: Path) -> None:
        tables: dict[str, Floats | Ints] = {
            "gestures": pack_names(self.gestures),
            "vectors": self.examples.vectors.astype(np.float16),
            "rows": self.examples.rows.astype(np.int32),
            "forms": self.examples.forms.astype(np.uint8),
            "weights": self.weights.astype(np.float16),
        }
        write_tables(path, _FORMAT, tables)

    def choose(self, words: Sequence[str], lexicon: Lexicon) -> list[tuple[int, str, float]]:
        """(word index, gesture, confidence up to 1) for each word of a line that calls for a gesture, in order."""
        if not len(words):
            return []
        contexts = Contexts.of([words], lexicon)
        blocks = (contexts.select(slice(start, start + _BLOCK_WORDS)) for start in range(0, len(words), _BLOCK_WORDS))
        scores = np.concatenate([self._scores(block) for block in blocks])
        best = scores.max(axis=1)
        return [
            (index, self.gestures[scores[index].argmax()], min(float(best[index]), 1.0))
            for index in np.flatnonzero(best > _THRESHOLD).tolist()
        ]

    def _scores(self, contexts: Contexts) -> Floats:
        """(words, gestures). They are 0 for a word that the lexicon lacks, such as one of another language."""
        vectors = contexts.vectors[contexts.rows[:, 0]]
        is_new = (vectors @ self.examples.vectors.T).max(axis=1) < 0.99
        gain = np.where(is_new, _NEW_WORD_GAIN, 1) * vectors.any(axis=1)
        scores: Floats = gain[:, None] * (contexts.likeness(self.examples) @ self.weights)
        return scores


def _endings(line: Sequence[str]) -> list[Ending]:
    """A line's end closes its sentence, with or without a full stop."""
    return [*map(ending, line[:-1]), *(max(ending(word), Ending.STOP) for word in line[-1:])]
