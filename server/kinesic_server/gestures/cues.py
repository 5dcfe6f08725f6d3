"""Which named gestures a line plays, and when."""

from bisect import bisect, insort
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from kinesic.arrays import Ints
from kinesic.errors import InputError
from kinesic.script import Script
from kinesic.timing import Word
from kinesic_server.gestures.library import Library

_APART_S = 2.5
"""A speaker who mimes more often than this looks like a signer."""
_SAME_APART_S = 10.0
_STROKE_S = attrgetter("stroke_s")


@dataclass(frozen=True, slots=True)
class Planned:
    gesture: str
    stroke_s: float
    tagged: bool
    """Written in the text, rather than chosen by its words."""


def plan(
    script: Script, words: Sequence[Word], choose: Callable[[Ints], Sequence[tuple[int, str, float]]], library: Library
) -> tuple[list[Planned], list[str]]:
    """A line's cues in time order, and a warning for each unknown tag.

    `words` are the script's, with their times. `choose` takes the indices of words, and gives an index, a gesture and
    a confidence for each that calls for a gesture.
    """

    def time_s(index: int) -> float:
        if index < len(words):
            return words[index].start_s
        return words[-1].end_s if words else 0.0

    cues: list[Planned] = []
    warnings: dict[str, str] = {}
    for index, name in script.tags:
        if name not in warnings:
            try:
                cues.append(Planned(library.check(name), time_s(index), tagged=True))
            except InputError as error:
                warnings[name] = str(error)

    # Choosing is the slowest part of starting a line, so words that a tag has crowded out are not considered.
    starts_s = np.array([word.start_s for word in words])
    tags_s = np.sort([-np.inf, *(cue.stroke_s for cue in cues), np.inf])
    after = np.searchsorted(tags_s, starts_s)
    free = np.minimum(tags_s[after] - starts_s, starts_s - tags_s[after - 1]) >= _APART_S
    cues.sort(key=_STROKE_S)
    for index, name, _ in sorted(choose(np.flatnonzero(free)), key=lambda choice: -choice[2]):
        stroke_s = time_s(index)
        first, end = (bisect(cues, stroke_s + side * 2 * _SAME_APART_S, key=_STROKE_S) for side in (-1, 1))
        if name in library.names and all(
            abs(stroke_s - cue.stroke_s) >= (_SAME_APART_S if cue.gesture == name else _APART_S)
            for cue in cues[first:end]
        ):
            insort(cues, Planned(name, stroke_s, tagged=False), key=_STROKE_S)
    return cues, list(warnings.values())
