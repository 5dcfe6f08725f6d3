"""Which named gestures a line plays, and when."""

from collections.abc import Sequence
from dataclasses import dataclass

from kinesic.errors import InputError
from kinesic.timing import Word
from kinesic_server.gestures.library import Library
from kinesic_server.speech.text import Script

_APART_S = 2.5
"""A speaker who mimes more often than this looks like a signer."""
_SAME_APART_S = 10.0


@dataclass(frozen=True, slots=True)
class Planned:
    gesture: str
    stroke_s: float
    tagged: bool
    """Written in the text, rather than chosen by its words."""


def plan(
    script: Script, words: Sequence[Word], chosen: Sequence[tuple[int, str, float]], library: Library
) -> tuple[list[Planned], list[str]]:
    """A line's cues in time order, and a warning for each unknown tag.

    `words` are the script's, with their times. `chosen` holds a word's index, a gesture and a confidence.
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

    for index, name, _ in sorted(chosen, key=lambda choice: -choice[2]):
        stroke_s = time_s(index)
        if name in library.names and all(
            abs(stroke_s - cue.stroke_s) >= (_SAME_APART_S if cue.gesture == name else _APART_S) for cue in cues
        ):
            cues.append(Planned(name, stroke_s, tagged=False))
    return sorted(cues, key=lambda cue: cue.stroke_s), list(warnings.values())
