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
from kinesic_server.arrays import product
from kinesic_server.speech.lexicon import Lexicon
from kinesic_server.speech.tables import pack_names, read_tables, unpack_names, write_tables
from kinesic_server.speech.text import Ending, ending

_FORMAT = "kinesic-meaning/1"
_BLOCK_WORDS = 48
_EVERY_FORM = np.indices((2, 2, 2, 2), np.float32).reshape(4, -1).T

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
        found = lexicon.vectors([word for line in lines for word in line])
        endings = [kind for line in lines for kind in _endings(line)]
        rows, forms, mood = [], [], Ending.STOP
        for index in reversed(range(len(endings))):
            opens, closes = endings[index - 1] != Ending.NONE, endings[index] != Ending.NONE
            mood = endings[index] if endings[index] >= Ending.STOP else mood
            rows.append((index, -1 if opens else index - 1, -1 if closes else index + 1))
            forms.append((opens, closes, mood == Ending.QUESTION, mood == Ending.EXCLAMATION))
        # The edge of a clause is a neighbour too, with a direction of its own.
        vectors = np.zeros((len(found) + 1, found.shape[1] + 1), np.float32)
        vectors[:-1, :-1], vectors[-1, -1] = found, 1
        return cls(vectors, np.array(rows[::-1]), np.array(forms[::-1], np.float32))

    @classmethod
    def among(cls, line: Sequence[str], words: Ints, lexicon: Lexicon) -> Self:
        """Some words of a line, by their rising indices, without reading all the rest."""
        first, stop = max(words[0] - 1, 0), min(words[-1] + 2, len(line))
        # Of what follows, only the word that ends the sentence matters.
        last = next((at for at in range(stop, len(line)) if ending(line[at]) >= Ending.STOP), len(line) - 1)
        near = cls.of([[*line[first:stop], *line[max(last, stop) : last + 1]]], lexicon)
        return cls(near.vectors, near.rows[words - first], near.forms[words - first])

    def select(self, words: Ints) -> Self:
        """Some of the words, with only the vectors that they use."""
        used, rows = np.unique(self.rows[words], return_inverse=True)
        return type(self)(self.vectors[used], rows.reshape(-1, 3), self.forms[words])

    def merged(self) -> Self:
        """The same words, with each distinct vector held once."""
        places: dict[bytes, int] = {}
        place = np.array([places.setdefault(vector.tobytes(), len(places)) for vector in self.vectors], np.intp)
        return type(self)(self.vectors[np.unique(place, return_index=True)[1]], place[self.rows], self.forms)

    def likeness(self, others: Self) -> Floats:
        """The (words, other words) kernel. It is quickest if the others are the fewer."""
        # Each factor is worked out for the distinct vectors or forms, and then copied to the words that have them.
        distance = 1 - product(self.vectors, others.vectors.T)
        word, before, after = (
            np.exp(distance.take(others.rows[:, place], axis=1) / -width).take(self.rows[:, place], axis=0)
            for place, width in enumerate([_WORD_WIDTH, _NEIGHBOUR_WIDTH, _NEIGHBOUR_WIDTH])
        )
        form = np.exp(((2 * _EVERY_FORM - 1) @ (2 * others.forms - 1).T - self.forms.shape[1]) / (2 * _FORM_WIDTH))
        own_form = self.forms.astype(np.intp) @ (8, 4, 2, 1)
        kernel: Floats = (_ALL * form).take(own_form, axis=0)
        kernel *= after
        kernel += _BEFORE
        kernel *= before
        after *= _AFTER
        kernel += after
        kernel += (_ALONE + _FORM * form).take(own_form, axis=0)
        kernel *= word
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
        return cls(unpack_names(names), examples.merged(), weights.astype(np.float32))

    def save(self, path: Path) -> None:
        tables: dict[str, Floats | Ints] = {
            "gestures": pack_names(self.gestures),
            "vectors": self.examples.vectors.astype(np.float16),
            "rows": self.examples.rows.astype(np.int32),
            "forms": self.examples.forms.astype(np.uint8),
            "weights": self.weights.astype(np.float16),
        }
        write_tables(path, _FORMAT, tables)

    def choose(self, words: Sequence[str], lexicon: Lexicon, among: Ints | None = None) -> list[tuple[int, str, float]]:
        """(word index, gesture, confidence up to 1) for each word of a line that calls for a gesture, in order.

        `among` holds the indices of the words to consider, if not all.
        """
        among = np.arange(len(words)) if among is None else among
        if not len(among):
            return []
        blocks = (among[at : at + _BLOCK_WORDS] for at in range(0, len(among), _BLOCK_WORDS))
        scores = np.concatenate([self._scores(Contexts.among(words, block, lexicon)) for block in blocks])
        best = scores.max(axis=1)
        return [
            (int(among[row]), self.gestures[scores[row].argmax()], min(float(best[row]), 1.0))
            for row in np.flatnonzero(best > _THRESHOLD)
        ]

    def _scores(self, contexts: Contexts) -> Floats:
        """(words, gestures). They are 0 for a word that the lexicon lacks, such as one of another language."""
        vectors = contexts.vectors[contexts.rows[:, 0]]
        is_new = product(self.examples.vectors, vectors.T).max(axis=0) < 0.99
        gain = np.where(is_new, _NEW_WORD_GAIN, 1) * vectors.any(axis=1)
        scores: Floats = gain[:, None] * product(self.examples.likeness(contexts).T, self.weights)
        return scores


def _endings(line: Sequence[str]) -> list[Ending]:
    """A line's end closes its sentence, with or without a full stop."""
    return [*map(ending, line[:-1]), *(max(ending(word), Ending.STOP) for word in line[-1:])]
