"""What the spelling of a word tells about how it is said."""

import re
import unicodedata
from enum import IntEnum
from functools import lru_cache

from kinesic.script import HAN, HIRAGANA, KATAKANA, SPELLING

per_word = lru_cache(maxsize=4096)

_HANGUL = "\uac00-\ud7a3"
_TITLES = frozenset({"mr", "mrs", "ms", "dr", "st", "sgt", "lt", "capt", "prof", "vs", "e.g", "i.e"})

_VOWELS = re.compile("[aeiouy\u00e6\u00f8\u03b1\u03b5\u03b7\u03b9\u03bf\u03c5\u03c9аеиоуыэюяіє]+")  # noqa: RUF001
_SILENT_E = re.compile(r"(?:[^aeiouyl]e|[aeiouyl]le|[^aeiouytd]ed|[^aeiouyscgxzh]es)$")
_SYLLABIC = re.compile(f"[{HAN}{HIRAGANA}{KATAKANA}{_HANGUL}\\d]")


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


def spelling(word: str) -> str:
    """A word in lower case, without the punctuation around it."""
    return _split(word)[0]


@per_word
def ending(word: str) -> Ending:
    """The strongest break that a word's punctuation marks."""
    letters, marks = _split(word)
    if not marks or (marks == "." and letters in _TITLES):
        return Ending.NONE
    return next((kind for kind, pattern in _ENDINGS if pattern.search(marks)), Ending.NONE)


@per_word
def syllables(word: str) -> int:
    """A guess from the spelling, in any script. It is at least 1."""
    letters = spelling(word)
    bare = unicodedata.normalize("NFD", letters)
    count = len(_VOWELS.findall(bare)) - bool(_SILENT_E.search(bare)) + len(_SYLLABIC.findall(letters))
    if not count and not letters.isascii():
        count = round(len(letters) / 2)  # Scripts that do not write every vowel as a letter.
    return max(count, 1)


@per_word
def _split(word: str) -> tuple[str, str]:
    plain = unicodedata.normalize("NFKC", word).replace("\u2019", "'").lower()
    found = SPELLING.search(plain)
    return (found[0], plain[found.end() :]) if found else ("", plain)
