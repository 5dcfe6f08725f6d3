"""A client's state, with no I/O: messages go in by `receive` and come out by `take`. It outlives connections."""

import logging
import secrets
import time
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
    def __init__(
        self, scene: str | None = None, token: str | None = None, now: Callable[[], float] = time.perf_counter
    ) -> None:
        super().__init__(RLock())
        self.now = now
        self.wake: Callable[[], object] = lambda: None
        """Called when there is something to `take`."""
        self.welcome: protocol.Item = {}
        self.connected = False
        self.characters: dict[str, CharacterState] = {}
        hello = {"version": protocol.VERSION, "token": token, "scene": scene, "client": secrets.token_hex(16)}
        self.hello = protocol.join_items([protocol.validate(protocol.Hello, hello).packed()])
        """The first message of each connection."""
        self._outbox: deque[bytes] = deque()
        self._waiting_since_s = 0.0

    @property
    def gestures(self) -> tuple[str, ...]:
        if not self.welcome:
            raise DaemonError("the client is not connected yet: await it, or use `async with`")
        return tuple(self.welcome["gestures"])

    def welcomed(self) -> Future[None]:
        return self.when(lambda: self.welcome)

    def character(self, name: str, options: Mapping[str, Any]) -> CharacterState:
        name = protocol.validate(protocol.ForCharacter, {"character": name}).character
        with self.lock:
            character = self.characters.get(name) or CharacterState(self, name)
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
                self._waiting_since_s = self.now()
                self.wake()
            self._outbox += packed

    def take(self) -> bytes | None:
        """The next message for the daemon, once it has welcomed us."""
        items: list[bytes] = []
        size = 0
        with self.lock:
            while self.connected and self._outbox and size < protocol.MAX_MESSAGE_BYTES // 4:
                items.append(self._outbox.popleft())
                size += max(len(items[-1]), protocol.MAX_MESSAGE_BYTES // protocol.MAX_ITEMS)
        return protocol.join_items(items) if items else None

    def receive(self, message: bytes | str) -> None:
        """Raises DaemonError if the daemon ends the connection."""
        items = protocol.unpack_message(message)
        with self.lock:
            for item in items:
                if item["type"] == "welcome":
                    self._greeted(item)
                elif item["type"] == "error":
                    self._receive_error(item)
                elif character := self.characters.get(item.get("character", "")):
                    if item["type"] == "warning":
                        _log.warning("%s: %s", character.name, item["message"])
                    character.receive(item)

    def _greeted(self, welcome: protocol.Item) -> None:
        if self.welcome:
            _log.info("reconnected to the daemon")
            restoring = [request.packed() for c in self.characters.values() if not c.error for request in c.restoring()]
            self._outbox.extendleft(reversed(restoring))
        self.welcome, self.connected = welcome, True
        self.wake()
        self.changed()

    def _receive_error(self, item: protocol.Item) -> None:
        if item["fatal"]:
            if item["code"] in ("version", "token") or not self.welcome:
                self.fail(DaemonError(item["message"]))
            raise DaemonError(item["message"])
        error = _ERRORS.get(item["code"], DaemonError)(item["message"])
        character = self.characters.get(item["character"])
        line = character.lines.get(item["line"]) if character else None
        if character:
            character.note_error(error, line)
        if line and item["request"] != "text":
            line.fail(error)
        elif character and item["request"] == "character":
            character.fail(error)
        else:
            _log.warning("%s", error)

    def lose(self, error: DaemonError) -> None:
        """The connection is gone, and with it every line. Characters wait for the next."""
        with self.lock:
            _log.warning("%s", error)
            self.connected = False
            self._outbox.clear()
            for character in self.characters.values():
                character.lose(error)

    def give_up_after(self, timeout_s: float, error: DaemonError) -> None:
        """Fail what has waited this long for a connection."""
        with self.lock:
            away = self.welcome and not self.connected
            if away and self._outbox and self.now() - self._waiting_since_s >= timeout_s:
                self.lose(error)

    def fail(self, error: KinesicError) -> None:
        """The client is over: wake everyone who waits."""
        with self.lock:
            super().fail(error)
            assert self.error
            for character in self.characters.values():
                character.fail(self.error)
