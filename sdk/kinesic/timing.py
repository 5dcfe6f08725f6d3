"""Things that happen at a time within a line. Times are seconds from the line's first sample."""

from dataclasses import dataclass

from kinesic.humanoid import FPS


@dataclass(frozen=True, slots=True)
class Word:
    """A spoken word, with any punctuation that follows it."""

    text: str
    start_s: float
    end_s: float


@dataclass(frozen=True, slots=True)
class Cue:
    """A named gesture, and when its stroke lands."""

    gesture: str
    stroke_s: float


def frame_count(samples: int, sample_rate: int) -> int:
    """How many frames cover this much audio: its length in frames, to the nearest, and at least one."""
    return max(1, (2 * samples * FPS + sample_rate) // (2 * sample_rate)) if samples else 0
