"""The daemon without its sockets: messages in, messages out, on whatever clock it is given."""

import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TypeAlias, get_args

from kinesic import __version__, protocol
from kinesic.direction import Style
from kinesic.errors import DaemonError, InputError, LimitError
from kinesic.humanoid import FPS
from kinesic_server.daemon import limits
from kinesic_server.daemon.access import Gate
from kinesic_server.daemon.character import Character
from kinesic_server.daemon.faults import FAILED, log_fault
from kinesic_server.daemon.line import TEXT_CHARACTER_BYTES, Line
from kinesic_server.daemon.load import Load, NotYet
from kinesic_server.daemon.peer import MAX_UNREAD_BYTES, Peer
from kinesic_server.daemon.scheduler import Scheduler
from kinesic_server.engine import Engine

EXPIRY_S = 120.0
DRAIN_S = 10.0
STOPPING = "the daemon is stopping"

TICK_S = 0.05
_QUICK_TEXT_CHARACTERS = 500
_SLICE_S = 0.003
"""How long one connection's requests may take at a time, so that a crowd which starts does not hold up the rest."""
_LONG_S = 0.01
"""After a player's request that took this long, its scene's requests wait until every live line has been served."""
_PLAY_OUT_S = 0.4
"""How far a player may be behind a line's clock."""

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
        max_moving: int | None = None,
        clock: Callable[[], float] = time.perf_counter,
        cpu_clock: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self.peers: dict[Peer, None] = {}
        """Oldest first."""
        self.characters: dict[tuple[str, str], Character] = {}
        self.gate, self.load = Gate(token), Load(cpu_clock, clock(), max_moving)
        self.scheduler = Scheduler(engine, self.load)
        self.errors: Counter[str] = Counter()
        self.held_bytes = limits.Usage("held_bytes", "MB of waiting audio and text", 1 << 20)
        self.stopping = False
        self._engine, self._offload, self._clock = engine, offload, clock
        self._connections = limits.Usage("connections", "connections")
        self._character_count = limits.Usage("characters", "characters")
        self._dirty: set[Peer] = set()
        self._backlogged: dict[Peer, None] = {}
        self._resting_scenes: set[str] = set()
        self._preparing: dict[Line, Character] = {}
        self._stop_at_s = math.inf
        self._speaking_at_s: dict[str, float] = {}
        self._tick, self._turn = int(clock() / TICK_S), 0

    def connect(self, scene: str = "") -> Peer:
        # Those who never say hello must not keep out those who would. The greeted are counted in `_greet`.
        if len(self.peers) > limits.DAEMON.connections and (mute := [p for p in self.peers if not p.greeted]):
            self._refuse(mute[0], "hello", "no hello came")
        peer = Peer(scene, self._dirty, self.errors)
        self.peers[peer] = None
        return peer

    def disconnect(self, peer: Peer) -> None:
        """What it has already sent still counts."""
        self._handle_requests(peer, math.inf)
        self._close(peer)

    def _close(self, peer: Peer) -> None:
        self._dirty.add(peer)
        if peer.closed:
            return
        peer.closed = True
        del self.peers[peer]
        if peer.greeted:
            self._connections.give_back(peer.scene)
        for character in list(peer.characters.values()):
            self._leave(peer, character, self._clock())

    def receive(self, peer: Peer, message: bytes | str) -> bool:
        """Returns whether some of the peer's requests have to wait, which `Peer.caught_up` will tell the end of."""
        peer.messages.append(message)
        peer.message_bytes += len(message)
        if peer not in self._backlogged:
            self._handle_requests(peer, _SLICE_S - (peer.spent_s if peer.turn == self._turn else 0))
        return peer in self._backlogged

    def _handle_requests(self, peer: Peer, for_s: float) -> None:
        """Handle a peer's requests in order, and leave to `work` those that there is no time for."""
        self._backlogged.pop(peer, None)
        now_s = start_s = self._clock()
        if peer.scene in self._resting_scenes and for_s < math.inf:
            for_s = -1
        while (peer.requests or peer.messages) and not peer.closed:
            if now_s - start_s > for_s:
                self._backlogged[peer] = None
                return
            item: protocol.Item = {}
            try:
                if peer.requests:
                    self._handle(peer, item := peer.requests.popleft(), now_s)
                else:
                    self._unpack(peer)
            except NotYet:
                peer.requests.appendleft(item)
                if for_s < math.inf:
                    self._backlogged[peer] = None
                    return
                self.load.newcomers = 0
            except Exception as error:
                self._report(peer, error, item)
            before_s, now_s = now_s, self._clock()
            if now_s - before_s > _LONG_S and peer.limits is limits.PLAYER:
                self._resting_scenes.add(peer.scene)
        peer.spent_s = now_s - start_s + (peer.spent_s if peer.turn == self._turn else 0)
        peer.turn = self._turn
        peer.requests.clear()
        peer.messages.clear()
        peer.message_bytes = 0
        peer.caught_up()

    def _unpack(self, peer: Peer) -> None:
        message = peer.messages.popleft()
        peer.message_bytes -= len(message)
        if len(message) > protocol.MAX_MESSAGE_BYTES:
            self._refuse(peer, "limit", f"a message is larger than the limit of {protocol.MAX_MESSAGE_BYTES >> 20} MB")
        else:
            peer.requests += protocol.unpack_message(message)

    def work(self) -> float:
        """Do a little of what is due, at most one batch. Returns the seconds until it should be called again."""
        self._turn += 1
        if self._backlogged:
            self._handle_requests(next(iter(self._backlogged)), _SLICE_S)
        now_s = self._clock()
        if self._preparing:
            self._accept_prepared(now_s)
        if (tick := int(now_s / TICK_S + 1e-6)) > self._tick:
            self._run_tick(tick, now_s)
        if worked := self.scheduler.busy:
            for character in self.scheduler.step_live(now_s):
                for peer in character.subscribers:
                    peer.wake()
        worked = worked or self.scheduler.fit_next() or self.scheduler.step_bakes(now_s)
        if not self.scheduler.busy:
            self.load.newcomers = 0
            self._resting_scenes.clear()
            self._flush()
        if worked or self._backlogged:
            return 0.0
        if self.characters or self.stopping:
            return max(0.0, (self._tick + 1) * TICK_S - self._clock())
        return 1.0 if self.peers else 60.0

    def stop(self) -> None:
        """Take no more lines, and hang up on each scene once it has finished those that it has, or after 10 s."""
        self.stopping, self._stop_at_s = True, self._clock() + DRAIN_S

    def _drain(self, now_s: float) -> None:
        for character in self.characters.values():
            # Idling and listening have no end of their own.
            if character.subscribers and any(line.kind in ("speech", "gesture") for line in character.lines.values()):
                self._speaking_at_s[character.scene] = now_s
        for peer in list(self.peers):
            if now_s >= min(self._stop_at_s, self._speaking_at_s.get(peer.scene, -math.inf) + _PLAY_OUT_S):
                self._refuse(peer, "stopping", STOPPING)

    def _flush(self) -> None:
        while self._dirty:
            self._dirty.pop().wake()

    def _run_tick(self, tick: int, now_s: float) -> None:
        previous, self._tick = self._tick, tick
        if self.scheduler.busy:
            self._flush()
        if self.stopping:
            self._drain(now_s)
        if everyone := tick // 2 != previous // 2:
            self.load.measure(now_s)
        for character in self.characters.values():
            if everyone or character.is_pressed(now_s):
                self.scheduler.advance(character, now_s)
        if int(tick * TICK_S) != int(previous * TICK_S):
            self._sweep(now_s)

    def _sweep(self, now_s: float) -> None:
        for peer in list(self.peers):
            peer.drop_stale_frames(now_s)
            self._check_unread(peer)
            if now_s >= peer.expires_at_s:
                self._refuse(peer, "token", "the token has expired")
        held_bytes: Counter[str] = Counter()
        for key, character in list(self.characters.items()):
            if not character.subscribers and now_s - character.deserted_at_s > EXPIRY_S:
                self.scheduler.forget(character)
                self.characters.pop(key).release()
                self._character_count.give_back(character.scene)
            else:
                held_bytes[character.scene] += sum(line.held_bytes for line in character.lines.values())
        self.held_bytes.recount(held_bytes)
        self.load.free_places(now_s)
        self._resting_scenes.clear()  # Or a daemon that never catches up would never hear them again.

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
        if isinstance(error, DaemonError):
            code = "stopping"
        elif not isinstance(error, InputError):
            log_fault("a request failed", error)
            code, message = "internal", FAILED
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
            self.scheduler.advance(character, self._clock())
        elif line_name and not line and request in ("say", "speak"):
            peer.send({"type": "ended", "character": name, "line": line_name, "reason": "failed", "played_s": 0.0})
        self._check_unread(peer)

    # Requests

    def _handle(self, peer: Peer, item: protocol.Item, now_s: float) -> None:
        if not peer.greeted:
            self._greet(peer, item, now_s)
            return
        match protocol.parse_request(item):
            case protocol.Audio() as request:
                self._push(peer, self._subscribed(peer, request), request, now_s)
            case protocol.Clock() as request:
                # The next tick acts on it, in a batch with everyone else.
                self._subscribed(peer, request).report(peer, request, now_s)
            case protocol.Character() as request:
                with self.load.aside():
                    self._subscribe(peer, request, now_s)
            case protocol.ForCharacter() as request:
                character = self._subscribed(peer, request)
                with self.load.aside():
                    try:
                        self._command(peer, character, request, now_s)
                    finally:
                        self.scheduler.advance(character, now_s)
            case protocol.Ping():
                peer.send({"type": "pong"})
            case protocol.Bye():
                self._close(peer)
            case _:
                raise InputError("a connection says hello only once")

    def _greet(self, peer: Peer, item: protocol.Item, now_s: float) -> None:
        if item["type"] != "hello":
            return self._refuse(peer, "hello", "the first item must be a hello; the daemon may have restarted")
        hello = protocol.validate(
            protocol.Hello, item if item.get("scene") is not None else item | {"scene": peer.scene}
        )
        if hello.version != protocol.VERSION:
            return self._refuse(peer, "version", f"the daemon speaks protocol {protocol.VERSION}, not {hello.version}")
        if self.stopping:
            return self._refuse(peer, "stopping", STOPPING)
        peer.scene = hello.scene or ""
        try:
            left_s = self.gate.admit(hello.token or "", peer.scene)
        except InputError as error:
            return self._refuse(peer, "token", str(error))
        if left_s is not None:
            peer.limits, peer.expires_at_s = limits.PLAYER, now_s + left_s
        # A client that is back knows that its old connection is dead, long before a silence would show it.
        for old in [
            old for old in self.peers if hello.client and (old.client, old.scene) == (hello.client, peer.scene)
        ]:
            self._close(old)
        self._connections.take(peer.scene, 1, peer.limits)
        peer.greeted, peer.client = True, hello.client
        about = {"version": protocol.VERSION, "daemon": __version__, "backend": self._engine.backend_name, "fps": FPS}
        names = {"bones": protocol.MOVING_BONES, "gestures": self._engine.gesture_names, "styles": get_args(Style)}
        return peer.send({"type": "welcome", **about, **names})

    def _subscribe(self, peer: Peer, request: protocol.Character, now_s: float) -> None:
        character = self.characters.get((peer.scene, request.character))
        if new := character is None:
            self.load.check()
            self._character_count.take(peer.scene, 1, peer.limits)
        character = character or Character(peer.scene, request.character, self._engine)
        try:
            if (request.frames or request.audio) and (request.idle or character.playing or character.waiting):
                self.load.admit(character, now_s)
            character.subscribe(peer, request, now_s)
        except Exception:
            if new:
                self._character_count.give_back(peer.scene)
            raise
        self.characters[peer.scene, character.name] = peer.characters[character.name] = character
        self.scheduler.advance(character, now_s)

    def _leave(self, peer: Peer, character: Character, now_s: float) -> None:
        del peer.characters[character.name]
        character.unsubscribe(peer, now_s)
        self.scheduler.advance(character, now_s)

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
        if isinstance(request, protocol.Text) and request.text_size > peer.limits.text_characters:
            raise LimitError(f"the text is longer than the limit of {peer.limits.text_characters} characters")
        if isinstance(request, protocol.NewLine | protocol.Gesture):
            if self.stopping:
                raise DaemonError(STOPPING)
            if character.watched and (isinstance(request, protocol.Gesture) or request.realtime):
                self.load.admit(character, now_s)
        match request:
            case protocol.Say() | protocol.Speak():
                self._add_line(peer, character, request, now_s)
            case protocol.Close():
                if line := self._own_line(peer, character, request):
                    line.close()
                    self.scheduler.add_fit(character, line)
            case protocol.Text():
                if line := self._own_line(peer, character, request):
                    if line.speech is None or line.preparing:
                        raise InputError("a `say` takes new text only once it is queued")
                    self._hold(peer, TEXT_CHARACTER_BYTES * max(0, request.text_size - line.text_size))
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
        if len(character.lines) >= limits.MAX_LINES:
            raise LimitError(f"the character has its limit of {limits.MAX_LINES} queued lines")
        listening = isinstance(request, protocol.Speak) and request.listening
        line = Line(character.name, request.line, "listening" if listening else "speech", peer, request)
        self._hold(peer, line.held_bytes + (request.audio_bytes if isinstance(request, protocol.Say) else 0))
        if isinstance(request, protocol.Speak):
            self._accept(line, line.open_live(self._engine, request))
        elif request.audio_bytes:
            line.open = True
        elif request.text_size > _QUICK_TEXT_CHARACTERS:
            self._prepare_off_loop(character, line, request)
        else:
            self._accept(line, line.prepare(self._engine, request))
        if request.replace and request.realtime:
            character.interrupt(None, None, now_s)
        character.lines[line.name] = line
        if request.realtime:
            character.waiting.append(line)
        else:
            self.scheduler.add_bake(character, line)

    def _push(self, peer: Peer, character: Character, request: protocol.Audio, now_s: float) -> None:
        if (line := self._own_line(peer, character, request)) is None:
            return
        line.push(request.data)
        if not isinstance(line.request, protocol.Say):
            self._hold(peer, 3 * len(request.data))
            if not line.started:
                self.scheduler.advance(character, now_s)
        elif not line.open:
            self._prepare_off_loop(character, line, line.request)

    def _prepare_off_loop(self, character: Character, line: Line, request: protocol.Say) -> None:
        line.preparing = self._offload(partial(line.prepare, self._engine, request))
        self._preparing[line] = character

    def _hold(self, peer: Peer, size_bytes: int) -> None:
        self.held_bytes.take(peer.scene, size_bytes, peer.limits)

    def _accept_prepared(self, now_s: float) -> None:
        for line, character in list(self._preparing.items()):
            if not (line.creator and line.preparing and line.preparing.done()):
                continue
            counted_bytes, job, line.preparing = line.held_bytes, line.preparing, None
            del self._preparing[line]
            if character.lines.get(line.name) is not line:
                line.release()
                continue
            try:
                warnings = job.result()
                self._hold(line.creator, line.held_bytes - counted_bytes)
                self._accept(line, warnings)
            except Exception as error:
                self._report(line.creator, error, {"type": "say", "character": line.character, "line": line.name})
                character.end(line, "failed")
            self.scheduler.advance(character, now_s)

    def _accept(self, line: Line, warnings: list[str]) -> None:
        assert line.creator
        self._warn(line, warnings)
        line.creator.send(line.item("queued"))

    @staticmethod
    def _warn(line: Line, warnings: list[str]) -> None:
        assert line.creator
        for message in warnings:
            line.creator.send(line.item("warning", message=message))
