"""Voices that run on your machine."""

import unicodedata
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic.audio import to_pcm16
from kinesic.errors import InputError
from kinesic.script import parse_text
from kinesic.timing import Word
from kinesic.tts.adapter import Adapter, Chunk, Message, parse
from kinesic.tts.spans import Span

if TYPE_CHECKING:
    from piper import AudioChunk, PiperVoice, SynthesisConfig

_PIPER_EARLY_S = 0.05
"""Piper's sounds start this much before their phonemes do."""


def piper(voice: "PiperVoice", text: str, config: "SynthesisConfig | None" = None) -> Iterator[Chunk]:
    """Speak a line's text without its tags, a sentence at a time, as PCM16 at `voice.config.sample_rate`.

    Load the voice with `include_alignments=True`. Otherwise all the phonemes of a sentence count as equally long.
    """
    words = parse_text(text).words
    said = " ".join(words)
    phonemes = _phonemes(voice, said)
    edges = _word_edges([_phonemes(voice, word) for word in words], phonemes)
    sounds = np.flatnonzero([phoneme[0].isalpha() for phoneme in phonemes])
    starts_s, ends_s, offset_s = np.zeros(0), np.zeros(0), 0.0
    timed: list[Word] = []
    for sentence in voice.synthesize(said, config, include_alignments=True):
        times_s = np.maximum(offset_s + _phoneme_edges_s(sentence) - _PIPER_EARLY_S, offset_s)
        offset_s += len(sentence.audio_float_array) / sentence.sample_rate
        starts_s, ends_s = np.r_[starts_s, times_s], np.r_[ends_s, times_s[1:], offset_s]
        for index in range(len(timed), np.searchsorted(edges[:-1], len(starts_s))):
            # A pause is spent on the mark and the space after a word, which therefore ends with its last sound.
            last = sounds[sounds < min(edges[index + 1], len(ends_s))].max(initial=edges[index])
            timed.append(Word(words[index], float(starts_s[edges[index]]), float(ends_s[last])))
        yield Chunk(sentence.audio_int16_bytes, list(timed))


def _phonemes(voice: "PiperVoice", text: str) -> list[str]:
    """With a space after each sentence."""
    return [phoneme for sentence in voice.phonemize(text) if sentence for phoneme in (*sentence, " ")]


def _word_edges(alone: Sequence[list[str]], together: list[str]) -> Ints:
    """(words + 1,) places in `together`. Its spaces do not tell: eSpeak joins "in the", and makes "21" two words."""
    (before, here), (after, there) = _runs([phoneme for word in alone for phoneme in word]), _runs(together)
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    pairs = [(here[a + i], there[b + i]) for a, b, size in matcher.get_matching_blocks() for i in range(size + 1)]
    places = np.interp(np.cumsum([0, *map(len, alone)]), *np.transpose([(0, 0), *pairs]))
    edges: Ints = np.rint(places).astype(np.int64)
    return edges


def _runs(phonemes: list[str]) -> tuple[list[str], list[int]]:
    """What lies between spaces, without marks or stress, and where each run starts and the last ends."""
    runs = "".join(p for p in phonemes if p == " " or unicodedata.category(p[0]) == "Ll").split(" ")[:-1]
    return runs, [0, *(place for place, phoneme in enumerate(phonemes, 1) if phoneme == " ")]


def _phoneme_edges_s(sentence: "AudioChunk") -> Floats:
    """(phonemes + 1,)"""
    if sentence.phoneme_alignments:
        # The first and last mark the sentence's start and end.
        samples = np.cumsum([alignment.num_samples for alignment in sentence.phoneme_alignments[:-1]])
    else:
        samples = np.linspace(0, len(sentence.audio_float_array), len(sentence.phonemes) + 5)[2:-2]
    edges_s: Floats = samples / sentence.sample_rate
    return edges_s


class _KokoroToken(Message):
    text: str
    whitespace: str
    start_ts: float | None = None
    end_ts: float | None = None


class KokoroResult(Message):
    graphemes: str
    audio: Any
    tokens: list[_KokoroToken] | None = None


class Kokoro(Adapter):
    """The results of one call of a `KPipeline`, as PCM16. Only English has word times; other text is spread evenly."""

    SAMPLE_RATE = 24000
    _SPACED = True
    _samples = 0

    def _take(self, message: object) -> bytes:
        got = parse(KokoroResult, message)
        if got.audio is None:
            raise InputError("the result has no audio: the pipeline was made without a model")
        samples = np.asarray(got.audio, np.float32)
        offset_s = end_s = self._samples / self.SAMPLE_RATE
        self._samples += len(samples)
        for token in got.tokens or []:
            start_s = end_s if token.start_ts is None else offset_s + token.start_ts
            end_s = start_s if token.end_ts is None else offset_s + token.end_ts
            self._spans += [Span(token.text, start_s, end_s), Span(token.whitespace, end_s, end_s)]
        if not got.tokens:
            self._spans.append(Span(got.graphemes, offset_s, self._samples / self.SAMPLE_RATE))
        self._spans.append(Span(" ", end_s, end_s))
        return to_pcm16(samples)
