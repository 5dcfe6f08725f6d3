"""What happens to a character, in order, with words and gestures held back until their moment."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, Literal, TypeAlias, TypeVar

from kinesic.client.lines import LineState
from kinesic.errors import KinesicError

if TYPE_CHECKING:
    from kinesic.client.characters import CharacterState

EventType: TypeAlias = Literal["started", "word", "gesture", "underrun", "ended", "interrupted", "error"]
_Line = TypeVar("_Line")
_Other = TypeVar("_Other")
_MAX_UNREAD_EVENTS = 100_000
_MAX_UNREAD_LINES = 256


@dataclass(frozen=True)
class Event(Generic[_Line]):
    type: EventType
    line: _Line | None
    """None only for an error that concerns no line."""
    time_s: float = 0.0
    """When in the line. For `ended` and `interrupted`, how much was played."""
    text: str = ""
    """The word, the gesture's name, or the error's message."""
    error: KinesicError | None = None

    def with_line(self, wrap: Callable[[_Line], _Other]) -> "Event[_Other]":
        return Event(self.type, wrap(self.line) if self.line else None, self.time_s, self.text, self.error)


@dataclass
class _Progress:
    """How much of one line has been announced."""

    line: LineState
    started: bool = False
    words: int = 0
    cues: set[int] = field(default_factory=set)

    def coming(self) -> tuple[Event[LineState], int] | None:
        """The next timed event, with the index of its word or cue."""
        line = self.line
        if not self.started:
            return Event("started", line), 0
        found = [(Event("word", line, w.start_s, w.text), self.words) for w in line.words[self.words : self.words + 1]]
        found += [
            (Event("gesture", line, cue.stroke_s, cue.gesture), index)
            for index, cue in enumerate(line.cues)
            if index not in self.cues
        ]
        return min(found, key=lambda pair: pair[0].time_s, default=None)

    def until(self, position_s: float) -> list[Event[LineState]]:
        events = []
        while (coming := self.coming()) and coming[0].time_s <= position_s:
            event, index = coming
            events.append(event)
            self.started = True
            self.words += event.type == "word"
            if event.type == "gesture":
                self.cues.add(index)
        return events


class LineQueue:
    """One reader's lines as they start, from those now playing. The link's thread calls `add` under the lock."""

    def __init__(self, character: "CharacterState") -> None:
        self._character = character
        self._lines = deque((line for line in character.lines.values() if line.started), _MAX_UNREAD_LINES)

    def add(self, line: LineState) -> None:
        self._lines.append(line)

    def readable(self) -> Future[None]:
        return self._character.when(lambda: self._lines)

    def take(self) -> LineState:
        return self._lines.popleft()


class EventQueue:
    """One reader's events. The link's thread calls `note` and `note_error` under the session's lock."""

    def __init__(self, character: "CharacterState") -> None:
        self._character = character
        self._ready: deque[Event[LineState]] = deque(maxlen=_MAX_UNREAD_EVENTS)
        self._playing: dict[LineState, _Progress] = {}
        self._changed = False
        for line in character.lines.values():
            if line.started:
                self._add(line, line.position_s)

    def note(self, item_type: str, line: LineState) -> None:
        """The line has just taken an item of this type."""
        if item_type == "frames" or not line.realtime:
            return
        self._changed = True
        if item_type == "started":
            self._add(line, None)
        elif item_type == "clock" and line.joined_at_s is not None and line in self._playing:
            if not self._playing[line].started:
                self._add(line, line.joined_at_s)
        elif item_type == "underrun":
            self._catch_up()
            self._ready.append(Event("underrun", line, line.position_s))
        elif item_type == "ended":
            progress = self._playing.pop(line, None)
            if progress and (line.clock or line.played_s):
                # A named gesture may land just after the line that began it.
                self._ready += progress.until(math.inf if line.reason == "finished" else line.position_s)
            self._ready.append(Event("ended" if line.reason == "finished" else "interrupted", line, line.position_s))

    def note_error(self, error: KinesicError, line: LineState | None) -> None:
        self._catch_up()
        self._changed = True
        self._ready.append(Event("error", line, line.position_s if line else 0.0, str(error), error))

    def take(self) -> Event[LineState] | tuple[Future[None], float | None]:
        """The next event. Or else a future to wait for, and the longest to wait."""
        with self._character.lock:
            wait_s = self._catch_up()
            if self._ready:
                return self._ready.popleft()
            self._character.check()
            self._changed = False
            return self._character.when(lambda: self._changed or self._character.error), wait_s

    def _add(self, line: LineState, joined_at_s: float | None) -> None:
        progress = self._playing[line] = _Progress(line)
        if joined_at_s is not None and joined_at_s > 0:
            self._ready += progress.until(joined_at_s)[:1]  # That it started, and nothing that came before.

    def _catch_up(self) -> float | None:
        """Announce what is due. Returns the seconds until more is, if the clock is running."""
        progress = next(iter(self._playing.values()), None)
        if progress is None or progress.line.clock is None:
            return None
        position_s = progress.line.clock.read(self._character.session.now())
        self._ready += progress.until(position_s)
        coming = progress.coming()
        return coming[0].time_s - position_s if coming and not progress.line.clock.paused else None
