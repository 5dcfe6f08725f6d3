"""Word times that came with a line, from a TTS service or an aligner."""

import math
import re
from collections.abc import Callable, Sequence
from itertools import accumulate

from kinesic.arrays import Floats
from kinesic.errors import InputError, LimitError
from kinesic.humanoid import FPS
from kinesic.protocol import LATEST_WORD_S
from kinesic.script import MAX_TEXT_CHARACTERS, Script, has_words, parse_text
from kinesic.timing import Word
from kinesic.tts import Span, words_of
from kinesic_server.speech.text import spelling
from kinesic_server.speech.word_times import fit_times, is_silent

_SEARCH_WORDS = 8
_MAX_CHARACTERS = 2 * MAX_TEXT_CHARACTERS
_ONE_WORD = re.compile(r"[A-Za-z0-9']+[,.;:!?]?")  # Live speech sends all its words again and again.


def single_words(entries: Sequence[Word], loudness: Callable[[], Floats | None] = lambda: None) -> list[Word]:
    """The words of timed entries, in order. An entry may be a phrase, or hold no word at all, as `[music]` does.

    A phrase's words are fitted to its part of the recording's (frames,) `loudness`, or else share its time.
    """
    for entry in entries:
        if not (math.isfinite(entry.start_s) and 0 <= entry.start_s <= entry.end_s <= LATEST_WORD_S):
            raise InputError(
                f"the word {entry.text[:40]!r} runs from {entry.start_s} to {entry.end_s} s; "
                f"a word must start before it ends, within {LATEST_WORD_S} s"
            )
    if sum(len(entry.text) for entry in entries) > _MAX_CHARACTERS:
        raise LimitError(f"the timed words have more than the limit of {_MAX_CHARACTERS:,} characters")
    entries = sorted((entry for entry in entries if has_words(entry.text)), key=lambda entry: entry.start_s)
    words: list[Word] = []
    for entry, next_s in zip(entries, [*(entry.start_s for entry in entries[1:]), math.inf], strict=False):
        texts = [entry.text] if _ONE_WORD.fullmatch(entry.text) else parse_text(entry.text).words
        # A subtitle may stay up while the next is said.
        end_s = min(entry.end_s, next_s) if next_s > entry.start_s else entry.end_s
        first = round(entry.start_s * FPS)
        if len(texts) == 1:
            within = [Word(texts[0], entry.start_s, entry.end_s)]
        elif (heard := loudness()) is None or is_silent(heard := heard[first : round(end_s * FPS)]):
            within = words_of([Span(entry.text, entry.start_s, end_s)])
        else:
            fitted = fit_times(texts, heard)
            within = [Word(w.text, round(first / FPS + w.start_s, 6), round(first / FPS + w.end_s, 6)) for w in fitted]
        for word in within:
            start_s = max(word.start_s, words[-1].start_s if words else 0)
            words.append(word if start_s == word.start_s else Word(word.text, start_s, max(start_s, word.end_s)))
    return words


def script_for(text: str | None, words: Sequence[Word]) -> tuple[Script, list[Word]]:
    """A script of `single_words` with the tags of `text` in their places, and those words with their times.

    Services drop punctuation and spell numbers out, so the two need not agree word for word. Where they do, the word
    is taken as the text has it.
    """
    spoken, spellings = [word.text for word in words], [spelling(word.text) for word in words]
    written = Script([], []) if text is None else parse_text(text)
    places, at = [], 0
    for index, typed in enumerate(written.words):
        near = spellings[at : at + _SEARCH_WORDS]
        found = near.index(spelling(typed)) if spelling(typed) in near else None
        # A distant match is believed only if it is not just a later use of the same word.
        if found is not None and (
            found == 0 or spelling(typed) not in map(spelling, written.words[index + 1 : index + found + 2])
        ):
            at += found
            spoken[at] = typed
            places.append(at)
            at += 1
        else:
            places.append(at)
    # Text beyond the times so far has no place yet, and its tags wait.
    tags = [
        (len(words) if index == len(places) else places[index], name)
        for index, name in written.tags
        if not places or places[min(index, len(places) - 1)] < len(words)
    ]
    ends_s = accumulate((word.end_s for word in words), max)
    timed = [Word(label, word.start_s, end_s) for label, word, end_s in zip(spoken, words, ends_s, strict=True)]
    return Script(spoken, tags), timed
