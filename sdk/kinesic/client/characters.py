"""A character as a client sees it."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict
from weakref import WeakSet

import numpy as np

from kinesic import protocol
from kinesic.arrays import Floats, Ints
from kinesic.audio import Encoding
from kinesic.client.events import EventQueue, LineQueue
from kinesic.client.lines import LineState, Words, array_samples, word_rows
from kinesic.client.waiting import Waitable
from kinesic.direction import Direction, Style
from kinesic.errors import DaemonError, InputError, KinesicError, LimitError

if TYPE_CHECKING:
    from kinesic.client.session import Session

AudioSource: TypeAlias = str | os.PathLike[str] | bytes | tuple[Floats | Ints, int]
"""A file's path, a file's content, or (samples, sample rate)."""


class DirectionFields(TypedDict, total=False):
    """Those of `kinesic.Direction`."""

    intensity: float
    style: Style
    valence: float
    arousal: float
    dominance: float
    handedness: Literal["right", "left", "both"]
    busy_hand: Literal["left", "right", "both"] | None
    banned: tuple[str, ...] | list[str]
    auto_gestures: bool


class CharacterOptions(DirectionFields, total=False):
    seed: int | None
    frames: bool
    audio: bool
    idle: bool


class BakeOptions(TypedDict, total=False):
    audio: AudioSource | None
    words: Words | None


class SayOptions(BakeOptions, total=False):
    replace: bool
    realtime: bool


class ListenOptions(TypedDict, total=False):
    encoding: Encoding
    channels: int
    replace: bool


class SpeakOptions(ListenOptions, total=False):
    text: str | None
    words: Words | None
    lookahead: float | None
    realtime: bool


def check_options(options: Mapping[str, object], known: type[Any]) -> None:
    for name in options:
        protocol.check_name("argument", name, list(known.__annotations__))


def _upload(audio: AudioSource | None) -> tuple[bytes, dict[str, object]]:
    """The bytes to send, and the fields of `say` that describe them."""
    fields: dict[str, object] = {}
    match audio:
        case None:
            return b"", fields
        case bytes() | bytearray():
            data = bytes(audio)
        case str() | os.PathLike():
            try:
                too_large = Path(audio).stat().st_size > protocol.MAX_FILE_BYTES
                data = b"" if too_large else Path(audio).read_bytes()
            except (OSError, ValueError) as error:
                raise InputError(f"cannot read {audio}: {getattr(error, 'strerror', error)}") from error
            if too_large:
                raise LimitError(f"{audio} is larger than the limit of {protocol.MAX_FILE_BYTES >> 20} MB")
        case (np.ndarray() as samples, sample_rate):
            data = array_samples(samples).astype("<f4").tobytes()
            fields = {"encoding": "float32", "sample_rate": sample_rate}
        case _:
            raise InputError("audio must be a path, a file's bytes, or (samples, sample_rate)")
    if not data:
        raise InputError("the audio is empty")
    return data, fields | {"audio_bytes": len(data)}


class CharacterState(Waitable):
    def __init__(self, session: "Session", name: str) -> None:
        super().__init__(session.lock)
        self.session, self.name = session, name
        self.direction = Direction()
        self.subscription = {"frames": True, "audio": False, "idle": False}
        self.lines: dict[str, LineState] = {}
        """Those that have not ended."""
        self._seed: int | None = None
        self._asked: dict[str, Any] = {}
        """The seed and direction that we have set, and the daemon has not yet confirmed."""
        self._paused = False
        self._followers: WeakSet[LineQueue] = WeakSet()
        self._readers: WeakSet[EventQueue] = WeakSet()

    def receive(self, item: protocol.Item) -> None:
        if item["type"] == "character":
            self.direction, self._seed = Direction(**item["direction"]), item["seed"]
            known = {"seed": self._seed, **dict(self.direction)}
            self._asked = {name: value for name, value in self._asked.items() if known[name] != value}
            return
        name = item.get("line", "")
        if item["type"] == "started":
            if name not in self.lines:
                self.lines[name] = LineState(self.session, self.name, name)
            for follower in self._followers:
                follower.add(self.lines[name])
        if line := self.lines.get(name):
            line.receive(item)
            if item["type"] == "ended":
                del self.lines[name]
            self.note(item["type"], line)

    def note(self, item_type: str, line: LineState) -> None:
        for reader in self._readers:
            reader.note(item_type, line)
        self.changed()

    def note_error(self, error: KinesicError, line: LineState | None = None) -> None:
        for reader in self._readers:
            reader.note_error(error, line)
        self.changed()

    def fail(self, error: KinesicError) -> None:
        super().fail(error)
        for line in self.lines.values():
            line.fail(error)

    def lose(self, error: DaemonError) -> None:
        """Our own lines raise, since their maker must know. Those that we only watched just end."""
        self.note_error(error)
        for line in list(self.lines.values()):
            if line.request:
                line.fail(error)
            self.receive({"type": "ended", "line": line.name, "reason": "interrupted", "played_s": line.position_s})

    def restoring(self) -> list[protocol.Request]:
        """What brings the character back on a new connection, or after a refusal."""
        asked = dict(self._asked)
        requests: list[protocol.Request] = []
        if self._seed is not None:
            requests.append(self._subscribing(seed=self._seed, direction=dict(self.direction), restore=True))
        if asked or not requests:
            requests.append(self._subscribing(seed=asked.pop("seed", None), direction=asked))
        return [*requests, protocol.Pause(character=self.name)] if self._paused else requests

    def _subscribing(self, **fields: object) -> protocol.Character:
        return protocol.validate(
            protocol.Character, {"character": self.name, "clock": True, **self.subscription, **fields}
        )

    def subscribe(self, options: Mapping[str, Any]) -> None:
        check_options(options, CharacterOptions)
        direction = self._checked({key: options[key] for key in options if key in Direction.model_fields})
        request = self._subscribing(**options, direction=direction)
        self.session.check()
        self.subscription = {key: getattr(request, key) for key in self.subscription}
        self._asked |= direction if request.seed is None else {**direction, "seed": request.seed}
        refused, self.error = self.error, None
        self.session.send(*(self.restoring() if refused else [request]))

    def leave(self) -> None:
        with self.lock:
            self._send(protocol.Leave)
            del self.session.characters[self.name]
            self.fail(InputError(f"this client has left the character {self.name!r}"))

    def direct(self, fields: Mapping[str, Any]) -> None:
        check_options(fields, DirectionFields)
        direction = self._checked(fields)
        with self.lock:
            self._send(protocol.Direct, direction=direction)
            self._asked |= direction

    def pause(self, paused: bool) -> None:
        with self.lock:
            self._send(protocol.Pause, paused=paused)
            self._paused = paused

    def events(self) -> EventQueue:
        with self.lock:
            reader = EventQueue(self)
            self._readers.add(reader)
        return reader

    def gesture(self, name: str) -> None:
        protocol.check_name("gesture", name, self.session.gestures)
        self._send(protocol.Gesture, name=name)

    def interrupt(self, played_s: float | None) -> None:
        self._send(protocol.Interrupt, played_s=played_s)

    def say(self, text: str | None, options: Mapping[str, Any]) -> LineState:
        check_options(options, SayOptions)
        return self._say(text, dict(options))

    def bake(self, text: str | None, options: Mapping[str, Any]) -> LineState:
        check_options(options, BakeOptions)
        return self._say(text, {**options, "realtime": False, "precise": True})

    def speak(self, sample_rate: int, options: Mapping[str, Any], listening: bool = False) -> LineState:
        check_options(options, ListenOptions if listening else SpeakOptions)
        fields = {"sample_rate": sample_rate, "lookahead_s": options.get("lookahead"), "listening": listening}
        return self._begin(protocol.Speak, {**options, **fields})

    def follow(self) -> LineQueue:
        with self.lock:
            follower = LineQueue(self)
            self._followers.add(follower)
        return follower

    def _say(self, text: str | None, fields: dict[str, Any]) -> LineState:
        data, description = _upload(fields.pop("audio", None))
        return self._begin(protocol.Say, {**fields, **description, "text": text}, data)

    def _begin(self, model: type[protocol.NewLine], fields: dict[str, Any], data: bytes = b"") -> LineState:
        self.check()
        address = {"character": self.name, "line": secrets.token_hex(6)}
        request = protocol.validate(model, fields | address | {"words": word_rows(fields.get("words"))})
        line = LineState(self.session, self.name, request.line, request)
        with self.lock:
            self.session.send(request, *line.pieces(data))
            self.lines[line.name] = line
        return line

    def _checked(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        direction = protocol.validate(Direction, fields)
        for name in direction.banned:
            protocol.check_name("gesture", name, self.session.gestures)
        return direction.model_dump(exclude_unset=True)

    def _send(self, model: type[protocol.Request], **fields: object) -> None:
        self.check()
        self.session.send(protocol.validate(model, {"character": self.name, **fields}))


class BaseCharacter:
    """What blocking and asyncio characters share."""

    def __init__(self, state: CharacterState) -> None:
        self._state = state

    @property
    def name(self) -> str:
        return self._state.name

    @property
    def direction(self) -> Direction:
        """As the daemon last reported it."""
        return self._state.direction
