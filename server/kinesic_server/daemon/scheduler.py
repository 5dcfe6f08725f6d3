"""Decides what to work on next: live lines by earliest deadline, then word times, then baked lines."""

import logging
import math
from collections import deque
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import takewhile

from kinesic import protocol
from kinesic.arrays import Floats
from kinesic.direction import Direction
from kinesic_server.daemon.character import Character
from kinesic_server.daemon.faults import FAILED
from kinesic_server.daemon.line import Line
from kinesic_server.daemon.load import Load
from kinesic_server.engine import Engine, Performer

_log = logging.getLogger("kinesic")
_BAKE_STEPS = 96
"""In one go, over all baked lines: little enough that live lines do not notice."""


@dataclass(eq=False)
class _Bake:
    character: Character
    line: Line
    seed: int
    direction: Direction
    performer: Performer | None = None


class Scheduler:
    def __init__(self, engine: Engine, load: Load) -> None:
        self._engine, self._load = engine, load
        self._deadlines_s: dict[Character, float] = {}
        self._unfitted: deque[tuple[Character, Line]] = deque()
        self._bakes: list[_Bake] = []
        self.steps = self.late_steps = 0
        """Live ones, so far."""

    @property
    def busy(self) -> bool:
        """Whether live lines wait for a step."""
        return bool(self._deadlines_s)

    @property
    def _batch_size(self) -> int:
        """A larger batch costs less for each character, but a new line waits longer for it to end."""
        return self._engine.max_batch if self._load.crowded else math.ceil(self._engine.max_batch / 2)

    def advance(self, character: Character, now_s: float) -> None:
        """Bring a character up to date, and book its next step if it needs one."""
        if character.advance(now_s):
            self._deadlines_s[character] = now_s + character.margin_s(now_s)
        else:
            self._deadlines_s.pop(character, None)

    def forget(self, character: Character) -> None:
        self._deadlines_s.pop(character, None)

    def add_bake(self, character: Character, line: Line) -> None:
        self._bakes.append(_Bake(character, line, character.seed, character.direction))

    def add_fit(self, character: Character, line: Line) -> None:
        """Fit a closed line's words to its audio. Once the line is playing, that waits for spare time."""
        if line.needs_fit and line.realtime and line.started:
            self._unfitted.append((character, line))
        else:
            line.fit_words()

    def fit_next(self) -> bool:
        """Returns whether there was anything to do."""
        if not self._unfitted:
            return False
        character, line = self._unfitted.popleft()
        with self._load.aside():
            character.fit_words(line)
        return True

    def step_live(self, now_s: float) -> list[Character]:
        """Run one batch. Returns those whose lines started with it, which should not wait for the others."""
        due = sorted(self._deadlines_s, key=self._deadlines_s.__getitem__)
        # A line's first frames go in a small, quick batch. Other batches are of even size, as each has a fixed cost.
        starting = list(takewhile(lambda character: not character.playing[-1].started, due[: self._batch_size]))
        batch = starting or due[: math.ceil(len(due) / math.ceil(len(due) / self._batch_size))]
        # First steps cost several times as much as the rest, and say little about how many characters fit.
        self._load.steps += 0 if starting else len(batch)
        with self._load.aside() if starting else nullcontext():
            self._step_live(batch, now_s)
        return starting

    def _step_live(self, batch: list[Character], now_s: float) -> None:
        lines = [character.playing[-1] for character in batch]
        self.steps += len(batch)
        if self._deadlines_s[batch[0]] < now_s:
            self.late_steps += sum(
                # A line that has waited for its audio is late through no fault of ours.
                self._deadlines_s[character] < now_s and line.started and line.underrun_at != line.sent
                for character, line in zip(batch, lines, strict=True)
            )
        if stepped := self._step(batch, lines, [c.performer for c in batch if c.performer], 1, now_s):
            rotations, counts = stepped
            encoded = protocol.encode_frames(rotations)
            size = len(encoded) // len(batch)
            for row, (character, count) in enumerate(zip(batch, counts, strict=True)):
                character.stepped(encoded[row * size : row * size + count * protocol.FRAME_BYTES])
        for character in batch:
            self.advance(character, now_s)

    def step_bakes(self, now_s: float) -> bool:
        """Run one batch of baked lines. Returns whether there was anything to do."""
        if batch := self._ready_bakes():
            with self._load.aside():
                self._step_bakes(batch, now_s)
        return bool(batch)

    def _step_bakes(self, batch: list[_Bake], now_s: float) -> None:
        lines, performers = [bake.line for bake in batch], []
        for bake in batch:
            assert bake.line.speech
            if bake.performer is None:
                bake.performer = self._engine.performer(bake.seed, bake.direction)
                bake.performer.begin(bake.line.speech)
            performers.append(bake.performer)
        steps = min(max(1, _BAKE_STEPS // len(batch)), *(line.speech.ready_steps for line in lines if line.speech))
        if stepped := self._step([bake.character for bake in batch], lines, performers, steps, now_s):
            for bake, rotations, count in zip(batch, *stepped, strict=True):
                precise = bool(bake.line.request and bake.line.request.precise)
                bake.line.add_frames(protocol.encode_frames(rotations[:count], precise))
                self._send_baked(bake)

    def _ready_bakes(self) -> list[_Bake]:
        """The first that can go on, up to a batch. Those behind them are not looked at, as there may be thousands."""
        ready, kept, seen = list[_Bake](), [], 0
        for bake in self._bakes:
            if len(ready) == min(self._batch_size, _BAKE_STEPS):
                break
            line, seen = bake.line, seen + 1
            if bake.character.lines.get(line.name) is line and line.ready and line.speech:
                if line.speech.finished:
                    self._send_baked(bake)
                elif line.creator and not line.creator.backed_up:
                    ready.append(bake)
            if bake.character.lines.get(line.name) is line:
                kept.append(bake)
            elif bake.performer:
                bake.performer.release()
        self._bakes[:seen] = kept
        return ready

    @staticmethod
    def _send_baked(bake: _Bake) -> None:
        line = bake.line
        assert line.speech
        for item in [*line.news(), *line.frames_until(line.speech.made)]:
            bake.character.publish(line, item)
        if line.complete:
            bake.character.end(line, "finished", line.duration_s)

    def _step(
        self, characters: list[Character], lines: list[Line], performers: list[Performer], steps: int, now_s: float
    ) -> tuple[Floats, list[int]] | None:
        """(B, frames, 55, 4) poses and how many of each row belong to its line, or None if the model failed."""
        speeches = [line.speech for line in lines if line.speech]
        before = [speech.made for speech in speeches]
        try:
            rotations = self._engine.step(performers, steps)
        except Exception:
            _log.exception("the model failed")
            for character, line in zip(characters, lines, strict=True):
                if line.creator:
                    line.creator.send_error("internal", FAILED, character=character.name, line=line.name)
                character.stop(line, "failed", now_s)
            return None
        return rotations, [speech.made - made for speech, made in zip(speeches, before, strict=True)]
