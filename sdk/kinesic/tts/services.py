"""Adapters for the cloud services."""

from collections.abc import Iterable
from datetime import timedelta
from enum import Enum
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, Base64Bytes, Field, NonNegativeFloat, model_validator

from kinesic.audio import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, Encoding
from kinesic.errors import InputError
from kinesic.protocol import check_name
from kinesic.script import without_tags
from kinesic.timing import Word
from kinesic.tts.adapter import Adapter, Chunk, Message, parse
from kinesic.tts.spans import Span, words_of

_SAMPLE_BYTES = {"pcm16": 2, "float32": 4, "mulaw": 1, "alaw": 1}


def _any_of(*names: str) -> Any:
    return Field(validation_alias=AliasChoices(*names))


def _bytes_a_second(sample_rate: int, encoding: Encoding) -> int:
    check_name("encoding", encoding, list(_SAMPLE_BYTES))
    if not (isinstance(sample_rate, int) and MIN_SAMPLE_RATE <= sample_rate <= MAX_SAMPLE_RATE):
        raise InputError(f"the sample rate must be from {MIN_SAMPLE_RATE} to {MAX_SAMPLE_RATE}, not {sample_rate!r}")
    return sample_rate * _SAMPLE_BYTES[encoding]


class _Columns(Message):
    @model_validator(mode="after")
    def _same_lengths(self) -> Self:
        if len({len(column) for _, column in self}) > 1:
            raise InputError("its lists differ in length")
        return self


class SocketAlignment(_Columns):
    chars: list[str]
    starts_ms: Annotated[list[float], _any_of("charStartTimesMs", "char_start_times_ms")]
    durations_ms: Annotated[list[float], _any_of("charDurationsMs", "charsDurationsMs", "char_durations_ms")]


class HttpAlignment(_Columns):
    characters: list[str]
    starts_s: Annotated[list[float], _any_of("character_start_times_seconds", "characterStartTimesSeconds")]
    ends_s: Annotated[list[float], _any_of("character_end_times_seconds", "characterEndTimesSeconds")]


class ElevenLabsMessage(Message):
    audio: Annotated[Base64Bytes | None, _any_of("audio", "audio_base64", "audio_base_64")] = None
    alignment: Any = None
    normalized: Annotated[Any, _any_of("normalizedAlignment", "normalized_alignment")] = None
    final: Annotated[bool | None, _any_of("isFinal", "is_final")] = None


class ElevenLabs(Adapter):
    """The WebSockets, with a `pcm_`, `ulaw_` or `alaw_` output format, and the HTTP `with-timestamps` endpoints.

    A socket's times start again with each message, so they need the sample rate. HTTP's do not.
    """

    _SPACED = True

    def __init__(self, sample_rate: int | None = None, encoding: Encoding = "pcm16") -> None:
        super().__init__()
        self._bytes_a_second = None if sample_rate is None else _bytes_a_second(sample_rate, encoding)
        self._bytes = 0

    def feed(self, message: object) -> Chunk:
        """A word that the next message may continue is held back. After an HTTP stream, `words` has it."""
        got = parse(ElevenLabsMessage, message)
        audio, words = super().feed(got)
        if got.final:
            return Chunk(audio, self.words)
        return Chunk(audio, words[:-1] if words and self._spans[-1].text.isalnum() else words)

    def _take(self, message: object) -> bytes:
        got = parse(ElevenLabsMessage, message)
        # The text as it was sent matches the script, whereas the normalised one spells numbers out.
        alignment = got.alignment or got.normalized
        if "chars" in alignment if isinstance(alignment, dict) else hasattr(alignment, "chars"):
            if self._bytes_a_second is None:
                raise InputError("times from ElevenLabs' WebSocket need the sample rate: ElevenLabs(sample_rate)")
            socket, offset_s = parse(SocketAlignment, alignment), self._bytes / self._bytes_a_second
            for letter, start_ms, length_ms in zip(socket.chars, socket.starts_ms, socket.durations_ms, strict=True):
                self._spans.append(Span(letter, offset_s + start_ms / 1000, offset_s + (start_ms + length_ms) / 1000))
        elif alignment:
            http = parse(HttpAlignment, alignment)
            self._spans += map(Span, http.characters, http.starts_s, http.ends_s)
        self._bytes += len(got.audio or b"")
        return got.audio or b""


class _WordTimestamps(_Columns):
    words: list[str]
    start: list[float]
    end: list[float]


