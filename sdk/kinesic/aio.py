"""The asyncio client. It has the names and meanings of the blocking one, `kinesic.client.blocking`."""

from asyncio import CancelledError, wait_for, wrap_future
from collections.abc import AsyncIterator, Generator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, Unpack

from kinesic.client.characters import (
    BakeOptions,
    BaseCharacter,
    CharacterOptions,
    DirectionFields,
    ListenOptions,
    SayOptions,
    SpeakOptions,
)
from kinesic.client.events import Event, EventQueue
from kinesic.client.lines import BaseLine, Frame, Pcm, Words
from kinesic.client.link import DEFAULT_URL, CaFile, Link
from kinesic.client.waiting import check_timeout

if TYPE_CHECKING:
    from kinesic.clip import Clip


class Line(BaseLine):
    async def __aiter__(self) -> AsyncIterator[Frame]:
        while True:
            await wrap_future(self._state.readable())
            if (frames := self._state.read()) is None:
                return
            for frame in frames:
                if not self._state.is_stale(frame):
                    yield frame

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        await wrap_future(self._state.opened())
        return self

    async def __aexit__(self, error_type: object, *_: object) -> None:
        self._state.leave_block(failed=error_type is not None)

    async def push(self, audio: Pcm) -> None:
        self._state.push(audio)

    async def set_text(self, text: str | None = None, words: Words | None = None) -> None:
        self._state.set_text(text, words)

    async def close(self) -> None:
        self._state.close()

    async def interrupt(self, played_s: float | None = None) -> None:
        self._state.interrupt(played_s)

    async def wait(self, timeout: float | None = None) -> float:
        check_timeout(timeout)
        await wait_for(wrap_future(self._state.ended()), timeout)
        return self.position_s


async def _events(queue: EventQueue) -> AsyncIterator[Event[Line]]:
    while True:
        if isinstance(taken := queue.take(), Event):
            yield taken.with_line(Line)
        else:
            with suppress(TimeoutError):
                await wait_for(wrap_future(taken[0]), taken[1])


class Character(BaseCharacter):
    async def say(self, text: str | None = None, **options: Unpack[SayOptions]) -> Line:
        line = self._state.say(text, options)
        await wrap_future(line.accepted())
        return Line(line)

    def speak(self, sample_rate: int, **options: Unpack[SpeakOptions]) -> Line:
        """Use it with `async with`, or await it."""
        return Line(self._state.speak(sample_rate, options))

    def listen(self, sample_rate: int, **options: Unpack[ListenOptions]) -> Line:
        return Line(self._state.speak(sample_rate, options, listening=True))

    async def bake(self, text: str | None = None, **options: Unpack[BakeOptions]) -> "Clip":
        line = self._state.bake(text, options)
        await wrap_future(line.ended())
        return line.clip()

    async def gesture(self, name: str) -> None:
        self._state.gesture(name)

    async def direct(self, **fields: Unpack[DirectionFields]) -> None:
        self._state.direct(fields)

    async def interrupt(self, played_s: float | None = None) -> None:
        self._state.interrupt(played_s)

    async def pause(self) -> None:
        self._state.pause(True)

    async def resume(self) -> None:
        self._state.pause(False)

    async def leave(self) -> None:
        self._state.leave()

    def events(self) -> AsyncIterator[Event[Line]]:
        return _events(self._state.events())

    def lines(self) -> AsyncIterator[Line]:
        self._state.follow()
        return self._lines()

    async def _lines(self) -> AsyncIterator[Line]:
        while True:
            await wrap_future(self._state.line_started())
            yield Line(self._state.next_line())


class Client:
    """Connects when it is awaited or entered."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        try:
            await wrap_future(self._link.start())
        except CancelledError:
            self._link.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def gestures(self) -> tuple[str, ...]:
        return self._link.session.gestures

    @property
    def connected(self) -> bool:
        return self._link.session.connected and not self._link.session.error

    def character(self, name: str, **options: Unpack[CharacterOptions]) -> Character:
        return Character(self._link.session.character(name, options))

    async def close(self) -> None:
        await wrap_future(self._link.close())


def connect(
    url: str = DEFAULT_URL, *, token: str | None = None, timeout: float = 10.0, ca_file: CaFile = None
) -> Client:
    return Client(Link.to(url, token, timeout, ca_file))
