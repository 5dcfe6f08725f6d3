"""A vocabulary from the user's GloVe and NRC-VAD files."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np

from kinesic.arrays import Floats
from kinesic.errors import InputError
from kinesic_server.pack import Source
from kinesic_server.paper.vocabulary import Vocabulary
from kinesic_server.speech.lexicon import VECTOR_LENGTH, Lexicon
from kinesic_server.speech.text import spelling
from kinesic_training.recipe import Paper

_AFFECTS = ("valence", "arousal", "dominance")
GLOVE = Source(
    name="GloVe word vectors",
    licence="Public Domain Dedication and License 1.0",
    credit="Pennington, Socher and Manning, Stanford University",
    commercial_use=True,
)
NRC_VAD = Source(
    name="NRC Valence, Arousal, and Dominance Lexicon",
    licence="Non-commercial research and education; not to be redistributed",
    credit="Saif M. Mohammad, National Research Council Canada",
)


def build_vocabulary(settings: Paper, spoken: Container[str], lexicon: Lexicon) -> tuple[Vocabulary, list[Source]]:
    """Without a GloVe file the vectors are the lexicon's, and without an NRC-VAD file every word is neutral."""
    if settings.glove:
        vectors = read_glove(settings.glove, settings.vocabulary, spoken)
    else:
        vectors = dict(zip(lexicon.words, VECTOR_LENGTH * lexicon.vectors(lexicon.words), strict=True))
    affects = read_vad(settings.nrc_vad) if settings.nrc_vad else {}
    words = list(vectors | affects)
    table = np.zeros((len(words), len(next(iter(vectors.values()))) + 3), np.float16)
    for row, word in zip(table, words, strict=True):
        row[:-3], row[-3:] = vectors.get(word, 0), affects.get(word, 0)
    sources = [source for source, path in ((GLOVE, settings.glove), (NRC_VAD, settings.nrc_vad)) if path]
    return Vocabulary(words, table), sources


def read_glove(path: Path, count: int, spoken: Container[str]) -> dict[str, Floats]:
    """The vectors of the first `count` words, which are the commonest, and of any later ones that are `spoken`.

    Where a file tells cases apart, a word takes the vector of its commonest form.
    """
    vectors: dict[str, Floats] = {}
    size = 0
    for number, line in _lines(path):
        token = line.split(maxsplit=1)[0]
        word = token.lower()
        if size and (word in vectors or (len(vectors) >= count and word not in spoken)):
            continue
        fields = line.split()[1:]
        if not size and len(fields) == 1:  # The counts that word2vec's text format starts with.
            continue
        size = size or len(fields)
        # No spoken word is spelled like punctuation, nor like the few tokens of the largest file that have spaces.
        if size and (spelling(token) != word or len(fields) > size):
            continue
        vectors[word] = _numbers(fields, max(size, 2), path, number)
    if not vectors:
        raise InputError(f"{path} has no word vectors")
    return vectors


def read_vad(path: Path) -> dict[str, Floats]:
    """Each word's valence, arousal and dominance from -1 to 1, as in version 2. Version 1 runs from 0 to 1."""
    affects: dict[str, Floats] = {}
    columns = [0, 1, 2]
    for number, line in _lines(path):
        term, *fields = (field.strip() for field in line.lower().split("\t"))
        if sorted(fields) == sorted(_AFFECTS):
            columns = [fields.index(name) for name in _AFFECTS]
            continue
        affects[term] = _numbers(fields, 3, path, number, ", with tabs between")[columns]
        if np.abs(affects[term]).max() > 1:
            raise InputError(f"{path}, line {number}: NRC-VAD's values lie between -1 and 1")
    if not affects:
        raise InputError(f"{path} has no words")
    from_zero = all(values.min() >= 0 for values in affects.values())
    return {term: 2 * values - 1 if from_zero else values for term, values in affects.items() if " " not in term}


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are not blank, one at a time: GloVe's largest file has 5 GB."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from ((number, line.rstrip()) for number, line in enumerate(file, 1) if not line.isspace())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: give the unzipped file, as it was published") from error


def _numbers(fields: Sequence[str], size: int, path: Path, line: int, hint: str = "") -> Floats:
    try:
        values = np.array(fields, np.float32)
    except ValueError:
        values = np.zeros(0, np.float32)
    if len(values) != size or not (np.abs(values) < 1e4).all():
        raise InputError(f"{path}, line {line}: expected a word and {size} numbers{hint}")
    return values
