"""A line as a client sees it."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np

from kinesic import protocol
from kinesic.arrays import Floats, Ints
from kinesic.audio import PcmDecoder, to_mono, to_pcm16
from kinesic.client.waiting import Waitable
from kinesic.errors import InputError
from kinesic.humanoid import FPS
from kinesic.script import parse_text
from kinesic.timing import Cue, Word

if TYPE_CHECKING:
    from kinesic.client.session import Session
    from kinesic.clip import Clip

Words: TypeAlias = Iterable[Word | tuple[str, float, float]]
Pcm: TypeAlias = bytes | bytearray | memoryview | Floats | Ints
_Request = TypeVar("_Request", bound=protocol.Request)

_MAX_UNREAD_ITEMS = 6000  # Ten minutes of a live line.
_JOINED_LATE_S = 0.25
_LOUDEST_FLOAT = 16
"""Filters overshoot a little, but nothing this loud is a voice."""


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    index: int
    rotations: Floats
    """(55, 4) float32 local quaternions, in the order of `kinesic.humanoid.BONES`."""
    audio: bytes = b""
    """The mono PCM16 that plays during this frame, if the character was opened with `audio=True`."""
    after_gap: bool = False
    """Whether frames just before this one were lost: the connection fell behind, or the reader by ten minutes."""

    @property
    def time_s(self) -> float:
        return self.index / FPS


def word_rows(words: Words | None) -> list[object] | None:
    if words is None:
        return None
    if not isinstance(words, Iterable) or isinstance(words, str | bytes | dict | np.ndarray):
        raise InputError("words must be a list of (text, start_s, end_s)")
    return [(w.text, w.start_s, w.end_s) if isinstance(w, Word) else w for w in words]


def array_samples(samples: Floats | Ints) -> Floats:
    """Mono float32 from (n,) or (n, channels) floats or int16."""
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and not 1 <= samples.shape[1] <= 16):
        raise InputError(f"samples must have the shape (n,) or (n, channels), not {samples.shape}")
    if samples.dtype.kind != "f" and samples.dtype != np.int16:
        raise InputError(f"samples must be floats or int16, not {samples.dtype}")
    mono = to_mono(samples.astype(np.float32) / (1 if samples.dtype.kind == "f" else 32768))
    if (peak := np.abs(mono).max(initial=0)) > _LOUDEST_FLOAT:
        raise InputError(f"float samples must be from -1 to 1, and these reach {peak:.0f}: divide PCM16 by 32768")
    return mono


class LineState(Waitable):
    """What the daemon has said about a line, and the frames not yet read."""

    def __init__(self, session: "Session", character: str, name: str, request: protocol.NewLine | None = None) -> None:
        super().__init__(session.lock)
        self.session, self.character, self.name, self.request = session, character, name, request
        self.kind: protocol.Kind = "speech"
        self.text = request.text if request else None
        self.sample_rate: int | None = None
        self.words: list[Word] = []
        self.cues: list[Cue] = []
        self.warnings: list[str] = []
        self.reason: protocol.Reason | None = None
        self.played_s: float | None = None
        self.queued = self.started = self.complete = False
        self.open = isinstance(request, protocol.Speak)
        self.realtime = not request or request.realtime
        self.clock: protocol.Position | None = None
        """None until the line is the one being played."""
        self.joined_at_s: float | None = None
        """Where the line was, if we came to it in its middle."""
        self._keeps_time = True
        """Whether our own reports count, as they do unless another subscriber owns the clock."""
        self._floats = PcmDecoder("float32")
        self._precise = bool(request and request.precise)
        self._unread: deque[protocol.Item] = deque(maxlen=_MAX_UNREAD_ITEMS if self.realtime else None)
        self._decoded: deque[Frame] = deque()
        self._next_index: int | None = 0 if request else None

    def receive(self, item: protocol.Item) -> None:
        match item["type"]:
            case "frames":
                self._unread.append(item)
                self.complete = item.get("last", False)
            case "queued":
                self.queued = True
            case "started":
                self.started, self.kind = True, item["kind"]
                self.text, self.sample_rate = item["text"], item["sample_rate"]
            case "words":
                self.words, self.text = [Word(*word) for word in item["words"]], item.get("text", self.text)
            case "clock":
                # A line that follows another is first heard of up to a tick after its start.
                if self.clock is None and self.request is None and item["position_s"] > _JOINED_LATE_S:
                    self.joined_at_s = item["position_s"]
                self._keeps_time = not item["owned"]
                self.clock = protocol.Position(item["position_s"], self.session.now(), item["paused"])
            case "underrun":
                self.clock = protocol.Position(item["position_s"], self.session.now())
            case "cue":
                self.cues.append(Cue(item["gesture"], item["stroke_s"]))
            case "warning":
                self.warnings.append(item["message"])
            case "ended":
                self.played_s = item["played_s"]
                if not self.error:
                    self.reason, self.complete = item["reason"], True
        self.changed()

    @property
    def position_s(self) -> float:
        if self.played_s is not None:
            return self.played_s
        return max(0.0, self.clock.read(self.session.now())) if self.clock else 0.0

    def report(self, position_s: float, paused: bool) -> None:
        request = self.make(protocol.Clock, position_s=position_s, paused=paused)
        with self.lock:
            if self.played_s is not None:
                return
            self.session.send(request)
            if self._keeps_time:
                self.clock = protocol.Position(request.position_s, self.session.now(), request.paused)
            if character := self.session.characters.get(self.character):
                character.note("clock", self)

    def interrupt(self, played_s: float | None = None) -> None:
        request = self.make(protocol.Interrupt, played_s=played_s)
        if self.played_s is None:
            self.session.send(request)

    def set_text(self, text: str | None, words: Words | None) -> None:
        self.check()
        request = self.make(protocol.Text, text=text, words=word_rows(words))
        if self.request is None:
            raise InputError("only the client that made a line can set its text")
        if request.text:
            parse_text(request.text)  # The daemon's answer would come too late to raise.
        elif not (request.words or self.text):
            raise InputError("give text, words or both")
        self.text = request.text or self.text
        if not self.reason:
            self.session.send(request)

    def accepted(self) -> Future[None]:
        return self.when(lambda: self.queued or self.reason)

    def opened(self) -> Future[None]:
        """Only the daemon can judge text. A live line without any need not spend a round trip."""
        return self.accepted() if self.request and self.request.has_text else self.when(lambda: True)

    def readable(self) -> Future[None]:
        return self.when(lambda: self._decoded or self._unread or self.complete)

    def ended(self) -> Future[None]:
        return self.when(lambda: self.reason)

    @property
    def exhausted(self) -> bool:
        with self.lock:
            return self.complete and not (self._decoded or self._unread)

    def read(self) -> Iterator[Frame]:
        """The next few frames. Each is taken only as it is asked for, so a loop that breaks off loses none."""
        with self.lock:
            if self._unread and not self._decoded:
                self._decoded += self._decode(self._unread.popleft())
        return (frame for frame in iter(self._take, None) if not self._is_stale(frame))

    def _take(self) -> Frame | None:
        with self.lock:
            return self._decoded.popleft() if self._decoded else None

    def _decode(self, item: protocol.Item) -> list[Frame]:
        poses = protocol.decode_frames(item["rotations"], self._precise)
        first, audio = item["index"], item.get("audio", b"")
        gap = self._next_index not in (None, first)
        self._next_index = first + len(poses)
        cuts = [2 * ((first + i) * (self.sample_rate or 0) // FPS - item.get("sample", 0)) for i in range(len(poses))]
        return [
            Frame(first + i, pose, audio[start:end], gap and i == 0)
            for i, (pose, start, end) in enumerate(zip(poses, cuts, [*cuts[1:], len(audio)], strict=False))
        ]

    def _is_stale(self, frame: Frame) -> bool:
        """Whether an interruption has cut this frame off."""
        return self.reason not in (None, "finished") and frame.time_s >= (self.played_s or 0)

    def clip(self) -> "Clip":
        from kinesic.clip import Clip

        if self.reason != "finished":
            raise InputError("the line was interrupted before it was baked")
        rotations = protocol.decode_frames(b"".join(item["rotations"] for item in self._unread), self._precise)
        return Clip(rotations, tuple(self.words), tuple(self.cues))

    def send(self, model: type[protocol.Request], **fields: object) -> None:
        self.session.send(self.make(model, **fields))

    def make(self, model: type[_Request], **fields: object) -> _Request:
        return protocol.validate(model, {"character": self.character, "line": self.name, **fields})

    def pieces(self, data: bytes) -> Sequence[protocol.Request]:
        size = protocol.MAX_PIECE_BYTES
        return [self.make(protocol.Audio, data=data[at : at + size]) for at in range(0, len(data), size)]

    def push(self, audio: Pcm) -> None:
        self.check()
        if not (self.open and isinstance(self.request, protocol.Speak)):
            raise InputError("only an open line from speak() or listen() takes audio")
        if isinstance(audio, np.ndarray):
            audio = self._encode(audio, self.request)
        elif not isinstance(audio, bytes | bytearray | memoryview):
            raise InputError(f"push() takes bytes or a numpy array, not {type(audio).__name__}")
        data = bytes(audio)
        if self.request.encoding == "float32":
            self._floats.decode(data)  # It refuses NaN, which the daemon would do too late to raise.
        # A TTS cannot know that it was just interrupted, so its late audio is no error.
        if not self.reason:
            self.session.send(*self.pieces(data))

    @staticmethod
    def _encode(samples: Floats | Ints, request: protocol.Speak) -> bytes:
        if request.encoding not in ("pcm16", "float32"):
            raise InputError(f"a {request.encoding} line takes bytes, not an array")
        if request.channels > 1 and samples.shape[1:] != (request.channels,):
            raise InputError(f"samples must have the shape (n, {request.channels}), not {samples.shape}")
        interleaved = array_samples(samples).repeat(request.channels)
        return to_pcm16(interleaved) if request.encoding == "pcm16" else interleaved.astype("<f4").tobytes()

    def close(self) -> None:
        was_open, self.open = self.open, False
        if was_open and not self.reason:
            self.check()
            self.send(protocol.Close)

    def leave_block(self, failed: bool) -> None:
        """The end of a `with` block."""
        if failed:
            self._abandon()
        else:
            self.close()

    def _abandon(self) -> None:
        """Its maker met an exception, or was cancelled, so the rest is not played."""
        self.open = False
        if not self.error:
            self.interrupt()

    @contextmanager
    def handing_over(self) -> Iterator[None]:
        """Around the wait of the call that makes a line. If that is cut short, nobody is left who could end it."""
        try:
            yield
        except BaseException:
            self._abandon()
            raise


class BaseLine:
    """What blocking and asyncio lines share: everything that never waits."""

    def __init__(self, state: LineState) -> None:
        self._state = state

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BaseLine) and other._state is self._state

    def __hash__(self) -> int:
        return id(self._state)

    @property
    def kind(self) -> protocol.Kind:
        return self._state.kind

    @property
    def text(self) -> str | None:
        return self._state.text

    @property
    def sample_rate(self) -> int | None:
        """Of `frame.audio`, once the line has started."""
        return self._state.sample_rate

    @property
    def words(self) -> tuple[Word, ...]:
        """Timed words, once the line has started."""
        return tuple(self._state.words)

    @property
    def cues(self) -> tuple[Cue, ...]:
        """The named gestures begun so far."""
        return tuple(self._state.cues)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Such as unknown tags."""
        return tuple(self._state.warnings)

    @property
    def interrupted(self) -> bool:
        return self._state.played_s is not None and self._state.reason != "finished"

    @property
    def position_s(self) -> float:
        """How much has been played so far, by the clock of whoever plays it."""
        return self._state.position_s

    @property
    def played_s(self) -> float | None:
        """How much was played, once the line has ended."""
        return self._state.played_s

    def report(self, position_s: float, *, paused: bool = False) -> None:
        """Tell the daemon where your playback is, so that it paces the line by your clock."""
        self._state.report(position_s, paused)
