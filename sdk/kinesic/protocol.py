"""The wire format of docs/protocol.md, with no I/O. Clients and the daemon check requests with the same models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import count, pairwise
from typing import Annotated, Any, Literal, NoReturn, Self, TypeAlias, TypeVar

import msgpack
import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictBytes, ValidationError, model_validator

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.audio import MAX_SAMPLE_RATE, MIN_SAMPLE_RATE, Encoding
from kinesic.errors import InputError, LimitError
from kinesic.humanoid import BONES, INDEX
from kinesic.script import MAX_TEXT_CHARACTERS
from kinesic.timing import Word

VERSION = 1
DEFAULT_PORT = 7447
PING_INTERVAL_S = 15.0
SILENCE_LIMIT_S = 120.0

MAX_MESSAGE_BYTES = 2 << 20
MAX_ITEMS = 4096
MAX_PIECE_BYTES = 1 << 16
MAX_FILE_BYTES = 256 << 20
MAX_CHANNELS = 16
MAX_WORDS = 20_000
LATEST_WORD_S = 4 * 3600
MAX_CONTAINERS = 1 << 17
"""Arrays and maps in a message. An empty one takes a byte on the wire, and 64 in memory."""
MAX_BANNED = 1024
MIN_SIGNING_BYTES = 32

MOVING_BONES = tuple(b for b in BONES if not b.endswith(("hips", "Eye", "jaw", "Leg", "Foot", "Toes")))
FRAME_BYTES = len(MOVING_BONES) * 4 * 2
PRECISE_FRAME_BYTES = len(BONES) * 4 * 4
_MOVING = np.array([INDEX[bone] for bone in MOVING_BONES])

Item: TypeAlias = dict[str, Any]
Kind = Literal["speech", "listening", "gesture", "idle"]
Reason = Literal["finished", "interrupted", "failed"]


@dataclass(frozen=True, slots=True)
class Position:
    """A line's clock: at `position_s` when the local time was `at_s`, and running on since, unless paused."""

    position_s: float = 0.0
    at_s: float = 0.0
    paused: bool = True

    def read(self, now_s: float) -> float:
        return self.position_s if self.paused else self.position_s + now_s - self.at_s


def pack_item(item: Item) -> bytes:
    packed: bytes = msgpack.packb(item)
    return packed


def join_items(packed_items: Sequence[bytes]) -> bytes:
    """One message. Items are packed apart so that one packing serves every subscriber."""
    return b"".join([b"\xdc", len(packed_items).to_bytes(2, "big"), *packed_items])


def _no_extension(*_: object) -> NoReturn:
    raise ValueError("the protocol has no extension types")


def unpack_message(message: bytes | str) -> list[Item]:
    if isinstance(message, str):
        raise InputError("a message must be binary msgpack, not text")
    containers = count(1)

    def counted(container: object) -> object:
        if next(containers) > MAX_CONTAINERS:
            raise LimitError(f"a message has more than the limit of {MAX_CONTAINERS} arrays and maps")
        return container

    hook = counted if len(message) > MAX_CONTAINERS else None
    try:
        items = msgpack.unpackb(message, list_hook=hook, object_hook=hook, max_ext_len=0, ext_hook=_no_extension)
    except LimitError:
        raise
    except (ValueError, msgpack.UnpackException) as error:
        raise InputError("a message is not valid msgpack") from error
    if not isinstance(items, list) or not all(isinstance(i, dict) and isinstance(i.get("type"), str) for i in items):
        raise InputError("a message must be an array of maps, each with a `type`")
    if len(items) > MAX_ITEMS:
        raise LimitError(f"a message has more than the limit of {MAX_ITEMS} items")
    return items


def encode_frames(rotations: Floats, precise: bool = False) -> bytes:
    """The bytes of (..., 55, 4) poses."""
    if precise:
        return rotations.astype("<f4", copy=False).tobytes()
    return np.rint(rotations.take(_MOVING, axis=-2) * 32767).astype("<i2").tobytes()


def decode_frames(data: bytes, precise: bool = False) -> Floats:
    """(T, 55, 4) float32 poses."""
    if precise:
        return np.frombuffer(data, "<f4").reshape(-1, len(BONES), 4).astype(np.float32)
    moving = np.frombuffer(data, "<i2").reshape(-1, len(MOVING_BONES), 4).astype(np.float32)
    rotations = np.tile(quat.IDENTITY, (len(moving), len(BONES), 1))
    rotations[:, _MOVING] = quat.normalise(moving)
    return rotations


def check_name(what: str, name: str, known: Sequence[str]) -> None:
    if not isinstance(name, str) or name not in known:
        nearest = ", ".join(get_close_matches(str(name)[:64], known, cutoff=0))
        raise InputError(f"unknown {what} {str(name)[:64]!r}; the nearest are {nearest}")


_Model = TypeVar("_Model", bound=BaseModel)


def validate(model: type[_Model], fields: Mapping[str, Any]) -> _Model:
    """Build a model, or name the first thing that is wrong."""
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        where = " ".join([model.__name__.lower(), ".".join(map(str, first["loc"]))]).strip()
        kind = LimitError if first["type"].endswith("too_long") else InputError
        cause = first.get("ctx", {}).get("error", first["msg"])
        raise (type(cause) if isinstance(cause, InputError) else kind)(f"{where}: {cause}") from None


