"""One line: its input as it arrives, and the items that it becomes."""

import io
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress

from kinesic import protocol
from kinesic.arrays import Floats
from kinesic.audio import MIN_SAMPLE_RATE, PcmDecoder, read_audio, to_pcm16
from kinesic.errors import InputError, LimitError
from kinesic.humanoid import FPS
from kinesic.timing import Word
from kinesic_server.daemon.peer import Peer
from kinesic_server.engine import Engine, Speech

_SAMPLE_BYTES = 6
"""In memory: float32 for the model, and PCM16 to relay."""
_LINE_BYTES, TEXT_CHARACTER_BYTES = 32 << 10, 100
"""Roughly what a line takes without its audio. It is on the high side, as lines also take time to look through."""
_BLOCK_SAMPLES = 1 << 20
_LONGEST_REFIT_FRAMES = 60 * FPS
"""Fitting a live line's words takes the loop's time."""


def _file_rate(data: bytes) -> int:
    """Known before decoding, since a few kilobytes of FLAC can hold gigabytes of silence."""
    import soundfile

    with suppress(soundfile.LibsndfileError), soundfile.SoundFile(io.BytesIO(data)) as sound:
        if sound.channels > protocol.MAX_CHANNELS:
            raise LimitError(f"the audio has more than the limit of {protocol.MAX_CHANNELS} channels")
        return int(sound.samplerate)
    return MIN_SAMPLE_RATE  # `read_audio` will say what is wrong.


