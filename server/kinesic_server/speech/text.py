"""A line's text as words and gesture tags, and what the spelling of a word tells about how it is said."""

import re
import unicodedata
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

from kinesic.errors import InputError

MAX_TEXT_CHARACTERS = 100_000
"""About an hour and a half of speech."""

_per_word = lru_cache(maxsize=4096)

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HIRAGANA = "\u3041-\u3096"
_KATAKANA = "\u30a1-\u30fa\u30fc\uff66-\uff9f"
_HANGUL = "\uac00-\ud7a3"
_SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"

_TAG = re.compile(r"[\[\uff3b]([^\[\]\uff3b\uff3d]*)[\]\uff3d]")
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")
# Scripts without spaces are cut into pieces about as long as a word, which is all that timing needs.
_UNSPACED_WORD = re.compile(
    f"[{_HAN}]{{1,2}}[{_HIRAGANA}]{{0,3}}|[{_KATAKANA}]{{1,8}}|[{_HIRAGANA}]{{1,5}}|[{_SOUTHEAST_ASIAN}]{{1,6}}"
)
_MISSING_SPACE = re.compile(
    r"(?:[,;!?\u2026\u2014\u3001\u3002\uff01\uff0c\uff1f]|\.\.|--)(?=[^\W\d]|[\u300c\u300e\uff08])"
)
_SPELLING = re.compile(r"[^\W_](?:.*[^\W_])?", re.DOTALL)
_TITLES = frozenset({"mr", "mrs", "ms", "dr", "st", "sgt", "lt", "capt", "prof", "vs", "e.g", "i.e"})

_VOWELS = re.compile("[aeiouy\u00e6\u00f8\u03b1\u03b5\u03b7\u03b9\u03bf\u03c5\u03c9аеиоуыэюяіє]+")  # noqa: RUF001
_SILENT_E = re.compile(r"(?:[^aeiouyl]e|[aeiouyl]le|[^aeiouytd]ed|[^aeiouyscgxzh]es)$")
_SYLLABIC = re.compile(f"[{_HAN}{_HIRAGANA}{_KATAKANA}{_HANGUL}\\d]")


class Ending(IntEnum):
    """What the punctuation after a word ends. Everything from `STOP` on ends a sentence."""

    NONE = 0
    COMMA = 1
    TRAILING_OFF = 2
    STOP = 3
    EXCLAMATION = 4
    QUESTION = 5


_ENDINGS = [
    (Ending.QUESTION, re.compile("[?\u061f]")),
    (Ending.EXCLAMATION, re.compile("!")),
    (Ending.TRAILING_OFF, re.compile(r"\.\.|[-\u2013\u2014]")),
    (Ending.STOP, re.compile("[.\u3002\u0964\u06d4]")),
    (Ending.COMMA, re.compile("[,;:)\u3001\u060c]")),
]


@dataclass(frozen=True, slots=True)
class Script:
    """Words with their punctuation, and each tag as (index of the next word, name).

    A tag after the last word has the index `len(words)`. Tags with no words at all are lone gestures.
    """

    words: list[str]
    tags: list[tuple[int, str]]


def parse_text(text: str) -> Script:
    """Split a line such as `Well, [shrug] who knows?`. Whatever stands in square brackets is a tag, and not spoken."""
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters, and a line may have {MAX_TEXT_CHARACTERS:,}")
    words: list[list[str]] = []
    tags: list[tuple[int, str]] = []
    opening: list[str] = []
    for index, part in enumerate(_TAG.split(unicodedata.normalize("NFC", _INVISIBLE.sub(" ", text)))):
        if index % 2:
            if name := tag_name(part):
                tags.append((len(words), name))
            continue
        for token in _MISSING_SPACE.sub(r"\g<0> ", _UNSPACED_WORD.sub(r" \g<0> ", part)).split():
            if _SPELLING.search(token):
                words.append([*opening, token])
                opening.clear()
            elif words and not opening and unicodedata.category(token[0]) not in ("Ps", "Pi"):
                words[-1].append(token)
            else:
                opening.append(token)
    if not words and not tags:
        raise InputError("the text is empty: it has no words to say and no [gesture] tags")
    return Script(["".join(pieces) for pieces in words], tags)


def tag_name(typed: str) -> str:
    """A gesture's name, however it was typed: `Thumbs Up` and `thumbs-up` are `thumbs_up`."""
    return "_".join(unicodedata.normalize("NFKC", typed).casefold().replace("-", " ").replace("_", " ").split())


def spelling(word: str) -> str:
    """A word in lower case, without the punctuation around it."""
    return _split(word)[0]


@_per_word
def ending(word: str) -> Ending:
    """The strongest break that a word's punctuation marks."""
    letters, marks = _split(word)
    if not marks or (marks == "." and letters in _TITLES):
        return Ending.NONE
    return next((kind for kind, pattern in _ENDINGS if pattern.search(marks)), Ending.NONE)


@_per_word
def syllables(word: str) -> int:
    """A guess from the spelling, in any script. It is at least 1."""
    letters = spelling(word)
    bare = unicodedata.normalize("NFD", letters)
    count = len(_VOWELS.findall(bare)) - bool(_SILENT_E.search(bare)) + len(_SYLLABIC.findall(letters))
    if not count and not letters.isascii():
        count = round(len(letters) / 2)  # Scripts that do not write every vowel as a letter.
    return max(count, 1)


@_per_word
def _split(word: str) -> tuple[str, str]:
    plain = unicodedata.normalize("NFKC", word).replace("\u2019", "'").lower()
    found = _SPELLING.search(plain)
    return (found[0], plain[found.end() :]) if found else ("", plain)
