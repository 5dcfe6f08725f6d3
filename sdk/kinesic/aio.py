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
from kinesic.client.events import Event, EventQueue, LineQueue
from kinesic.client.lines import BaseLine, Frame, Pcm, Words
from kinesic.client.link import DEFAULT_URL, BaseClient, CaFile, Link
from kinesic.client.waiting import check_timeout

if TYPE_CHECKING:
    from kinesic.clip import Clip


class Line(BaseLine):
    async def __aiter__(self) -> AsyncIterator[Frame]:
        while not self._state.exhausted:
            await wrap_future(self._state.readable())
            for frame in self._state.read():
                yield frame

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    async def __aenter__(self) -> Self:
        with self._state.handing_over():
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


async def _lines(queue: LineQueue) -> AsyncIterator[Line]:
    while True:
        await wrap_future(queue.readable())
        yield Line(queue.take())


class Character(BaseCharacter):
    async def say(self, text: str | None = None, **options: Unpack[SayOptions]) -> Line:
        line = self._state.say(text, options)
        with line.handing_over():
            await wrap_future(line.accepted())
        return Line(line)

    def speak(self, sample_rate: int, **options: Unpack[SpeakOptions]) -> Line:
        """Use it with `async with`, or await it."""
        return Line(self._state.speak(sample_rate, options))

    def listen(self, sample_rate: int, **options: Unpack[ListenOptions]) -> Line:
        return Line(self._state.speak(sample_rate, options, listening=True))

    async def bake(self, text: str | None = None, **options: Unpack[BakeOptions]) -> "Clip":
        line = self._state.bake(text, options)
        with line.handing_over():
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
        return _lines(self._state.follow())


class Client(BaseClient):
    """Connects when it is awaited or entered."""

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

    def character(self, name: str, **options: Unpack[CharacterOptions]) -> Character:
        return Character(self._link.session.character(name, options))

    async def close(self) -> None:
        await wrap_future(self._link.close())


def connect(
    url: str = DEFAULT_URL, *, token: str | None = None, timeout: float = 10.0, ca_file: CaFile = None
) -> Client:
    return Client(Link.to(url, token, timeout, ca_file))
