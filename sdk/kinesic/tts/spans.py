"""Timed text of any grain, from letters to sentences, as the words that Kinesic would find in that text."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from kinesic.errors import InputError
from kinesic.script import TAG, gap_between, parse_text, without_tags
from kinesic.timing import Word

_LETTER_S = 0.06
_PAUSE_LETTERS = dict.fromkeys(",;:\u2014\u3001\uff0c", 5.0) | dict.fromkeys(".!?\u2026\u3002\uff01\uff1f", 3.0)
_SLOWEST = 1.7
"""A span with no end is followed by a pause if the next one starts later than this many times its usual length."""


class Span(NamedTuple):
    """With no end, it lasts until the next span, or as long as such text usually takes."""

    text: str
    start_s: float
    end_s: float | None = None


def words_of(spans: Iterable[Span], *, spaced: bool = False) -> list[Word]:
    """Words from spans in the order of speech. `spaced` says that they bring their own spaces, as letters do.

    Punctuation joins its word, and text in square brackets is left out. A span of several words shares its time
    among them by their lengths.
    """
    given = list(spans)
    parts: list[str] = []
    times_s: list[tuple[float, float]] = []
    next_starts_s = [*(span.start_s for span in given[1:]), math.inf]
    for (text, start_s, end_s), next_s in zip(given, next_starts_s, strict=False):
        if not (0 <= start_s <= (start_s if end_s is None else end_s) < math.inf):
            raise InputError(f"{text[:40]!r} cannot run from {start_s} to {end_s} s")
        if parts and not spaced and (gap := gap_between(parts[-1], text)):
            parts.append(gap)
            times_s.append((start_s, start_s))
        parts.append(unicodedata.normalize("NFC", TAG.sub(" ", text)))
        edges = list(accumulate(_lengths(parts[-1]), initial=0.0))
        if end_s is None:
            usual_s = _LETTER_S * (edges[-1] + 1)
            end_s = start_s + usual_s if next_s == math.inf else max(start_s, min(next_s, start_s + _SLOWEST * usual_s))
        if letters := [place for place, character in enumerate(parts[-1]) if character.isalnum()]:
            # Whatever stands around them, the span's words fill it.
            edges[letters[0]], edges[letters[-1] + 1] = 0, edges[-1]
        times_s += pairwise(start_s + (end_s - start_s) * edge / (edges[-1] or 1) for edge in edges)
    spoken = without_tags("".join(parts))
    letters_s = [span_s for character, span_s in zip(spoken, times_s, strict=True) if character.isalnum()]
    words: list[Word] = []
    at = 0
    for text in parse_text(spoken).words if letters_s else []:
        first, at = at, at + sum(map(str.isalnum, text))
        # Services' times overlap a little now and then, and a line's words must be in order.
        start_s = max(round(letters_s[first][0], 4), words[-1].start_s if words else 0)
        words.append(Word(text, start_s, max(start_s, round(letters_s[at - 1][1], 4))))
    return words


def usual_length_s(text: str) -> float:
    return _LETTER_S * sum(_lengths(text))


def _lengths(text: str) -> Iterator[float]:
    """How long each character takes, in letters. Marks make one pause, and only at the end of a word."""
    for character, following in pairwise(text + " "):
        if character in _PAUSE_LETTERS:
            yield (
                0
                if following in _PAUSE_LETTERS or (following.isascii() and following.isalnum())
                else _PAUSE_LETTERS[character]
            )
        elif character.isdecimal() or unicodedata.east_asian_width(character) == "W":
            yield 3.5
        else:
            yield character.isalnum() or character.isspace()
