"""The blocking client. Its objects may be used from several threads."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import TYPE_CHECKING, Self, Unpack

from kinesic.client.characters import (
    BakeOptions,
    BaseCharacter,
    CharacterOptions,
    DirectionFields,
    ListenOptions,
    SayOptions,
    SpeakOptions,
)
from kinesic.client.events import Event, EventQueue, LineQueue
from kinesic.client.lines import BaseLine, Frame, Pcm, Words
from kinesic.client.link import DEFAULT_URL, BaseClient, CaFile, Link
from kinesic.client.waiting import check_timeout

if TYPE_CHECKING:
    from kinesic.clip import Clip


def _wait(future: Future[None], timeout_s: float | None = None) -> None:
    end = time.monotonic() + (float("inf") if timeout_s is None else timeout_s)
    # In short waits, since Ctrl-C cannot break into one on Windows.
    while not future.done():
        if not wait([future], max(0, min(0.2, end - time.monotonic()))).done and time.monotonic() >= end:
            future.cancel()
            raise TimeoutError(f"the line did not end within {timeout_s} s")
    future.result()


class Line(BaseLine):
    """Iterate over it for every frame, as they arrive. As a context manager it closes its audio at the end."""

    def __iter__(self) -> Iterator[Frame]:
        while not self._state.exhausted:
            _wait(self._state.readable())
            yield from self._state.read()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._state.leave_block(failed=error_type is not None)

    def push(self, audio: Pcm) -> None:
        """Add audio: bytes in the line's encoding, cut anywhere, or an array of floats or int16."""
        self._state.push(audio)

    def set_text(self, text: str | None = None, words: Words | None = None) -> None:
        """Replace the line's text or word times, when they come after its audio."""
        self._state.set_text(text, words)

    def close(self) -> None:
        """There is no more audio."""
        self._state.close()

    def interrupt(self, played_s: float | None = None) -> None:
        """End this line alone, playing or queued. `played_s` is how much was heard, if its clock cannot know."""
        self._state.interrupt(played_s)

    def wait(self, timeout: float | None = None) -> float:
        """Until the line has been played or interrupted. Returns how many seconds of it were played."""
        check_timeout(timeout)
        _wait(self._state.ended(), timeout)
        return self.position_s


def _events(queue: EventQueue) -> Iterator[Event[Line]]:
    while True:
        if isinstance(taken := queue.take(), Event):
            yield taken.with_line(Line)
        else:
            with suppress(TimeoutError):
                _wait(*taken)


def _lines(queue: LineQueue) -> Iterator[Line]:
    while True:
        _wait(queue.readable())
        yield Line(queue.take())


class Character(BaseCharacter):
    def say(self, text: str | None = None, **options: Unpack[SayOptions]) -> Line:
        """Queue a whole line of text, `audio` or both. Returns once the daemon has accepted it."""
        line = self._state.say(text, options)
        with line.handing_over():
            _wait(line.accepted())
        return Line(line)

    def speak(self, sample_rate: int, **options: Unpack[SpeakOptions]) -> Line:
        """Queue a line whose audio you `push`."""
        line = self._state.speak(sample_rate, options)
        with line.handing_over():
            _wait(line.opened())
        return Line(line)

    def listen(self, sample_rate: int, **options: Unpack[ListenOptions]) -> Line:
        """Queue a line in which the character listens to the voice that you `push`."""
        return Line(self._state.speak(sample_rate, options, listening=True))

    def bake(self, text: str | None = None, **options: Unpack[BakeOptions]) -> "Clip":
        """A whole line's motion, unpaced, from the character's seed and direction."""
        line = self._state.bake(text, options)
        with line.handing_over():
            _wait(line.ended())
        return line.clip()

    def gesture(self, name: str) -> None:
        """Play a named gesture now."""
        self._state.gesture(name)

    def direct(self, **fields: Unpack[DirectionFields]) -> None:
        """Change how the character performs, also in mid-line."""
        self._state.direct(fields)

    def interrupt(self, played_s: float | None = None) -> None:
        """End the current line and those queued. `played_s` is how much was heard, if its clock cannot know."""
        self._state.interrupt(played_s)

    def pause(self) -> None:
        """Stop the character's lines where they are, for every subscriber, until `resume`."""
        self._state.pause(True)

    def resume(self) -> None:
        self._state.pause(False)

    def leave(self) -> None:
        """Stop following the character. Without other subscribers it expires."""
        self._state.leave()

    def events(self) -> Iterator[Event[Line]]:
        """What happens from now on, each at its moment, whoever makes the lines."""
        return _events(self._state.events())

    def lines(self) -> Iterator[Line]:
        """The lines now playing and every later one, as they start, whoever makes them."""
        return _lines(self._state.follow())


class Client(BaseClient):
    def __init__(self, link: Link) -> None:
        super().__init__(link)
        _wait(link.start())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def character(self, name: str, **options: Unpack[CharacterOptions]) -> Character:
        """Create a character or join it. Options that you leave out stay as they are."""
        return Character(self._link.session.character(name, options))

    def close(self) -> None:
        """Hang up. A daemon goes on to play the lines that it has."""
        _wait(self._link.close())


def connect(
    url: str = DEFAULT_URL, *, token: str | None = None, timeout: float = 10.0, ca_file: CaFile = None
) -> Client:
    """Connect to a daemon at `ws://HOST:PORT/SCENE`, or over ZeroMQ at `tcp://HOST:PORT/SCENE`."""
    return Client(Link.to(url, token, timeout, ca_file))
