"""A LiveKit Agents audio output, and an agent whose text may hold gesture tags."""

from collections.abc import AsyncGenerator, AsyncIterable, Callable
from contextlib import aclosing
from functools import partial
from typing import Any

from livekit import rtc
from livekit.agents import Agent, ModelSettings
from livekit.agents.types import USERDATA_TIMED_TRANSCRIPT
from livekit.agents.utils import is_given
from livekit.agents.voice.io import AudioOutput, AudioOutputCapabilities

from kinesic import aio
from kinesic.errors import InputError
from kinesic.integrations.relay import Relay, Utterance
from kinesic.llm import TagFilter
from kinesic.tts import Span

_USERDATA_TAGS = "kinesic.tags"


class KinesicAudioOutput(AudioOutput):
    """Makes `character` gesture to the speech that passes through to `next_in_chain`.

    `voice_delay_s` is how long the voice takes from there to the listener. Leave it out if the game reports that.
    """

    def __init__(
        self,
        client: aio.Client,
        character: str,
        next_in_chain: AudioOutput | None,
        *,
        voice_delay_s: float | None = None,
    ) -> None:
        if next_in_chain is None:
            raise InputError("there is no audio output to wrap: start the session first")
        self._relay = Relay(client, character, voice_delay_s)
        super().__init__(label="Kinesic", capabilities=AudioOutputCapabilities(pause=True), next_in_chain=next_in_chain)
        assert self.next_in_chain
        self._sink = self.next_in_chain
        self._utterance: Utterance | None = None
        self._waiting: list[Callable[[], None]] | None = None  # Until the voice starts, which may wait for a listener.

    @property
    def sample_rate(self) -> int | None:
        return self._sink.sample_rate

    async def capture_frame(self, frame: rtc.AudioFrame) -> None:
        if self._utterance is None:
            self._utterance, self._waiting = Utterance(), self._waiting or []
        self._once_started(partial(self._take, self._utterance, frame))
        await self._sink.capture_frame(frame)
        await super().capture_frame(frame)

    def flush(self) -> None:
        super().flush()
        if self._utterance:
            self._once_started(partial(self._relay.close, self._utterance))
        self._utterance = None
        self._sink.flush()

    def clear_buffer(self) -> None:
        self._utterance = self._waiting = None
        self._relay.interrupt()
        self._sink.clear_buffer()

    def pause(self) -> None:
        super().pause()
        self._relay.pause()

    def resume(self) -> None:
        super().resume()
        self._relay.resume()

    def on_playback_started(self, *, created_at: float) -> None:
        waiting, self._waiting = self._waiting, None
        for call in waiting or []:
            call()
        super().on_playback_started(created_at=created_at)

    def _once_started(self, call: Callable[[], None]) -> None:
        if self._waiting is None:
            call()
        else:
            self._waiting.append(call)

    def _take(self, utterance: Utterance, frame: rtc.AudioFrame) -> None:
        if tags := frame.userdata.get(_USERDATA_TAGS):
            utterance.text = tags.script
        for text in frame.userdata.get(USERDATA_TIMED_TRANSCRIPT, []):
            before = utterance.spans[-1] if utterance.spans else Span("", 0)
            start_s = text.start_time if is_given(text.start_time) else before.end_s or before.start_s
            end_s = max(start_s, text.end_time) if is_given(text.end_time) else None
            utterance.spans.append(Span(str(text), start_s, end_s))
        self._relay.retime(utterance)
        self._relay.push(utterance, bytes(frame.data), frame.sample_rate, frame.num_channels)


class GesturingAgent(Agent):
    """Keeps gesture tags out of the voice and the transcript, and hands them to a `KinesicAudioOutput`."""

    def __init__(self, client: aio.Client, character: str, **options: Any) -> None:
        """`options` are those of `Agent`."""
        super().__init__(**options)
        self._relay, self._gestures = Relay(client, character), client.gestures

    async def tts_node(self, text: AsyncIterable[str], model_settings: ModelSettings) -> AsyncGenerator[rtc.AudioFrame]:
        tags, output = TagFilter(self._gestures), self.session.output.audio
        async with aclosing(Agent.default.tts_node(self, tags.astream(text), model_settings)) as frames:
            async for frame in _resampled(frames, output.sample_rate if output else None):
                # Replies are made ahead and may be dropped, so each carries its own tags.
                frame.userdata[_USERDATA_TAGS] = tags
                yield frame
        self._relay.gesture(tags.lone_gestures)

    def transcription_node(self, text: AsyncIterable[str], model_settings: ModelSettings) -> AsyncIterable[str]:
        return TagFilter(self._gestures).astream(text)


async def _resampled(frames: AsyncIterable[rtc.AudioFrame], sample_rate: int | None) -> AsyncGenerator[rtc.AudioFrame]:
    """LiveKit would do this later, and drop the frames' words and tags."""
    resampler: rtc.AudioResampler | None = None
    userdata: dict[str, Any] = {}

    def with_userdata(made: list[rtc.AudioFrame]) -> list[rtc.AudioFrame]:
        if made:
            made[0].userdata.update(userdata)
            userdata.clear()
        return made

    async for frame in frames:
        if sample_rate in (None, frame.sample_rate):
            yield frame
            continue
        resampler = resampler or rtc.AudioResampler(frame.sample_rate, sample_rate, num_channels=frame.num_channels)
        texts = [*userdata.get(USERDATA_TIMED_TRANSCRIPT, []), *frame.userdata.get(USERDATA_TIMED_TRANSCRIPT, [])]
        userdata.update(frame.userdata | {USERDATA_TIMED_TRANSCRIPT: texts})
        for made in with_userdata(resampler.push(frame)):
            yield made
    for made in with_userdata(resampler.flush() if resampler else []):
        yield made
