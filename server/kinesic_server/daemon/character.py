"""A character: its subscribers, its queue of lines, and the pacing and joining of those lines."""

import math
import secrets
from collections import deque
from collections.abc import Mapping
from itertools import count
from typing import Any

from kinesic import protocol
from kinesic.arrays import Floats
from kinesic.direction import Direction
from kinesic.humanoid import FPS
from kinesic.timing import Cue
from kinesic_server.daemon.line import Line
from kinesic_server.daemon.peer import MAX_UNREAD_FRAMES_S, Peer, Span
from kinesic_server.daemon.playhead import Playhead
from kinesic_server.engine import STEP_FRAMES, Engine, Performer

LEAD_S = 0.25
_LOW_MARGIN_S = 0.15
_LIVE_DELAY_S = 0.1
_CATCH_UP_S = 1.0
"""How far past the frames an owner's clock may be, for a voice that has started without them."""
_HISTORY_STEPS = 24


class Character:
    def __init__(self, scene: str, name: str, engine: Engine) -> None:
        self.scene, self.name = scene, name
        self.seed = secrets.randbits(32)
        self.direction = Direction()
        self.subscribers: dict[Peer, protocol.Character] = {}
        self.deserted_at_s = 0.0
        self.lines: dict[str, Line] = {}
        """Every line that has not ended, baked ones included."""
        self.waiting: deque[Line] = deque()
        self.playing: list[Line] = []
        """The line under the playhead, then any that follow it. Only the last can still be in the making."""
        self.playhead = Playhead()
        self.performer: Performer | None = None
        self._engine = engine
        self._fresh = True
        self._chosen: set[str] = set()
        """The seed and the fields of the direction, as far as anyone has set them."""
        self.watched = self._wants_idle = self._wants_clock = False
        self._history: deque[tuple[Line, int, bytes]] = deque(maxlen=_HISTORY_STEPS)
        """The latest steps' lines, first frames and encoded poses. A view would keep its whole batch alive."""
        self._played: Floats | None = None
        self._gesture_frames_left = 0
        self._numbers = count(1)

    # Subscribers

    def subscribe(self, peer: Peer, request: protocol.Character, now_s: float) -> None:
        if request.restore:
            request = self._restorable(request)
        direction = self._merged(request.direction)
        before = self.subscribers.get(peer)
        self.subscribers[peer] = request
        self._count_watchers()
        if request.seed is not None:
            self.seed, self._fresh = request.seed, True
            self._chosen.add("seed")
            if not self.playing:
                self._forget_motion()
        self._set_direction(direction, None if request.direction or request.seed is not None else peer)
        for line in self.playing:
            if line.started and line.is_for(request) and not (before and line.is_for(before)):
                for item in line.opening():
                    peer.send(item)
                if line.complete and (request.frames or request.audio):
                    peer.send(line.item("frames", index=line.sent, rotations=b"", last=True))
        self._tell_clock(now_s, peer)

    def _restorable(self, request: protocol.Character) -> protocol.Character:
        """What a client remembers yields to what has been set here since."""
        fields = {name: value for name, value in request.direction.items() if name not in self._chosen}
        if "banned" in fields:
            banned = protocol.validate(Direction, fields).banned
            fields["banned"] = [name for name in banned if name in self._engine.gesture_names]
        seed = None if "seed" in self._chosen or request.seed == self.seed else request.seed
        return request.model_copy(update={"seed": seed, "direction": fields})

    def unsubscribe(self, peer: Peer, now_s: float) -> None:
        del self.subscribers[peer]
        self._count_watchers()
        self.deserted_at_s = now_s
        if self.playhead.held_by is peer:
            self.playhead.hold(None, now_s)
        if self.playhead.owner is peer:
            self.playhead.disown(now_s)
        for line in [line for line in self.lines.values() if line.creator is peer]:
            line.early_report = None
            if not line.realtime or (line.open and line.speech is None):
                self.end(line, "interrupted")
            elif line.open:
                line.close()

    def _count_watchers(self) -> None:
        watchers = [s for s in self.subscribers.values() if s.frames or s.audio]
        self.watched, self._wants_idle = bool(watchers), any(s.idle for s in watchers)
        self._wants_clock = any(s.clock for s in self.subscribers.values())

    def publish(self, line: Line, item: protocol.Item) -> None:
        packed = protocol.pack_item(item)
        for peer, subscription in self.subscribers.items():
            if line.is_for(subscription) if line.realtime else peer is line.creator:
                peer.put(packed)

    def _publish_frames(self, line: Line, item: protocol.Item, now_s: float) -> None:
        span = None if line.complete else Span(self.name, line.name, item["index"], line.sent, now_s)
        packings: dict[tuple[bool, bool], bytes] = {}
        for peer, subscription in self.subscribers.items():
            frames, audio = wanted = subscription.frames, subscription.audio
            if (frames or audio) and line.is_for(subscription):
                if wanted not in packings:
                    own = item if audio else {key: item[key] for key in item if key not in ("audio", "sample")}
                    packings[wanted] = protocol.pack_item(own if frames else own | {"rotations": b""})
                peer.put(packings[wanted], span)

    # Requests

    def direct(self, fields: Mapping[str, Any]) -> None:
        self._set_direction(self._merged(fields), None)

    def _merged(self, fields: Mapping[str, Any]) -> Direction:
        direction = protocol.validate(Direction, {**dict(self.direction), **fields})
        for name in direction.banned:
            protocol.check_name("gesture", name, self._engine.gesture_names)
        self._chosen |= fields.keys() & Direction.model_fields.keys()
        return direction

    def _set_direction(self, direction: Direction, tell_only: Peer | None) -> None:
        if self.performer and direction != self.direction:
            self.performer.direct(direction)
        self.direction = direction
        item = {"type": "character", "character": self.name, "seed": self.seed, "direction": direction.model_dump()}
        for peer in [tell_only] if tell_only else self.subscribers:
            peer.send(item)

    def gesture(self, name: str, now_s: float) -> None:
        protocol.check_name("gesture", name, self._engine.gesture_names)
        self._stop_idling(now_s)
        if not self._current:
            self._begin_silent("gesture").cut_at = 0
        line = self.playing[-1]
        assert self.performer and line.speech
        self._gesture_frames_left = math.ceil(self.performer.gesture(name) * FPS)
        if line.kind == "gesture":
            line.cut_at = line.speech.made + _whole_steps(self._gesture_frames_left)

    def report(self, peer: Peer, request: protocol.Clock, now_s: float) -> None:
        line = self.lines.get(request.line)
        position_s = request.position_s + (0 if request.paused else peer.delay_s)
        if line and not line.started and line.creator is peer:
            line.early_report = protocol.Position(position_s, now_s, request.paused)
        if line not in self.playing or not line.started or self.playhead.owner not in (None, peer):
            return
        behind_s = self._position_s(line, now_s) - position_s
        others = (s.frames or s.audio for other, s in self.subscribers.items() if other is not peer)
        if behind_s > MAX_UNREAD_FRAMES_S and line.creator is not peer and any(others):
            if self.playhead.owner:
                self.playhead.disown(now_s)  # It has stalled, and must not hold the others back.
            return
        self.playhead.owner = peer
        # Someone who plays a following line tells us about the one before it too.
        before_s = sum(earlier.duration_s for earlier in self.playing[: self.playing.index(line)])
        self.playhead.set(before_s + position_s, now_s, request.paused)
        self._tell_clock(now_s)

    def interrupt(self, name: str | None, played_s: float | None, now_s: float) -> None:
        self._end_played_lines(now_s)
        if name is None:
            for queued in list(self.waiting):
                self.end(queued, "interrupted")
            if self.playing and self.playing[0].kind != "idle":
                self._cut(self.playing[0], now_s, "interrupted", played_s)
        elif line := self.lines.get(name):
            followers = self.playing[self.playing.index(line) + 1 :] if line in self.playing else []
            # A cut would lose a queued line that has already been sent, and this one is about to end anyway.
            if not any(follower.creator for follower in followers):
                self.stop(line, "interrupted", now_s, played_s)

    def stop(self, line: Line, reason: protocol.Reason, now_s: float, played_s: float | None = None) -> None:
        """End one line early, wherever it is."""
        if line in self.playing:
            self._cut(line, now_s, reason, played_s)
        else:
            self.end(line, reason)

    def end(self, line: Line, reason: protocol.Reason, played_s: float = 0.0) -> None:
        del self.lines[line.name]
        if self.performer and self.performer.speech is line.speech:
            self.performer.speech = None  # Or an interrupted line's audio would stay until the next line.
        line.release()
        if line in self.waiting:
            self.waiting.remove(line)
        self.publish(line, line.item("ended", reason=reason, played_s=played_s))

    def release(self) -> None:
        if self.performer:
            self.performer.release()
            self.performer = None

    def fit_words(self, line: Line) -> None:
        """Give a playing line better word times, unless it has ended since."""
        if self.lines.get(line.name) is line:
            line.fit_words()
            for item in line.news():
                self.publish(line, item)

    # Time

    @property
    def _current(self) -> Line | None:
        """The line that is being made."""
        return self.playing[-1] if self.playing and not self.playing[-1].complete else None

    def _position_s(self, line: Line, now_s: float) -> float:
        """Negative for a line that follows the one under the playhead."""
        position_s = self.playhead.read(now_s)
        for earlier in self.playing:
            if earlier is line:
                break
            position_s -= earlier.duration_s
        return position_s

    def margin_s(self, now_s: float) -> float:
        """How long until subscribers run out of frames."""
        return self.playing[-1].sent / FPS - self._position_s(self.playing[-1], now_s) if self.playing else 0.0

    def is_pressed(self, now_s: float) -> bool:
        """Whether it is short of frames, or has a line to end."""
        if not self.playing:
            return False
        first = self.playing[0]
        return self.margin_s(now_s) < _LOW_MARGIN_S or (
            first.complete and self.playhead.read(now_s) >= first.duration_s
        )

    def advance(self, now_s: float) -> bool:
        """End, begin and send whatever is due. Returns whether the model must step before more can be sent."""
        needs_step = self._advance(now_s)
        self._tell_clock(now_s)
        return needs_step

    def _tell_clock(self, now_s: float, joiner: Peer | None = None) -> None:
        if self._wants_clock and self.playing and self.playing[0].started:
            self.playhead.tell(self.playing[0], self.subscribers, now_s, joiner)

    def _advance(self, now_s: float) -> bool:
        while True:
            if self.playing and self.playing[0].complete:
                self._end_played_lines(now_s)
            if self.playhead.held_by:
                return False
            line = self._current
            if line is None or line.creator is None:
                self._begin_next(now_s)
                if (line := self._current) is None:
                    return False
            needs_step = self._send_due(line, now_s)
            if not line.complete:
                return needs_step

    def stepped(self, encoded: bytes) -> None:
        """Take those of a step's frames that belong to the line."""
        line = self.playing[-1]
        assert line.speech
        line.add_frames(encoded)
        self._history.append((line, line.speech.made - len(encoded) // protocol.FRAME_BYTES, encoded))
        self._gesture_frames_left -= STEP_FRAMES

    def _send_due(self, line: Line, now_s: float) -> bool:
        speech = line.speech
        assert speech
        speech.following = self.waiting[0].speech if self.waiting and self.waiting[0].ready else None
        position_s = self._position_s(line, now_s)
        if line.started and position_s > line.sent / FPS:
            position_s = self._hold_playhead(line, position_s, now_s)
        due = math.floor((position_s + self.playhead.delay_s + LEAD_S) * FPS) + 1
        if (frames := line.frames) is not None:
            due = min(due, frames)
        if not self.watched:
            self._skip(line, due)
        end = min(due, speech.made)
        needs_step = self.watched and speech.made < due and speech.ready_steps > 0
        if not line.started:
            if end <= 0 and frames != 0 and self.watched:
                return needs_step
            self._start(line, now_s)
        elif needs_step and due - speech.made <= STEP_FRAMES:
            return True  # One item after the step, rather than one before it and one after.
        for item in line.news():
            self.publish(line, item)
        if self.watched:
            for item in line.frames_until(end):
                self._publish_frames(line, item, now_s)
        return needs_step

    def _start(self, line: Line, now_s: float) -> None:
        assert line.speech
        if line.early_report:
            self.playhead.owner = line.creator
        if line is not self.playing[0]:
            line.follows = self.playing[-2].name
        elif line.early_report:
            self.playhead.set(line.early_report.read(now_s), now_s, line.early_report.paused)
        else:
            # Audio that arrives in real time leaves no slack, so players will wait a little, and so do we.
            self.playhead.set(-_LIVE_DELAY_S if line.open and not line.speech.ready_steps else 0.0, now_s)

    def _hold_playhead(self, line: Line, position_s: float, now_s: float) -> float:
        """Nobody can have played frames that were not sent."""
        assert line.speech
        sent_s = line.sent / FPS
        starved = line.open and not line.speech.ready_steps
        held_s = min(position_s, sent_s + (_CATCH_UP_S if self.playhead.owner and not starved else 0))
        self.playhead.move_back(position_s - held_s, now_s)
        if starved and line.underrun_at != line.sent:
            line.underrun_at = line.sent
            self.publish(line, line.item("underrun", position_s=sent_s))
        return held_s

    def _skip(self, line: Line, due: int) -> None:
        speech = line.speech
        assert speech
        made = speech.made
        target = min(due, made + speech.ready_steps * STEP_FRAMES)
        if target > made:
            speech.cues += [
                Cue(cue.gesture, cue.stroke_s)
                for cue in speech.skip_to(target)
                if (cue.tagged or self.direction.auto_gestures) and cue.gesture not in self.direction.banned
            ]
            self._gesture_frames_left -= speech.made - made
            self._forget_motion()
        line.skip_to(due if due == line.frames else speech.made)

    def _end_played_lines(self, now_s: float) -> None:
        while self.playing and (line := self.playing[0]).complete and self.playhead.read(now_s) >= line.duration_s:
            self.end(self.playing.pop(0), "finished", line.duration_s)
            if self.playing and self.playing[0].started:
                self.playhead.move_back(line.duration_s, now_s)
            else:
                self.playhead.reset()

    # Joins

    def _begin_next(self, now_s: float) -> None:
        ready = bool(self.waiting) and self.waiting[0].ready
        if ready or not self._wants_idle:
            self._stop_idling(now_s)
        if line := self._current:
            if ready and line.kind == "gesture" and line.speech:
                line.cut_at = line.speech.made  # The gesture goes on over the next line.
        elif ready:
            self._begin(self.waiting.popleft())
        elif self._gesture_frames_left > 0:
            self._begin_silent("gesture").cut_at = _whole_steps(self._gesture_frames_left)
        elif self._wants_idle:
            self._begin_silent("idle")

    def _begin_silent(self, kind: protocol.Kind) -> Line:
        line = Line(self.name, f"~{kind}{next(self._numbers)}", kind)
        line.speech = self._engine.speech()
        self.lines[line.name] = line
        self._begin(line)
        return line

    def _begin(self, line: Line) -> None:
        assert line.speech
        # The first line gets a new performer, so that its seed means the same however long the character has idled.
        if self.performer is None or (self._fresh and line.kind != "idle"):
            self.release()
            self.performer = self._engine.performer(self.seed, self.direction)
            self._fresh = line.kind == "idle"
            if self._played is None:
                self._played = self._last_poses()
        if self._played is not None:
            self.performer.blend_from(self._played, brake=line.kind in ("idle", "listening"))
            self._played = None
        self.performer.begin(line.speech)
        self.playing.append(line)

    def _stop_idling(self, now_s: float) -> None:
        if self.playing and self.playing[-1].kind == "idle":
            self._cut(self.playing[-1], now_s, "interrupted")
            if self._fresh and not self._wants_idle:
                self._forget_motion()

    def _cut(self, line: Line, now_s: float, reason: protocol.Reason, played_s: float | None = None) -> None:
        """End a playing line where it has got to, and all that were made to follow it."""
        position_s = self._position_s(line, now_s) if played_s is None else played_s
        played_s = max(0.0, min(position_s, line.duration_s if line.complete else line.sent / FPS))
        place = self.playing.index(line)
        dropped, self.playing[place:] = self.playing[place:], []
        played = math.floor(played_s * FPS) + 1 if line.started and position_s >= 0 else 0
        kept = [
            (owner, first, poses[: (played - first) * protocol.FRAME_BYTES] if owner is line else poses)
            for owner, first, poses in self._history
            if owner not in dropped or (owner is line and first < played)
        ]
        self._history = deque(kept, _HISTORY_STEPS)
        self._played = self._last_poses()
        if line.kind != "idle":
            self._gesture_frames_left = 0
        if not self.playing:
            self.playhead.reset()
        self.end(line, reason, played_s)
        for follower in dropped[1:]:
            self.end(follower, "interrupted")

    def _last_poses(self) -> Floats | None:
        """(2, 55, 4): where the motion has got to, and how fast."""
        if not self._history:
            return None
        poses = protocol.decode_frames(b"".join(poses for _, _, poses in list(self._history)[-2:]))
        return poses[[max(0, len(poses) - 2), -1]]

    def _forget_motion(self) -> None:
        self._history.clear()
        self._played = None


def _whole_steps(frames: int) -> int:
    return -(-frames // STEP_FRAMES) * STEP_FRAMES
