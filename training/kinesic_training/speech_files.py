"""Reading recorded speech and its words, for pairing and preparing alike."""

from collections.abc import Callable
from pathlib import Path

from kinesic.arrays import Floats
from kinesic.audio import MIN_SAMPLE_RATE, read_audio
from kinesic.errors import InputError
from kinesic.formats import read_text
from kinesic.script import parse_text
from kinesic.timing import Word
from kinesic_server.baking.transcripts import TIMED_SUFFIXES, outlast, read_words
from kinesic_server.speech.given_words import single_words
from kinesic_server.speech.word_times import fit_times


def read_speech(path: Path) -> tuple[Floats, int]:
    """The (n,) samples and their rate, which is enough for prosody."""
    samples, rate = read_audio(path)
    if rate < MIN_SAMPLE_RATE:
        raise InputError(f"{path} has a sample rate of {rate} Hz, below {MIN_SAMPLE_RATE}")
    return samples, rate


def is_timed(transcript: Path) -> bool:
    return transcript.suffix.lower() in TIMED_SUFFIXES


def read_transcript(path: Path, length_s: float, loudness: Callable[[], Floats]) -> list[Word]:
    """A recording's timed words. Those that come without times are fitted to its (frames,) `loudness`."""
    if not is_timed(path):
        return fit_times(parse_text(read_text(path)).words, loudness())
    entries = read_words(path)
    if outlast(entries, length_s):
        raise InputError(f"the words of {path} go on to {entries[-1].end_s:g} s, past the end of the take")
    return single_words(entries, loudness)
