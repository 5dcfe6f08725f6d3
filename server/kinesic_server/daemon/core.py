"""The daemon without its sockets: messages in, messages out, on whatever clock it is given."""

import logging
import math
import secrets
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TypeAlias, get_args

from kinesic import __version__, protocol
from kinesic.direction import Style
from kinesic.errors import InputError, KinesicError, LimitError
from kinesic.humanoid import FPS
from kinesic_server.daemon.character import Character
from kinesic_server.daemon.line import Line
from kinesic_server.daemon.peer import MAX_UNREAD_BYTES, Peer
from kinesic_server.daemon.scheduler import Scheduler
from kinesic_server.engine import Engine

MAX_PEERS = 500
MAX_CHARACTERS = 2000
MAX_LINES = 1024
MAX_HELD_AUDIO_BYTES = 2 << 30
EXPIRY_S = 120.0

TICK_S = 0.05
_QUICK_TEXT_CHARACTERS = 500
_SLICE_S = 0.003
"""How long one connection's requests may take at a time, so that a crowd which starts does not hold up the rest."""
_MAX_BACKLOG_BYTES = 4 * protocol.MAX_MESSAGE_BYTES

_log = logging.getLogger("kinesic")

Offload: TypeAlias = Callable[[Callable[[], list[str]]], Future[list[str]]]


