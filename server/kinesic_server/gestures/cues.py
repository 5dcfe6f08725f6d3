"""Which named gestures a line plays, and when."""

from bisect import bisect, bisect_left, insort
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from kinesic.arrays import Ints
from kinesic.errors import InputError
from kinesic.script import Script
from kinesic.timing import Word
from kinesic_server.gestures.library import Library

PASSAGE_WORDS = 48
_APART_S = 2.5
"""A speaker who mimes more often than this looks like a signer."""
_SAME_APART_S = 10.0
_STROKE_S = attrgetter("stroke_s")

Chooser = Callable[[Ints], Sequence[tuple[int, str, float]]]


@dataclass(frozen=True, slots=True)
class Planned:
    gesture: str
    stroke_s: float
    tagged: bool
    """Written in the text, rather than chosen by its words."""


class Plan:
    """A line's cues, taken in time order.

    Choosing is the slowest part of reading a text, so the words choose a passage at a time, as the line gets near.
    `words` are the script's, with their times. `choose` takes the indices of words, and gives an index, a gesture and
    a confidence for each that calls for a gesture.
    """

    def __init__(self, script: Script, words: Sequence[Word], choose: Chooser, library: Library) -> None:
        self._words, self._choose, self._library = words, choose, library
        self.taken: list[Planned] = []
        self._coming: list[Planned] = []
        self._unread = 0
        warnings: dict[str, str] = {}
        for index, name in script.tags:
            if name not in warnings:
                try:
                    self._coming.append(Planned(library.check(name), self._time_s(index), tagged=True))
                except InputError as error:
                    warnings[name] = str(error)
        self._coming.sort(key=_STROKE_S)
        self.warnings = list(warnings.values())
        """One for each unknown tag."""

    @property
    def last_tag_s(self) -> float | None:
        """Of the tags that are yet to be taken."""
        return next((cue.stroke_s for cue in reversed(self._coming) if cue.tagged), None)

    def follow(self, earlier: "Plan", now_s: float) -> None:
        """Take over from the plan of the same line's earlier text, and repeat nothing that was taken from it."""
        for cue in earlier.taken:
            if cue.tagged and (again := [tag for tag in self._coming if tag.gesture == cue.gesture]):
                self._coming.remove(min(again, key=lambda tag: abs(tag.stroke_s - cue.stroke_s)))
        self.taken = list(earlier.taken)
        self._unread = bisect(self._words, now_s - _APART_S, key=attrgetter("start_s"))
        self._read_passage()

    def end_by(self, end_s: float) -> None:
        """Bring forward the tags that an estimate has put past the line's end, where they would never play."""
        late = bisect(self._coming, end_s, key=_STROKE_S)
        self._coming[late:] = [replace(cue, stroke_s=end_s) for cue in self._coming[late:] if cue.tagged]

    def next_before(self, time_s: float) -> Planned | None:
        while self._unread < len(self._words) and self._words[self._unread].start_s < time_s:
            self._read_passage()
        return self._coming[0] if self._coming and self._coming[0].stroke_s < time_s else None

    def take(self) -> Planned:
        """The cue that `next_before` has just given."""
        insort(self.taken, cue := self._coming.pop(0), key=_STROKE_S)
        return cue

    def _time_s(self, index: int) -> float:
        if index < len(self._words):
            return self._words[index].start_s
        return self._words[-1].end_s if self._words else 0.0

    def _near(self, time_s: float, within_s: float) -> Iterator[Planned]:
        for cues in (self.taken, self._coming):
            first = bisect(cues, time_s - within_s, key=_STROKE_S)
            yield from cues[first : bisect_left(cues, time_s + within_s, key=_STROKE_S)]

    def _read_passage(self) -> None:
        passage = range(self._unread, min(self._unread + PASSAGE_WORDS, len(self._words)))
        self._unread = passage.stop
        free = [index for index in passage if not any(self._near(self._time_s(index), _APART_S))]
        for index, name, _ in sorted(self._choose(np.array(free, int)), key=lambda choice: -choice[2]):
            stroke_s = self._time_s(index)
            repeated = any(cue.gesture == name for cue in self._near(stroke_s, _SAME_APART_S))
            if name in self._library.names and not (repeated or any(self._near(stroke_s, _APART_S))):
                insort(self._coming, Planned(name, stroke_s, tagged=False), key=_STROKE_S)