class CartesiaMessage(Message):
    data: Base64Bytes | None = None
    audio: bytes | None = None
    """Where its Python SDK puts the data, decoded."""
    word_timestamps: _WordTimestamps | None = None


class Cartesia(Adapter):
    """The messages of one context, over the WebSocket or server-sent events, with `add_timestamps` on."""

    def _take(self, message: object) -> bytes:
        got = parse(CartesiaMessage, message)
        if times := got.word_timestamps:
            self._spans += map(Span, times.words, times.start, times.end)
        return got.data or got.audio or b""


class AzureBoundary(Message):
    text: str
    audio_offset: NonNegativeFloat
    """In ticks of 100 ns."""
    duration: timedelta
    boundary_type: Enum


class AzureBatchWord(Message):
    Text: str
    AudioOffset: NonNegativeFloat
    """In milliseconds, as is the duration."""
    Duration: NonNegativeFloat


class Azure(Adapter):
    """The `synthesis_word_boundary` events of one request, or the entries of a batch job's `.word.json`."""

    def _take(self, message: object) -> bytes:
        if isinstance(message, dict | str | bytes):
            word = parse(AzureBatchWord, message)
            self._spans.append(Span(word.Text, word.AudioOffset / 1000, (word.AudioOffset + word.Duration) / 1000))
        elif (boundary := parse(AzureBoundary, message)).boundary_type.name != "Sentence":
            start_s = boundary.audio_offset / 1e7
            self._spans.append(Span(boundary.text, start_s, start_s + boundary.duration.total_seconds()))
        return b""


class PollyMark(Message):
    time: NonNegativeFloat
    type: Literal["sentence", "ssml", "viseme", "word"]
    value: str


def polly(marks: str | bytes | Iterable[object]) -> list[Word]:
    """Words from speech marks, one JSON object a line. They have no ends, unless `viseme` marks tell of silences."""
    if not isinstance(marks, Iterable):
        raise InputError(f"speech marks must be text, bytes or a list, not {type(marks).__name__}")
    rows = [row for row in marks.splitlines() if row.strip()] if isinstance(marks, str | bytes) else marks
    spans: list[Span] = []
    for mark in (parse(PollyMark, row) for row in rows):
        time_s = mark.time / 1000
        if mark.type == "word" and not mark.value.startswith("<"):
            spans.append(Span(mark.value, time_s))
        elif (mark.type, mark.value) == ("viseme", "sil") and spans and time_s > spans[-1].start_s:
            spans[-1] = spans[-1]._replace(end_s=spans[-1].end_s or time_s)
    return words_of(spans)


class RealtimeEvent(Message):
    type: str
    item_id: str | None = None
    delta: Any = None


class RealtimeAudio(Message):
    delta: Base64Bytes


class OpenAIRealtime:
    """The events of one spoken item. The service gives no word times, so the daemon works them out from `text`."""

    def __init__(self, sample_rate: int = 24000, encoding: Encoding = "pcm16") -> None:
        self._bytes_a_second = _bytes_a_second(sample_rate, encoding)
        self._bytes = 0
        self._transcript = ""
        self._item_id: str | None = None

    @property
    def text(self) -> str | None:
        """The transcript so far, or None while it has no word."""
        text = " ".join(without_tags(self._transcript).split())
        return text if any(map(str.isalnum, text)) else None

    def feed(self, event: object) -> bytes:
        """The event's audio, if it has any."""
        got = parse(RealtimeEvent, event)
        match got.type.replace(".output_", "."):  # The preview's names, which Azure still has, lack that part.
            case "response.audio_transcript.delta":
                self._transcript += str(got.delta)
            case "response.audio.delta":
                audio = parse(RealtimeAudio, got).delta
                self._item_id, self._bytes = got.item_id, self._bytes + len(audio)
                return audio
        return b""

    def truncate(self, played_s: float) -> dict[str, Any]:
        """The event that tells the model how much of an interrupted item was heard."""
        if self._item_id is None:
            raise InputError("there is nothing to truncate: no audio has come")
        # The service refuses a time past the audio that it sent.
        end_ms = max(0, min(int(played_s * 1000), self._bytes * 1000 // self._bytes_a_second))
        return {
            "type": "conversation.item.truncate",
            "item_id": self._item_id,
            "content_index": 0,
            "audio_end_ms": end_ms,
        }
