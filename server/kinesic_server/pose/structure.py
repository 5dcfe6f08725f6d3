"""Speech as sentences, which are cut into units, which are made of speech frames."""

from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import numpy as np
from auditok import StreamTokenizer

from kinesic.arrays import Bools, Floats, Ints
from kinesic.humanoid import FPS
from kinesic_server.pose.spectrogram import POSTURES_PER_S
from kinesic_server.speech.prosody import LOUDNESS, SPEAKING, VOICING

POSTURE_FRAMES = FPS // POSTURES_PER_S
"""Frames of motion to a speech frame, which is also to a posture."""
LONGEST_SENTENCE, LONGEST_UNIT, PAUSE, LONG_PAUSE = 8 * POSTURES_PER_S, 8, 2, 5
"""In speech frames. A long pause is a sentence of its own, so that silence is not held back for long."""
_TOKEN_LOUDNESS = 0.25


@dataclass(frozen=True)
class Sentence:
    """A stretch of speech frames. Silence makes sentences and units too, so that every frame is in one."""

    start: int
    voiced: Bools
    """(speech frames,)"""
    units: Ints
    """(speech frames,): which of the sentence's units each is in."""

    @property
    def end(self) -> int:
        return self.start + len(self.units)


def next_sentence(prosody: Floats, start: int, complete: bool, pause: int = PAUSE) -> Sentence | None:
    """The sentence that begins at a speech frame of (frames, 3) prosody, and ends at a pause or after 8 s.

    Unless the prosody is `complete`, it is None until its end has been heard.
    """
    heard = prosody[start * POSTURE_FRAMES : (start + LONGEST_SENTENCE) * POSTURE_FRAMES]
    spare = len(heard) % POSTURE_FRAMES
    heard = np.pad(heard, ((0, -spare % POSTURE_FRAMES), (0, 0))) if complete else heard[: len(heard) - spare]
    voiced = (heard[:, LOUDNESS] * heard[:, VOICING]).reshape(-1, POSTURE_FRAMES).max(axis=1) > SPEAKING
    silent, spoken = 0, False
    for length, has_voice in enumerate(voiced.tolist(), 1):
        silent, spoken = 0 if has_voice else silent + 1, spoken or has_voice
        ends = silent == (pause if spoken else LONG_PAUSE)
        if ends or length == LONGEST_SENTENCE or (complete and length == len(voiced)):
            return Sentence(start, voiced[:length], _units(heard[: length * POSTURE_FRAMES, LOUDNESS]))
    return None


def _units(loudness: Floats) -> Ints:
    """Each of auditok's tokens is a unit, and so is each gap between them."""
    tokenizer = StreamTokenizer(
        lambda level: level > _TOKEN_LOUDNESS,
        min_length=3,
        max_length=LONGEST_UNIT * POSTURE_FRAMES,
        max_continuous_silence=1,
        max_trailing_silence=0,
    )
    source = SimpleNamespace(read=partial(next, iter(loudness.tolist()), None))
    tokens = tokenizer.tokenize(source) or []  # type: ignore[arg-type]
    cuts = {round(frame / POSTURE_FRAMES) for _, first, last in tokens for frame in (first, last + 1)}
    units, begun = np.zeros(len(loudness) // POSTURE_FRAMES, np.int64), 0
    for frame in range(1, len(units)):
        if frame in cuts or frame - begun == LONGEST_UNIT:
            units[frame:] += 1
            begun = frame
    return units
