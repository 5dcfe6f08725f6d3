import asyncio
import re
import time
from contextlib import asynccontextmanager

import pytest
import virtual_loop
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, AgentSession, tts
from livekit.agents.voice import TranscriptSynchronizer, io

import kinesic
from kinesic.integrations.livekit import GesturingAgent, KinesicAudioOutput

pytestmark = pytest.mark.usefixtures("offline")
RATE = 22050
SENTENCES = ["Good morning, my friend.", "It is this big, you see, and it grows a little more with every year."]
REPLY = "Good morning, my friend. It is this [big] big, you see, and it grows a little more with every [wave] year."


class KnownPiper(tts.TTS):
    """Piper's speech a sentence at a time. It keeps the true word times to itself."""

    def __init__(self, spoken):
        super().__init__(capabilities=tts.TTSCapabilities(streaming=False), sample_rate=RATE, num_channels=1)
        self.spoken, self.said = spoken, []

    def synthesize(self, text, *, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        self.said.append(text)
        return Sentence(tts=self, input_text=text, conn_options=conn_options)


class Sentence(tts.ChunkedStream):
    async def _run(self, output_emitter):
        output_emitter.initialize(request_id="piper", sample_rate=RATE, num_channels=1, mime_type="audio/pcm")
        output_emitter.push(self._tts.spoken(self.input_text)[0])


class Speaker(io.AudioOutput):
    """In the place of a room's track, whose listener takes a moment to subscribe."""

    def __init__(self, game, sample_rate):
        super().__init__(label="test", capabilities=io.AudioOutputCapabilities(pause=True), sample_rate=sample_rate)
        self.game, self.task, self.running = game, None, asyncio.Event()
        self.running.set()

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        if self.task is None:
            self.pcm, self.flushed, self.cleared = bytearray(), False, False
            self.task = asyncio.create_task(self.play())
        self.pcm += frame.data

    async def play(self):
        await asyncio.sleep(0 if self.game.replies else 0.4)
        self.game.new_reply()
        self.on_playback_started(created_at=time.time())
        while not self.cleared and (self.pcm or not self.flushed):
            if self.pcm and self.running.is_set():
                piece, self.pcm = bytes(self.pcm[:1000]), self.pcm[1000:]
                await self.game.play(piece, self.sample_rate)
            else:
                await asyncio.sleep(0.01)
        self.task = None
        self.on_playback_finished(playback_position=self.game.replies[-1].length_s, interrupted=self.cleared)

    def flush(self):
        super().flush()
        self.flushed = True

    def clear_buffer(self):
        self.cleared = True

    def pause(self):
        self.running.clear()

    def resume(self):
        self.running.set()


class Captions(io.TextOutput):
    def __init__(self):
        super().__init__(label="test", next_in_chain=None)
        self.text = ""

    async def capture_text(self, text):
        self.text += text

    def flush(self):
        pass


@asynccontextmanager
async def agent(game, service, rate, captions=None):
    async with game, game.connect() as client:
        session = AgentSession(tts=service, vad=None, turn_handling={"turn_detection": "manual"})
        # The chain that a room sets up.
        chain = TranscriptSynchronizer(next_in_chain_audio=Speaker(game, rate), next_in_chain_text=captions)
        session.output.audio, session.output.transcription = chain.audio_output, chain.text_output
        await session.start(GesturingAgent(client, "guide", instructions=""), record=False)
        session.output.audio = KinesicAudioOutput(
            client, "guide", session.output.audio, voice_delay_s=game.voice_delay_s
        )
        try:
            yield session
        finally:
            await session.aclose()
            await chain.aclose()


async def tokens(text):
    for token in re.findall("...?|.", text):
        yield token


@pytest.mark.parametrize(("reports", "rate"), [(True, RATE), (False, 24000)], ids=["game's clock", "known delay"])
def test_a_tagged_reply_is_interrupted_and_the_next_follows(new_game, spoken, reports, rate):
    game, service, captions = new_game(reports), KnownPiper(spoken), Captions()
    (greeting, _), (_, words), (answer, _) = map(spoken, (*SENTENCES, "Yes, my friend?"))
    big_s = len(greeting) / 2 / RATE + words[3].start_s

    async def converse():
        async with agent(game, service, rate, captions) as session:
            session.say(tokens(REPLY))
            await game.heard(0, big_s)
            await session.interrupt()
            await game.ended(0)
            await session.say("[shrug] Yes, my friend?")
            await game.ended(1)
            return session.history.items[-1].text_content

    assert virtual_loop.run(converse()) == "Yes, my friend?"
    first, second = game.replies
    game.check_sync()
    assert service.said == [*SENTENCES, "Yes, my friend?"]
    assert captions.text.startswith("Good morning, my friend. It is")
    assert "[" not in captions.text
    assert first.line.interrupted
    assert first.line.played_s == pytest.approx(first.length_s - reports * game.DELAY_S, abs=0.05)
    assert first.line.text == REPLY
    assert [cue.gesture for cue in first.line.cues] == ["big"]
    assert first.stroke_s("big") == pytest.approx(big_s, abs=0.25)
    assert not second.line.interrupted
    assert [cue.gesture for cue in second.line.cues] == ["shrug"]
    assert second.line.played_s == pytest.approx(second.length_s, abs=0.002)
    assert second.length_s == pytest.approx(len(answer) / 2 / RATE, abs=0.02)


def test_a_false_interruption_pauses_the_gestures_with_the_voice(new_game, spoken):
    game = new_game(False)
    spoken(SENTENCES[0])

    async def converse():
        async with agent(game, KnownPiper(spoken), RATE) as session:
            speech = session.say(SENTENCES[0])
            await game.heard(0, 0)
            session.output.audio.pause()
            await asyncio.sleep(0.7)
            game.replies[0].errors_s.clear()
            session.output.audio.resume()
            await speech
            await game.ended(0)

    virtual_loop.run(converse())
    game.check_sync()
    assert not game.replies[0].line.interrupted


def test_wrong_arguments(daemon):
    async def build():
        async with kinesic.aio.connect(daemon.url) as client:
            with pytest.raises(kinesic.InputError, match="start the session"):
                KinesicAudioOutput(client, "guide", None)
            with pytest.raises(kinesic.InputError, match="seconds"):
                KinesicAudioOutput(client, "guide", Speaker(None, RATE), voice_delay_s=300)

    asyncio.run(build())
    with kinesic.connect(daemon.url) as blocking, pytest.raises(kinesic.InputError, match="aio"):
        GesturingAgent(blocking, "guide", instructions="")