class Line:
    def __init__(
        self,
        character: str,
        name: str,
        kind: protocol.Kind,
        creator: Peer | None = None,
        request: protocol.NewLine | None = None,
    ) -> None:
        self.character, self.name, self.kind, self.creator, self.request = character, name, kind, creator, request
        self.text = request.text if request else None
        self.text_size = request.text_size if request else 0
        self.speech: Speech | None = None
        """None until the line's input can be used."""
        self.preparing: Future[list[str]] | None = None
        self.open = False
        """Whether its creator may send more audio."""
        self.cut_at: int | None = None
        """The frame at which an endless silent line ends after all."""
        self.relay_rate: int | None = None
        self.sent = 0
        self.started = False
        self.complete = False
        """Whether the last frame has been sent."""
        self.follows: str | None = None
        self.underrun_at: int | None = None
        self.early_report: protocol.Position | None = None
        """Where its creator's clock was before the line started."""
        self._given_words: list[Word] | None = None
        self._estimated = False
        self._sample_rate, self._most_waiting_s = 1, 0.0
        self._samples = 0
        self._upload = bytearray()
        self._decoder = PcmDecoder()
        self._unsent_frames = bytearray()
        self._unsent_audio = bytearray()
        self._audio_sent = 0
        self._words_changed = True
        self._cues_sent = 0

    def item(self, item_type: str, **fields: object) -> protocol.Item:
        return {"type": item_type, "character": self.character, "line": self.name, **fields}

    def is_for(self, subscription: protocol.Character) -> bool:
        return subscription.idle or self.kind != "idle"

    @property
    def realtime(self) -> bool:
        return self.request is None or self.request.realtime

    @property
    def ready(self) -> bool:
        """Whether it can begin."""
        return not self.preparing and self.speech is not None and (self.speech.ready_steps > 0 or self.speech.finished)

    @property
    def frames(self) -> int | None:
        return self.speech.frames if self.speech and self.cut_at is None else self.cut_at

    @property
    def duration_s(self) -> float:
        """Of a complete line."""
        return self._samples / self._sample_rate if self._samples else self.sent / FPS

    @property
    def held_bytes(self) -> int:
        """Roughly the memory that it takes or will take."""
        if isinstance(self.request, protocol.Say) and (self.open or self.preparing):
            audio_bytes = self.request.audio_bytes
        else:
            audio_bytes = _SAMPLE_BYTES * max(0, self._samples - self.sent * self._sample_rate // FPS)
        return _LINE_BYTES + TEXT_CHARACTER_BYTES * self.text_size + audio_bytes

    def release(self) -> None:
        """Let go of an ended line's audio, since its character remembers the line for the next join."""
        if not self.preparing or self.preparing.cancel():
            self.speech, self._unsent_audio, self._upload = None, bytearray(), bytearray()

    # Input

    def open_live(self, engine: Engine, request: protocol.Speak) -> list[str]:
        """Returns warnings, as the other ways to give a line its text do."""
        self.speech = engine.speech(request.sample_rate, lookahead_s=request.lookahead_s, listening=request.listening)
        self._set_rate(request.sample_rate)
        self._decoder = PcmDecoder(request.encoding, request.channels)
        self.open = True
        return self.set_text(request) if request.has_text else []

    def push(self, data: bytes) -> None:
        if not self.open:
            raise InputError("audio came after the line was closed")
        if isinstance(self.request, protocol.Say):
            self._upload += data
            if len(self._upload) > self.request.audio_bytes:
                raise InputError(f"more audio came than the {self.request.audio_bytes} bytes announced")
            self.open = len(self._upload) < self.request.audio_bytes
        else:
            # Mono PCM16 is what we relay, and so needs no encoding.
            as_relayed = self._decoder.encoding == "pcm16" and self._decoder.channels == 1
            self._take(self._decoder.decode(data), data if as_relayed else None)

    def close(self) -> None:
        if self.open and self.speech is None:
            raise InputError(f"the line was closed after only {len(self._upload)} bytes of its audio")
        if self.open and self.speech:
            self.speech.close()
            if self._estimated:
                self.speech.plan.end_by((self.frames or 0) / FPS)
        self.open = False

    @property
    def needs_fit(self) -> bool:
        """Whether its words have only estimated times, although all its audio is here."""
        return self._estimated and 0 < (self.frames or 0) <= _LONGEST_REFIT_FRAMES

    def fit_words(self) -> None:
        if self.needs_fit:
            self.set_text(protocol.Text(character=self.character, line=self.name))

    def prepare(self, engine: Engine, request: protocol.Say) -> list[str]:
        """Decode a `say` and time its words. This runs off the loop, which leaves a `preparing` line alone."""
        data, self._upload = bytes(self._upload), bytearray()
        if not data:
            self.speech = engine.speech()
            return self.set_text(request)
        if request.encoding == "file":
            samples, sample_rate = read_audio(data, max_s=self._longest_s(_file_rate(data)))
            blocks = (samples[at : at + _BLOCK_SAMPLES] for at in range(0, len(samples), _BLOCK_SAMPLES))
        else:
            decoder, sample_rate = PcmDecoder(request.encoding, request.channels), request.sample_rate or 1
            blocks = (decoder.decode(data[at : at + _BLOCK_SAMPLES]) for at in range(0, len(data), _BLOCK_SAMPLES))
        self.speech = engine.speech(sample_rate)
        self._set_rate(sample_rate)
        for block in blocks:
            self._take(block)
        if not self._samples:
            raise InputError("the audio holds no samples")
        self.speech.close()
        return self.set_text(request) if request.has_text else []

    def set_text(self, request: protocol.Text) -> list[str]:
        assert self.speech
        text, words = request.text or self.text, self._given_words if request.words is None else request.timed_words()
        warnings = self.speech.set_text(text, words)
        self.text, self._given_words, self._words_changed = text, words, True
        # With a fixed look-ahead the motion may not depend on when the audio came, so the estimate stands.
        free = isinstance(self.request, protocol.Speak) and self.request.lookahead_s is None
        self._estimated = free and self.open and not words
        self.text_size = max(self.text_size, request.text_size)
        return warnings

    def _longest_s(self, sample_rate: int) -> float:
        assert self.creator
        return self.creator.limits.line_s * min(1, 48_000 / sample_rate)

    def _set_rate(self, sample_rate: int) -> None:
        self._sample_rate, self._most_waiting_s = sample_rate, self._longest_s(sample_rate)
        self.relay_rate = sample_rate if self.realtime and self.kind == "speech" else None

    def _take(self, samples: Floats, pcm16: bytes | None = None) -> None:
        assert self.speech
        if (self._samples + len(samples)) / self._sample_rate - self.sent / FPS > self._most_waiting_s:
            raise LimitError(f"the line has more audio waiting than the limit of {self._most_waiting_s / 60:g} minutes")
        self.speech.push(samples)
        self._samples += len(samples)
        if self.relay_rate:
            self._unsent_audio += to_pcm16(samples) if pcm16 is None else pcm16

    # Output

    def add_frames(self, encoded: bytes) -> None:
        self._unsent_frames += encoded

    def skip_to(self, frame: int) -> None:
        """Keep time for a line that nobody watches."""
        assert self.speech
        self.sent, self.complete = frame, frame == self.frames
        self._unsent_frames.clear()
        self._pop_audio()

    def opening(self) -> list[protocol.Item]:
        """What someone who joins now must be told."""
        assert self.speech
        fields = {"kind": self.kind, "text": self.text, "sample_rate": self.relay_rate, "frames": self.frames}
        return [self.item("started", **fields, follows=self.follows), *self._timeline(self.speech.words, 0)]

    def news(self) -> list[protocol.Item]:
        """The events since the last call."""
        assert self.speech
        if self.started and not self._words_changed and self._cues_sent == len(self.speech.cues):
            return []
        words = self.speech.words if self._words_changed else []
        items = self._timeline(words, self._cues_sent) if self.started else self.opening()
        self.started, self._words_changed, self._cues_sent = True, False, len(self.speech.cues)
        return items

    def frames_until(self, end: int) -> Iterator[protocol.Item]:
        """Send the frames before `end`, which must have been made, with their audio."""
        frame_bytes = protocol.PRECISE_FRAME_BYTES if self.request and self.request.precise else protocol.FRAME_BYTES
        # The last frame's audio can be half a frame longer than the others'.
        most = protocol.MAX_PIECE_BYTES * FPS // (2 * self.relay_rate) - 1 if self.relay_rate else end
        last = end == self.frames
        while self.sent < end or (last and not self.complete):
            index, count = self.sent, min(most, end - self.sent)
            item = self.item("frames", index=index, rotations=self._unsent_frames[: count * frame_bytes])
            del self._unsent_frames[: count * frame_bytes]
            self.sent += count
            if last and self.sent == end:
                self.complete = item["last"] = True
            if self.relay_rate:
                item["sample"] = self._audio_sent
                item["audio"] = self._pop_audio()
            yield item

    def _pop_audio(self) -> bytearray:
        end = self._samples if self.complete else min(self._samples, self.sent * self._sample_rate // FPS)
        audio = self._unsent_audio[: 2 * (end - self._audio_sent)]
        del self._unsent_audio[: len(audio)]
        self._audio_sent += len(audio) // 2
        return audio

    def _timeline(self, words: list[Word], first_cue: int) -> list[protocol.Item]:
        assert self.speech
        rows = [(word.text, float(word.start_s), float(word.end_s)) for word in words]
        cues = [self.item("cue", gesture=c.gesture, stroke_s=float(c.stroke_s)) for c in self.speech.cues[first_cue:]]
        return [self.item("words", words=rows, text=self.text), *cues] if rows else cues
