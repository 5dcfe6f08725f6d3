"""One connection's state, with no I/O: messages go in by `receive` and come out by `take`."""

import logging
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from threading import RLock
from typing import Any

from kinesic import protocol
from kinesic.client.characters import CharacterState
from kinesic.client.waiting import Waitable
from kinesic.errors import DaemonError, InputError, KinesicError, LimitError

_log = logging.getLogger("kinesic")
_ERRORS: dict[str, type[KinesicError]] = {"input": InputError, "limit": LimitError}


class Session(Waitable):
    def __init__(self, scene: str | None = None, token: str | None = None) -> None:
        super().__init__(RLock())
        self.wake: Callable[[], object] = lambda: None
        """Called when there is something to `take`."""
        self.welcome: protocol.Item = {}
        self.characters: dict[str, CharacterState] = {}
        self._outbox: deque[bytes] = deque()
        self.send(protocol.validate(protocol.Hello, {"version": protocol.VERSION, "token": token, "scene": scene}))

    @property
    def gestures(self) -> tuple[str, ...]:
        return tuple(self.welcome["gestures"])

    def welcomed(self) -> Future[None]:
        return self.when(lambda: self.welcome)

    def character(self, name: str, options: Mapping[str, Any]) -> CharacterState:
        protocol.validate(protocol.ForCharacter, {"character": name})
        with self.lock:
            known = self.characters.get(name)
            character = known if known and not known.error else CharacterState(self, name)
            character.subscribe(options)
            self.characters[name] = character
        return character

    def send(self, *requests: protocol.Request) -> None:
        packed = [request.packed() for request in requests]
        if any(len(item) > protocol.MAX_MESSAGE_BYTES // 2 for item in packed):
            raise LimitError(f"the text and words are larger than the limit of {protocol.MAX_MESSAGE_BYTES >> 21} MB")
        with self.lock:
            self.check()
            if not self._outbox:
                self.wake()
            self._outbox += packed

    def take(self) -> bytes | None:
        """The next message for the daemon."""
        items: list[bytes] = []
        size = 0
        with self.lock:
            while self._outbox and size < protocol.MAX_MESSAGE_BYTES // 4 and len(items) < protocol.MAX_ITEMS:
                items.append(self._outbox.popleft())
                size += len(items[-1])
        return protocol.join_items(items) if items else None

    def receive(self, message: bytes | str) -> None:
        items = protocol.unpack_message(message)
        with self.lock:
            for item in items:
                if item["type"] == "welcome":
                    self.welcome = item
                    self.changed()
                elif item["type"] == "error":
                    self._receive_error(item)
                elif character := self.characters.get(item.get("character", "")):
                    if item["type"] == "warning":
                        _log.warning("%s: %s", character.name, item["message"])
                    character.receive(item)

    def _receive_error(self, item: protocol.Item) -> None:
        error = _ERRORS.get(item["code"], DaemonError)(item["message"])
        character = self.characters.get(item["character"])
        if item["fatal"]:
            self.fail(DaemonError(item["message"]))
        elif character and item["line"] in character.lines and item["request"] != "text":
            character.lines[item["line"]].fail(error)
        elif character and item["request"] == "character":
            character.fail(error)
        else:
            _log.warning("%s", error)

    def fail(self, error: KinesicError) -> None:
        """The connection is over: wake everyone who waits."""
        with self.lock:
            super().fail(error)
            assert self.error
            for character in self.characters.values():
                character.fail(self.error)
                for line in character.lines.values():
                    line.fail(self.error)