def _in_order(words: list[tuple[str, float, float]]) -> list[tuple[str, float, float]]:
    if len(words) > MAX_WORDS:
        raise LimitError(f"more than the limit of {MAX_WORDS} words")
    if sum(len(text) for text, _, _ in words) > MAX_TEXT_CHARACTERS:
        raise LimitError(f"more than the limit of {MAX_TEXT_CHARACTERS} characters")
    if any(end < start for _, start, end in words) or any(b[1] < a[1] for a, b in pairwise(words)):
        raise InputError("words must come in order of time, and end no earlier than they start")
    return words


def _not_blank(text: str) -> str:
    if not text.strip():
        raise InputError("the text is empty")
    return text


def _few_banned(direction: dict[str, Any]) -> dict[str, Any]:
    if isinstance(banned := direction.get("banned"), list | tuple) and len(banned) > MAX_BANNED:
        raise LimitError(f"more than the limit of {MAX_BANNED} banned gestures")
    return direction


_Direction = Annotated[dict[str, Any], Field(max_length=64), AfterValidator(_few_banned)]
_Name = Annotated[str, Field(min_length=1, max_length=64)]
_Seconds = Annotated[float, Field(ge=-1e6, le=1e6)]
_WordSeconds = Annotated[float, Field(ge=0, le=LATEST_WORD_S)]
# Without `fail_fast`, a million wrong entries would each get a report.
_Words = Annotated[list[tuple[str, _WordSeconds, _WordSeconds]], Field(fail_fast=True), AfterValidator(_in_order)]
_SampleRate = Annotated[int, Field(ge=MIN_SAMPLE_RATE, le=MAX_SAMPLE_RATE)]


class Request(BaseModel):
    """An item from a client. Its `type` is the name of its class in lower case."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    def packed(self) -> bytes:
        return pack_item({"type": type(self).__name__.lower(), **self.model_dump(exclude_defaults=True)})


class Hello(Request):
    version: int
    token: Annotated[str, Field(max_length=4096)] | None = None
    scene: Annotated[str, Field(max_length=256)] | None = None
    client: _Name | None = None


class Ping(Request):
    pass


class Bye(Request):
    pass


class ForCharacter(Request):
    character: _Name


class Character(ForCharacter):
    seed: Annotated[int, Field(ge=0, lt=1 << 32)] | None = None
    direction: _Direction = Field(default={})
    frames: bool = True
    audio: bool = True
    idle: bool = False
    clock: bool = False
    restore: bool = False


class Leave(ForCharacter):
    pass


class Direct(ForCharacter):
    direction: _Direction


class Pause(ForCharacter):
    paused: bool = True


class Gesture(ForCharacter):
    name: _Name


class Interrupt(ForCharacter):
    line: _Name | None = None
    played_s: _Seconds | None = None


class ForLine(ForCharacter):
    line: _Name


class Text(ForLine):
    text: Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS), AfterValidator(_not_blank)] | None = None
    words: _Words | None = None

    @property
    def has_text(self) -> bool:
        return bool(self.text or self.words)

    @property
    def text_size(self) -> int:
        """In characters, of the text or of the words, whichever is longer."""
        return max(len(self.text or ""), sum(len(text) + 1 for text, _, _ in self.words or ()) - 1)

    def timed_words(self) -> list[Word] | None:
        return [Word(*word) for word in self.words] if self.words else None


class NewLine(Text):
    channels: Annotated[int, Field(ge=1, le=MAX_CHANNELS)] = 1
    replace: bool = False
    realtime: bool = True
    precise: bool = False

    @model_validator(mode="after")
    def _precise_is_baked(self) -> Self:
        if self.precise and self.realtime:
            raise InputError("`precise` needs `realtime` to be false")
        return self


class Say(NewLine):
    audio_bytes: Annotated[int, Field(ge=0)] = 0
    encoding: Encoding | Literal["file"] = "file"
    sample_rate: _SampleRate | None = None

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if not (self.audio_bytes or self.has_text):
            raise InputError("there is nothing to say: give text, audio or both")
        if self.audio_bytes > MAX_FILE_BYTES:
            raise LimitError(f"the audio is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
        if self.encoding != "file" and self.sample_rate is None:
            raise InputError("raw audio needs a `sample_rate`")
        return self


class Speak(NewLine):
    sample_rate: _SampleRate
    encoding: Encoding = "pcm16"
    lookahead_s: Annotated[float, Field(ge=0, le=0.6)] | None = None
    listening: bool = False


class Audio(ForLine):
    data: Annotated[StrictBytes, Field(max_length=MAX_PIECE_BYTES)]


class Close(ForLine):
    pass


class Clock(ForLine):
    position_s: _Seconds
    paused: bool = False


_REQUESTS = {
    model.__name__.lower(): model
    for model in (
        Hello,
        Ping,
        Bye,
        Character,
        Leave,
        Direct,
        Pause,
        Gesture,
        Interrupt,
        Say,
        Speak,
        Audio,
        Text,
        Close,
        Clock,
    )
}


def parse_request(item: Item) -> Request:
    if item["type"] not in _REQUESTS:
        check_name("item type", item["type"], list(_REQUESTS))
    return validate(_REQUESTS[item["type"]], item)