class Core:
    """Call `work` after every `receive`, `disconnect` and offloaded job, and again when it says.

    Characters are served together on a common tick, which makes large batches and few messages: every second tick
    serves all of them, and those between serve only the ones that are short of frames. Starts do not wait for a tick.
    """

    def __init__(
        self,
        engine: Engine,
        offload: Offload,
        *,
        token: str | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.peers: set[Peer] = set()
        self.characters: dict[tuple[str, str], Character] = {}
        self._engine, self._offload, self._token, self._clock = engine, offload, token, clock
        self._scheduler = Scheduler(engine)
        self._dirty: set[Peer] = set()
        self._backlogged: deque[Peer] = deque()
        self._preparing: dict[Line, Character] = {}
        self._held_bytes = 0
        self._tick = int(clock() / TICK_S)

    def connect(self, scene: str = "") -> Peer:
        peer = Peer(scene, self._dirty)
        if len(self.peers) < MAX_PEERS:
            self.peers.add(peer)
        else:
            self._refuse(peer, "limit", f"the daemon has its limit of {MAX_PEERS} connections")
        return peer

    def disconnect(self, peer: Peer) -> None:
        """What it has already sent still counts."""
        self._handle_requests(peer, math.inf)
        self._close(peer)

    def _close(self, peer: Peer) -> None:
        peer.closed = True
        self._dirty.add(peer)
        self.peers.discard(peer)
        for character in list(peer.characters.values()):
            self._leave(peer, character, self._clock())

    def receive(self, peer: Peer, message: bytes | str) -> None:
        try:
            items = protocol.unpack_message(message)
        except InputError as error:
            self._handle_requests(peer, math.inf)
            self._report(peer, error, {})
            return
        peer.requests += items
        peer.request_bytes += len(message)
        # Catching up at once stops the transport from reading, which slows a client that sends too fast.
        self._handle_requests(peer, math.inf if peer.request_bytes > _MAX_BACKLOG_BYTES else _SLICE_S)

    def _handle_requests(self, peer: Peer, for_s: float) -> None:
        """Handle a peer's requests in order, and leave to `work` those that there is no time for."""
        start_s = self._clock()
        while peer.requests and not peer.closed:
            if (now_s := self._clock()) - start_s > for_s:
                if peer not in self._backlogged:
                    self._backlogged.append(peer)
                return
            item = peer.requests.popleft()
            try:
                self._handle(peer, item, now_s)
            except Exception as error:
                self._report(peer, error, item)
        peer.requests.clear()
        peer.request_bytes = 0

    def work(self) -> float:
        """Do a little of what is due, at most one batch. Returns the seconds until it should be called again."""
        if self._backlogged:
            self._handle_requests(self._backlogged.popleft(), _SLICE_S)
        now_s = self._clock()
        if self._preparing:
            self._accept_prepared(now_s)
        if (tick := int(now_s / TICK_S + 1e-6)) > self._tick:
            self._run_tick(tick, now_s)
        if live := self._scheduler.busy:
            for character in self._scheduler.step_live(now_s):
                for peer in character.subscribers:
                    peer.wake()
        worked = live or self._scheduler.step_bakes(now_s)
        if not self._scheduler.busy:
            self._flush()
        if worked or self._backlogged:
            return 0.0
        return max(0.0, (self._tick + 1) * TICK_S - self._clock()) if self.characters else 60.0

    def _flush(self) -> None:
        while self._dirty:
            self._dirty.pop().wake()

    def _run_tick(self, tick: int, now_s: float) -> None:
        previous, self._tick = self._tick, tick
        if self._scheduler.busy:
            self._flush()
        everyone = tick // 2 != previous // 2
        for character in self.characters.values():
            if everyone or character.is_pressed(now_s):
                self._scheduler.advance(character, now_s)
        if int(tick * TICK_S) != int(previous * TICK_S):
            self._sweep(now_s)

    def _sweep(self, now_s: float) -> None:
        for peer in list(self.peers):
            peer.drop_stale_frames(now_s)
            self._check_unread(peer)
        for key, character in list(self.characters.items()):
            if not character.subscribers and now_s - character.deserted_at_s > EXPIRY_S:
                self._scheduler.forget(character)
                self.characters.pop(key).release()
        self._held_bytes = sum(line.held_bytes for c in self.characters.values() for line in c.lines.values())

    def _check_unread(self, peer: Peer) -> None:
        if peer.unread_bytes > MAX_UNREAD_BYTES:
            peer.forget_unread()
            self._refuse(peer, "limit", f"the client left more than the limit of {MAX_UNREAD_BYTES >> 20} MB unread")

    # Errors

    def _refuse(self, peer: Peer, code: str, message: str) -> None:
        peer.send_error(code, message, fatal=True)
        self._close(peer)

    def _report(self, peer: Peer, error: Exception, item: protocol.Item) -> None:
        code, message = "limit" if isinstance(error, LimitError) else "input", str(error)
        if not isinstance(error, KinesicError):
            _log.error("a request failed", exc_info=error)
            code, message = "internal", f"the daemon failed: {error!r}"
        if not peer.greeted:
            self._refuse(peer, code, message)
            return
        name, line_name, request = (
            v[:64] if isinstance(v := item.get(key), str) else None for key in ("character", "line", "type")
        )
        peer.send_error(code, message, character=name, line=line_name, request=request)
        character = peer.characters.get(name or "")
        line = character.lines.get(line_name or "") if character else None
        if character and line and line.creator is peer and request in ("audio", "close"):
            character.stop(line, "failed", self._clock())
            self._scheduler.advance(character, self._clock())
        elif line_name and not line and request in ("say", "speak"):
            peer.send({"type": "ended", "character": name, "line": line_name, "reason": "failed", "played_s": 0.0})
        self._check_unread(peer)

    # Requests

    def _handle(self, peer: Peer, item: protocol.Item, now_s: float) -> None:
        if not peer.greeted:
            self._greet(peer, item)
            return
        match protocol.parse_request(item):
            case protocol.Audio() as request:
                self._push(peer, self._subscribed(peer, request), request, now_s)
            case protocol.Clock() as request:
                # The next tick acts on it, in a batch with everyone else.
                self._subscribed(peer, request).report(peer, request, now_s)
            case protocol.Character() as request:
                self._subscribe(peer, request, now_s)
            case protocol.ForCharacter() as request:
                character = self._subscribed(peer, request)
                try:
                    self._command(peer, character, request, now_s)
                finally:
                    self._scheduler.advance(character, now_s)
            case protocol.Ping():
                peer.send({"type": "pong"})
            case protocol.Bye():
                self._close(peer)
            case _:
                raise InputError("a connection says hello only once")

    def _greet(self, peer: Peer, item: protocol.Item) -> None:
        if item["type"] != "hello":
            return self._refuse(peer, "hello", "the first item must be a hello; the daemon may have restarted")
        hello = protocol.validate(protocol.Hello, item)
        if hello.version != protocol.VERSION:
            return self._refuse(peer, "version", f"the daemon speaks protocol {protocol.VERSION}, not {hello.version}")
        if self._token and not secrets.compare_digest((hello.token or "").encode(), self._token.encode()):
            return self._refuse(peer, "token", "the token is wrong" if hello.token else "the daemon needs a token")
        # A client that is back knows that its old connection is dead, long before a silence would show it.
        for old in [old for old in self.peers if hello.client and old.client == hello.client]:
            self.disconnect(old)
        peer.client = hello.client
        peer.greeted, peer.scene = True, peer.scene if hello.scene is None else hello.scene
        about = {"version": protocol.VERSION, "daemon": __version__, "backend": self._engine.backend_name, "fps": FPS}
        names = {"bones": protocol.MOVING_BONES, "gestures": self._engine.gesture_names, "styles": get_args(Style)}
        return peer.send({"type": "welcome", **about, **names})

    def _subscribe(self, peer: Peer, request: protocol.Character, now_s: float) -> None:
        character = self.characters.get((peer.scene, request.character))
        if character is None:
            if len(self.characters) >= MAX_CHARACTERS:
                raise LimitError(f"the daemon has its limit of {MAX_CHARACTERS} characters")
            character = Character(request.character, self._engine)
        character.subscribe(peer, request, now_s)
        self.characters[peer.scene, character.name] = peer.characters[character.name] = character
        self._scheduler.advance(character, now_s)

    def _leave(self, peer: Peer, character: Character, now_s: float) -> None:
        del peer.characters[character.name]
        character.unsubscribe(peer, now_s)
        self._scheduler.advance(character, now_s)

    @staticmethod
    def _subscribed(peer: Peer, request: protocol.ForCharacter) -> Character:
        if request.character not in peer.characters:
            raise InputError(f"send a `character` item for {request.character!r} first")
        return peer.characters[request.character]

    @staticmethod
    def _own_line(peer: Peer, character: Character, request: protocol.ForLine) -> Line | None:
        """None if the line has ended, which its creator may not know yet."""
        line = character.lines.get(request.line)
        if line and line.creator is not peer:
            raise InputError(f"line {line.name!r} takes input only from its creator")
        return line

    def _command(self, peer: Peer, character: Character, request: protocol.ForCharacter, now_s: float) -> None:
        match request:
            case protocol.Say() | protocol.Speak():
                self._add_line(peer, character, request, now_s)
            case protocol.Close():
                if line := self._own_line(peer, character, request):
                    line.close()
                    line.fit_words()
            case protocol.Text():
                if line := self._own_line(peer, character, request):
                    if line.speech is None or line.preparing:
                        raise InputError("a `say` takes new text only once it is queued")
                    self._warn(line, line.set_text(request))
            case protocol.Direct():
                character.direct(request.direction)
            case protocol.Pause():
                character.playhead.hold(peer if request.paused else None, now_s)
            case protocol.Gesture():
                character.gesture(request.name, now_s)
            case protocol.Interrupt():
                character.interrupt(request.line, request.played_s, now_s)
            case protocol.Leave():
                self._leave(peer, character, now_s)

    def _add_line(self, peer: Peer, character: Character, request: protocol.Say | protocol.Speak, now_s: float) -> None:
        if request.line in character.lines or request.line.startswith("~"):
            raise InputError(f"the line name {request.line!r} is in use, or starts with ~")
        if len(character.lines) >= MAX_LINES:
            raise LimitError(f"the character has its limit of {MAX_LINES} queued lines")
        listening = isinstance(request, protocol.Speak) and request.listening
        line = Line(character.name, request.line, "listening" if listening else "speech", peer, request)
        if isinstance(request, protocol.Speak):
            self._accept(line, line.open_live(self._engine, request))
        elif request.audio_bytes:
            self._hold(request.audio_bytes)
            line.open = True
        elif len(request.text or "") + 6 * len(request.words or ()) > _QUICK_TEXT_CHARACTERS:
            self._prepare_off_loop(character, line, request)
        else:
            self._accept(line, line.prepare(self._engine, request))
        if request.replace and request.realtime:
            character.interrupt(None, None, now_s)
        character.lines[line.name] = line
        if request.realtime:
            character.waiting.append(line)
        else:
            self._scheduler.add_bake(character, line)

    def _push(self, peer: Peer, character: Character, request: protocol.Audio, now_s: float) -> None:
        if (line := self._own_line(peer, character, request)) is None:
            return
        line.push(request.data)
        if not isinstance(line.request, protocol.Say):
            self._hold(3 * len(request.data))
            if not line.started:
                self._scheduler.advance(character, now_s)
        elif not line.open:
            self._prepare_off_loop(character, line, line.request)

    def _prepare_off_loop(self, character: Character, line: Line, request: protocol.Say) -> None:
        line.preparing = self._offload(partial(line.prepare, self._engine, request))
        self._preparing[line] = character

    def _hold(self, size_bytes: int) -> None:
        if self._held_bytes + size_bytes > MAX_HELD_AUDIO_BYTES:
            raise LimitError(f"the daemon holds its limit of {MAX_HELD_AUDIO_BYTES >> 30} GB of waiting audio")
        self._held_bytes += size_bytes

    def _accept_prepared(self, now_s: float) -> None:
        for line, character in list(self._preparing.items()):
            if not (line.creator and line.preparing and line.preparing.done()):
                continue
            job, line.preparing = line.preparing, None
            del self._preparing[line]
            if character.lines.get(line.name) is not line:
                continue
            try:
                self._hold(line.held_bytes)
                self._accept(line, job.result())
            except Exception as error:
                self._report(line.creator, error, {"type": "say", "character": line.character, "line": line.name})
                character.end(line, "failed")
            self._scheduler.advance(character, now_s)

    def _accept(self, line: Line, warnings: list[str]) -> None:
        assert line.creator
        self._warn(line, warnings)
        line.creator.send(line.item("queued"))

    @staticmethod
    def _warn(line: Line, warnings: list[str]) -> None:
        assert line.creator
        for message in warnings:
            line.creator.send(line.item("warning", message=message))
