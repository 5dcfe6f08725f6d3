"""The word vectors and the valence, arousal and dominance that the paper's model reads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from kinesic.arrays import Floats
from kinesic_server.paper.sentences import MAX_TOKENS
from kinesic_server.speech.tables import pack_names, read_tables, unpack_names, write_tables
from kinesic_server.speech.text import spelling

FILE = "paper.vocabulary.safetensors"
_FORMAT = "kinesic-vocabulary/1"


class Vocabulary:
    """Lower-case words, and for each a row of `table`: its vector, then its three affects from -1 to 1."""

    def __init__(self, words: Sequence[str], table: NDArray[np.float16]) -> None:
        self._rows, self._table = {word: row for row, word in enumerate(words)}, table
        self.features = table.shape[1] + 2

    @classmethod
    def load(cls, path: Path) -> Self:
        words, table = read_tables(path, _FORMAT, "words", "table")
        return cls(unpack_names(words), table)

    def save(self, path: Path) -> None:
        write_tables(path, _FORMAT, {"words": pack_names(list(self._rows)), "table": self._table})

    def tokens(self, words: Sequence[str]) -> tuple[Floats, Floats]:
        """A sentence's (48, features) and its (48,) mask. An unknown word is zeros.

        The last two features mark the start and the end token.
        """
        features = np.zeros((MAX_TOKENS, self.features), np.float32)
        for at, word in enumerate(words, 1):
            if (row := self._rows.get(spelling(word))) is not None:
                features[at, :-2] = self._table[row]
        features[0, -2] = features[len(words) + 1, -1] = 1
        return features, (np.arange(MAX_TOKENS) < len(words) + 2).astype(np.float32)
