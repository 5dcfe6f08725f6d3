"""One line to bake, and its way through the engine."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from kinesic.arrays import Floats
from kinesic.audio import read_audio
from kinesic.clip import Clip
from kinesic.direction import Direction
from kinesic.errors import InputError, LimitError
from kinesic.humanoid import FPS
from kinesic.rig.takes import MAX_TAKE_S
from kinesic.timing import Word, frame_count
from kinesic_server.baking.transcripts import outlast, read_words
from kinesic_server.engine import Engine, Performer, Speech


@dataclass(frozen=True)
class Line:
    text: str | None = None
    audio: Path | None = None
    words: Path | None = None
    seed: int = 0
    direction: Direction = field(default_factory=Direction)
    lookahead_s: float = 0.6
    lead_in_s: float = 0.0
    tail_s: float = 0.0


def directed(base: Direction, changes: dict[str, Any]) -> Direction:
    try:
        return Direction.model_validate(base.model_dump() | changes)
    except ValidationError as error:
        problems = (f"{problem['loc'][0]} {problem['input']!r}: {problem['msg']}" for problem in error.errors())
        raise InputError("; ".join(problems)) from error


@dataclass(frozen=True)
class Job:
    """A line whose files have been read, ready for the model."""

    performer: Performer
    speech: Speech
    frames: int
    audio: tuple[Floats, int] | None
    """With the silence of the lead-in and the tail."""
    warnings: list[str]


def prepare(engine: Engine, line: Line) -> Job:
    """The lead-in and the tail are silence within the same line, so that the model sees the speech coming."""
    if line.text is None and not line.audio and not line.words:
        raise InputError("nothing to bake: there is no text, audio or words")
    lead_in, tail = round(line.lead_in_s * FPS), round(line.tail_s * FPS)
    words = read_words(line.words) if line.words else None
    audio = None
    if line.audio:
        samples, rate = read_audio(line.audio)
        if words and outlast(words, len(samples) / rate):
            ends = f"at {words[-1].end_s:g} s, but {line.audio} at {len(samples) / rate:.2f} s"
            raise InputError(f"the words of {line.words} end {ends}")
        frames = lead_in + frame_count(len(samples), rate) + tail
        # Rounded up, so that no frame is lost where a frame is not a whole number of samples.
        audio = np.pad(samples, [-(-silence * rate // FPS) for silence in (lead_in, tail)]), rate
        speech = engine.speech(rate, lookahead_s=line.lookahead_s)
        speech.push(audio[0])
        speech.close()
    else:
        speech = engine.speech(lookahead_s=line.lookahead_s)
        speech.set_text(line.text, words)
        assert speech.frames is not None
        frames, words = lead_in + speech.frames + tail, speech.words
    if frames > MAX_TAKE_S * FPS:
        raise LimitError(f"the clip would be longer than the limit of {MAX_TAKE_S // 3600} hours")
    warnings = []
    if line.text is not None or words:
        warnings = speech.set_text(line.text, delayed(words, lead_in / FPS) if words else None)
    speech.frames = frames
    return Job(engine.performer(line.seed, line.direction), speech, frames, audio, warnings)


def delayed(words: Sequence[Word], delay_s: float) -> list[Word]:
    return [replace(word, start_s=word.start_s + delay_s, end_s=word.end_s + delay_s) for word in words]


def perform(engine: Engine, jobs: Sequence[Job]) -> list[Clip]:
    """Run jobs through the model together, and release their performers."""
    try:
        poses = engine.bake([(job.performer, job.speech) for job in jobs])
    finally:
        for job in jobs:
            job.performer.release()
    return [
        Clip(rotations, tuple(job.speech.words), tuple(job.speech.cues))
        for job, rotations in zip(jobs, poses, strict=True)
    ]
