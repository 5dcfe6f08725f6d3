"""Pipecat frame processors."""

from collections import deque

from pipecat.frames.frames import (
    AggregatedTextFrame,
    CancelFrame,
    EndFrame,
    Frame,
    InterruptionFrame,
    LLMFullResponseEndFrame,
    LLMTextFrame,
    TTSAudioRawFrame,
    TTSSpeakFrame,
    TTSStoppedFrame,
    TTSTextFrame,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor

from kinesic import aio
from kinesic.integrations.relay import Relay, Utterance
from kinesic.llm import TagFilter
from kinesic.script import gap_between, without_tags
from kinesic.tts.spans import Span, usual_length_s

_WAITING_REPLIES = 64
_FASTEST_PACE = 3


class TagProcessor(FrameProcessor):
    """Takes gesture tags out of the text on its way to the TTS. Get it from `KinesicProcessor.tag_filter`."""

    def __init__(self, relay: Relay, gestures: tuple[str, ...]) -> None:
        super().__init__()
        self._relay, self._gestures = relay, gestures
        self._replies: deque[TagFilter] = deque(maxlen=_WAITING_REPLIES)
        self._streaming: TagFilter | None = None

    def restore(self, sentence: str) -> str:
        """A sentence that the TTS is about to say, with its tags back in."""
        scripts = (reply.restore(sentence) for reply in self._replies)
        return next((script for script in scripts if script is not None), without_tags(sentence))

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, InterruptionFrame):
            self._replies.clear()
            self._streaming = None
        elif direction is FrameDirection.UPSTREAM:
            pass
        elif isinstance(frame, LLMTextFrame) and not frame.skip_tts:
            self._streaming = self._streaming or self._begin()
            frame.text = self._streaming.feed(frame.text)
            if not frame.text:
                return
        elif isinstance(frame, LLMFullResponseEndFrame) and (reply := self._streaming):
            self._streaming = None
            if rest := reply.flush():
                await self.push_frame(LLMTextFrame(rest))
            self._relay.gesture(reply.lone_gestures)
        elif isinstance(frame, TTSSpeakFrame):
            reply = self._begin()
            frame.text = "".join(reply.stream([frame.text]))
            if reply.lone_gestures:
                self._relay.gesture(reply.lone_gestures)
                return
        await self.push_frame(frame, direction)

    def _begin(self) -> TagFilter:
        self._replies.append(TagFilter(self._gestures))
        return self._replies[-1]


class KinesicProcessor(FrameProcessor):
    """Makes `character` gesture to the speech that passes through. It goes between the TTS and the transport's output.

    `voice_delay_s` is how long the voice takes from there to the listener. Leave it out if the game reports that.
    """

    def __init__(self, client: aio.Client, character: str, *, voice_delay_s: float | None = None) -> None:
        super().__init__()
        self._relay = Relay(client, character, voice_delay_s)
        self.tag_filter = TagProcessor(self._relay, client.gestures)
        """Put this between the LLM and the TTS."""
        self._last_word_ns = 0
        self._begin()

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        match frame:
            case InterruptionFrame() | CancelFrame():
                self._relay.interrupt()
                if self._utterance.interruptible:
                    self._last_word_ns = 0
                    self._begin()
            case _ if direction is FrameDirection.UPSTREAM:
                pass
            case TTSAudioRawFrame():
                self._start_ns()
                self._utterance.interruptible = frame.interruptible
                self._relay.push(self._utterance, frame.audio, frame.sample_rate, frame.num_channels)
            case TTSTextFrame():
                self._time(frame)
                self._relay.retime(self._utterance)
            case AggregatedTextFrame(will_be_spoken=True):
                self._announce(frame)
                self._relay.retime(self._utterance)
            case TTSStoppedFrame() | LLMFullResponseEndFrame() | EndFrame():
                self._relay.close(self._utterance)
                self._begin()
        await self.push_frame(frame, direction)

    async def cleanup(self) -> None:
        await super().cleanup()  # type: ignore[no-untyped-call]
        await self._relay.finish()

    def _begin(self) -> None:
        self._utterance = Utterance()
        self._first_ns: int | None = None
        self._sentences_timed = True

    def _start_ns(self) -> int:
        """Where on Pipecat's clock the TTS put this utterance's start: now, or at the last word of the one before."""
        if self._first_ns is None:
            self._first_ns = max(self.get_clock().get_time(), self._last_word_ns)
        return self._first_ns

    def _announce(self, frame: AggregatedTextFrame) -> None:
        utterance, script = self._utterance, self.tag_filter.restore(frame.text)
        utterance.text = utterance.text + gap_between(utterance.text, script) + script if utterance.text else script
        # A TTS that has word times stamps its sentences too.
        if frame.pts is None and self._sentences_timed:
            utterance.spans.append(Span(frame.text + " ", utterance.audio_s))

    def _time(self, frame: TTSTextFrame) -> None:
        spans = self._utterance.spans
        if frame.pts is not None:
            gap = gap_between(spans[-1].text, frame.text) if spans and not frame.includes_inter_frame_spaces else ""
            spans.append(Span(gap + frame.text, max(frame.pts - self._start_ns(), 0) / 1e9))
            self._last_word_ns = frame.pts
        elif spans and spans[-1].end_s is None:
            # Most services send this after a sentence's audio. Those that send it at once tell nothing of its times.
            if (self._utterance.audio_s - spans[-1].start_s) * _FASTEST_PACE > usual_length_s(spans[-1].text):
                spans[-1] = spans[-1]._replace(end_s=self._utterance.audio_s)
            else:
                spans.clear()
                self._sentences_timed = False
