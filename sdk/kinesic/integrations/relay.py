"""Copies an agent's speech to a character, while the voice goes to the listener by the agent's own path."""

import asyncio
import logging
import math
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

from kinesic import aio
from kinesic.errors import DaemonError, InputError, KinesicError
from kinesic.script import SPELLING
from kinesic.tts import Span, words_of

_TEXT_INTERVAL_S = 0.1
"""The daemon reads a line's whole text again at each change, so changes are gathered."""
_SHORTEST_STALL_S = 0.03
_MAX_DELAY_S = 10

_log = logging.getLogger("kinesic")


@dataclass(eq=False)
class Utterance:
    """One reply. Change `text` and `spans` as they become known, and then call `Relay.retime`."""

    text: str | None = None
    spans: list[Span] = field(default_factory=list)
    """With their own spaces."""
    interruptible: bool = True
    audio_s: float = 0.0
    closed: bool = False
    line: aio.Line | None = None
    sent: object = None
    text_due: bool = False


class _Lane:
    """Calls that are made in the order they were asked for, each after a delay."""

    def __init__(self, delay_s: float, failed: Callable[[KinesicError], None]) -> None:
        self._delay_s, self._failed = delay_s, failed
        self._calls: deque[tuple[float, Callable[[], Awaitable[object]]]] = deque()
        self._task: asyncio.Task[None] | None = None

    def add(self, call: Callable[[], Awaitable[object]]) -> None:
        self._calls.append((_now_s() + self._delay_s, call))
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run())

    async def drained(self) -> None:
        if self._task:
            await self._task

    async def _run(self) -> None:
        while self._calls:
            due_s, call = self._calls.popleft()
            if due_s > _now_s():
                await asyncio.sleep(due_s - _now_s())
            try:
                await call()
            except KinesicError as error:
                self._failed(error)


class Relay:
    """Nothing here waits for the daemon or raises for it: an agent whose character is gone keeps its voice.

    With `voice_delay_s` it owns each line's clock, which it sets that much behind the audio's leaving the agent.
    """

    def __init__(self, client: aio.Client, character: str, voice_delay_s: float | None = None) -> None:
        if not isinstance(client, aio.Client):
            raise InputError("the client must be one from kinesic.aio.connect()")
        delay_s = 0.0 if voice_delay_s is None else voice_delay_s
        if not (isinstance(delay_s, int | float) and 0 <= delay_s <= _MAX_DELAY_S):
            raise InputError(f"voice_delay_s must be None or from 0 to {_MAX_DELAY_S} seconds, not {voice_delay_s!r}")
        self._client = client
        self._character = client.character(character, frames=False)
        self._owns_clock, self._delay_s = voice_delay_s is not None, delay_s
        self._now, self._soon, self._when_heard = (_Lane(s, self._warn) for s in (0, _TEXT_INTERVAL_S, delay_s))
        self._utterances: list[Utterance] = []
        self._dry_at_s = -math.inf  # When the last of the audio will have left.
        self._paused_at_s: float | None = None
        self._warned = False

    def push(self, utterance: Utterance, pcm16: bytes, sample_rate: int, channels: int) -> None:
        if not pcm16 or utterance.closed:
            return
        position_s, length_s = utterance.audio_s, len(pcm16) / (2 * channels * sample_rate)
        dry_at_s = self._dry_at_s
        leaves_at_s = max(dry_at_s, _now_s() if self._paused_at_s is None else self._paused_at_s)
        utterance.audio_s, self._dry_at_s = position_s + length_s, leaves_at_s + length_s
        if not position_s:
            self._open(utterance, sample_rate, channels)
            self._report(utterance, 0, leaves_at_s)
        if not _is_live(utterance):
            return
        assert utterance.line
        self._now.add(partial(utterance.line.push, pcm16))
        at = asyncio.get_running_loop().call_at
        stalled = position_s and leaves_at_s - dry_at_s > _SHORTEST_STALL_S
        if stalled:
            at(dry_at_s + self._delay_s, self._report, utterance, position_s, None)
        if stalled or not position_s:
            at(leaves_at_s + self._delay_s, self._report, utterance, position_s, leaves_at_s)

    def retime(self, utterance: Utterance) -> None:
        if utterance.line and not utterance.text_due:
            utterance.text_due = True
            self._soon.add(partial(self._send_text, utterance))

    def close(self, utterance: Utterance) -> None:
        """There is no more audio."""
        utterance.closed = True
        if utterance.line:
            self._now.add(utterance.line.close)
            self._now.add(partial(self._send_text, utterance))

    def gesture(self, names: list[str]) -> None:
        for name in names:
            self._when_heard.add(partial(self._character.gesture, name))

    def interrupt(self) -> None:
        """The audio that has not left is dropped. What is on its way is still heard, and so still gestured."""
        cut = [utterance for utterance in self._utterances if utterance.interruptible]
        if len(cut) == len(self._utterances):
            self._dry_at_s = -math.inf
        for utterance in reversed(cut):
            utterance.closed = True
            self._utterances.remove(utterance)
            assert utterance.line
            self._when_heard.add(utterance.line.interrupt)

    def pause(self) -> None:
        if self._paused_at_s is None:
            self._paused_at_s = _now_s()
            self._when_heard.add(self._character.pause)

    def resume(self) -> None:
        if self._paused_at_s is not None:
            self._dry_at_s += _now_s() - self._paused_at_s
            self._paused_at_s = None
            self._when_heard.add(self._character.resume)

    async def finish(self) -> None:
        """Wait until all that was asked for has been sent."""
        for lane in (self._now, self._soon, self._when_heard):
            await lane.drained()

    def _open(self, utterance: Utterance, sample_rate: int, channels: int) -> None:
        self._warned = False
        try:
            if not self._client.connected:  # The line would wait for the daemon, and play long after its voice.
                raise DaemonError("the daemon cannot be reached")
            self._character = self._client.character(self._character.name)  # A full daemon may have refused it.
            utterance.line = self._character.speak(sample_rate, channels=channels)
        except KinesicError as error:
            self._warn(error)
            return
        self._utterances = [*filter(_is_live, self._utterances), utterance]
        self._now.add(partial(self._send_text, utterance))

    def _report(self, utterance: Utterance, position_s: float, left_at_s: float | None) -> None:
        """This position left the agent at that time, or with None is where the voice has stopped."""

        async def report() -> None:
            if utterance.line and _is_live(utterance):
                since_s = 0 if left_at_s is None else _now_s() - left_at_s - self._delay_s
                utterance.line.report(position_s + since_s, paused=left_at_s is None)

        if self._owns_clock:
            self._now.add(report)

    async def _send_text(self, utterance: Utterance) -> None:
        utterance.text_due = False
        text = utterance.text if SPELLING.search(utterance.text or "") else None
        spans = [*utterance.spans, Span("", utterance.audio_s)] if utterance.closed else list(utterance.spans)
        if utterance.line and _is_live(utterance) and utterance.sent != (text, spans):
            utterance.sent = text, spans
            # With no words the daemon estimates their times, and fits them to the audio once that is whole.
            if (words := words_of(spans, spaced=True)) or text:
                await utterance.line.set_text(text, words or None)

    def _warn(self, error: KinesicError) -> None:
        if not self._warned:
            _log.warning("the agent's gestures may be missing: %s", error)
        self._warned = True


def _is_live(utterance: Utterance) -> bool:
    return utterance.line is not None and utterance.line.played_s is None


def _now_s() -> float:
    return asyncio.get_running_loop().time()
