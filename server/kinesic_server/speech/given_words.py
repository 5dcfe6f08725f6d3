"""Word times that came with a line, from a TTS service or an aligner."""

import math
from collections.abc import Sequence
from itertools import accumulate

from kinesic.errors import InputError
from kinesic.protocol import LATEST_WORD_S
from kinesic.script import Script, parse_text
from kinesic.timing import Word
from kinesic_server.speech.text import spelling

_SEARCH_WORDS = 8


def script_for(text: str | None, words: Sequence[Word]) -> tuple[Script, list[Word]]:
    """The timed words in order, and a script of those words with the tags of `text` in their places.

    Services drop punctuation and spell numbers out, so the two need not agree word for word. Where they do, the word
    is taken as the text has it.
    """
    for word in words:
        if not (math.isfinite(word.start_s) and 0 <= word.start_s <= word.end_s <= LATEST_WORD_S):
            raise InputError(
                f"the word {word.text[:40]!r} runs from {word.start_s} to {word.end_s} s; "
                f"a word must start before it ends, within {LATEST_WORD_S} s"
            )
    words = sorted(words, key=lambda word: word.start_s)
    spoken, spellings = [word.text for word in words], [spelling(word.text) for word in words]
    written = Script([], []) if text is None else parse_text(text)
    places, at = [], 0
    for index, typed in enumerate(written.words):
        near = spellings[at : at + _SEARCH_WORDS]
        found = near.index(spelling(typed)) if spelling(typed) in near else None
        # A distant match is believed only if it is not just a later use of the same word.
        if found is not None and (
            found == 0 or spelling(typed) not in map(spelling, written.words[index + 1 :][: found + 1])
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
