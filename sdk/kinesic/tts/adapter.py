"""What every adapter shares. One serves one line, and takes a message as JSON, a dict or its SDK's object."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from kinesic.errors import InputError
from kinesic.protocol import validate
from kinesic.timing import Word
from kinesic.tts.spans import Span, words_of


class Chunk(NamedTuple):
    audio: bytes
    """For `line.push`. It may be empty."""
    words: list[Word]
    """For `line.set_text`: all the words so far, or none if there is no news."""


class Message(BaseModel):
    model_config = ConfigDict(from_attributes=True, allow_inf_nan=False, defer_build=True)


_Message = TypeVar("_Message", bound=Message)


def parse(model: type[_Message], message: Any) -> _Message:
    if isinstance(message, str | bytes):
        try:
            message = json.loads(message)
        except ValueError as error:
            raise InputError(f"the message is not JSON: {error}") from error
    return validate(model, message)


class Adapter(ABC):
    """Gathers the times of one line from a service's messages."""

    _SPACED = False

    def __init__(self) -> None:
        self._spans: list[Span] = []

    @property
    def words(self) -> list[Word]:
        """All so far."""
        return words_of(self._spans, spaced=self._SPACED)

    def feed(self, message: object) -> Chunk:
        known = len(self._spans)
        audio = self._take(message)
        return Chunk(audio, self.words if len(self._spans) > known else [])

    def read(self, messages: Iterable[object]) -> list[Word]:
        """The words of a whole line's messages."""
        for message in messages:
            self._take(message)
        return self.words

    @abstractmethod
    def _take(self, message: object) -> bytes:
        """Note a message's times, and return its audio."""
