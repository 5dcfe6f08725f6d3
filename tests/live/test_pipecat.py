import asyncio
import re
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from urllib.parse import urlsplit

import pytest
import virtual_loop
from pipecat.frames.frames import (
    EndFrame,
    InterruptionFrame,
    LLMFullResponseEndFrame,
    LLMFullResponseStartFrame,
    LLMTextFrame,
    TTSAudioRawFrame,
    TTSSpeakFrame,
    TTSStartedFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineParams, PipelineWorker
from pipecat.services.piper.tts import PiperTTSService
from pipecat.services.settings import TTSSettings
from pipecat.services.tts_service import TTSService
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.workers.runner import WorkerRunner
from threaded_daemon import serving_in_thread

import kinesic
from kinesic.integrations.pipecat import KinesicProcessor
from kinesic_server.daemon.server import Settings

pytestmark = pytest.mark.usefixtures("offline")
RATE = 22050
SENTENCES = ["Good morning.", "It is this big, my friend, and it grows a little more with every year."]
REPLY = "Good morning. It is this [big] big, my friend, and it grows a little more with every [wave] year."


class Speaker(BaseOutputTransport):
    def __init__(self, game):
        super().__init__(TransportParams(audio_out_enabled=True, audio_out_end_silence_secs=0))
        self.game = game

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_transport_frame(self, frame):
        if isinstance(frame, TTSStartedFrame):
            self.game.new_reply()

    async def write_audio_frame(self, frame):
        await self.game.play(frame.audio, frame.sample_rate)
        return True


class KnownPiper(TTSService):
    """Piper's speech with its true word times, which it passes on or keeps to itself."""

    def __init__(self, spoken, timed):
        settings = TTSSettings(model=None, voice=None, language=None)
        super().__init__(push_start_frame=True, push_stop_frames=True, push_text_frames=not timed, settings=settings)
        self.spoken, self.timed, self.offsets_s, self.starts_s = spoken, timed, {}, {}

    async def run_tts(self, text, context_id):
        pcm, words = self.spoken(text.strip())
        offset_s = self.offsets_s.get(context_id, 0)
        self.offsets_s[context_id] = offset_s + len(pcm) / 2 / RATE
        times = [(word.text, offset_s + word.start_s) for word in words]
        self.starts_s.update(times)
        if self.timed:
            await self.add_word_timestamps(times, context_id)
        yield TTSAudioRawFrame(pcm, RATE, 1, context_id=context_id)


@asynccontextmanager
async def agent(game, service, rate=RATE):
    async with game, game.connect() as client:
        gestures = KinesicProcessor(client, "guide", voice_delay_s=game.voice_delay_s)
        pipeline = Pipeline([gestures.tag_filter, service, gestures, Speaker(game)])
        worker = PipelineWorker(pipeline, params=PipelineParams(audio_out_sample_rate=rate), enable_rtvi=False)
        runner = WorkerRunner(handle_sigint=False)
        await runner.add_workers(worker)
        running = asyncio.create_task(runner.run())
        try:
            yield worker, client
        finally:
            await worker.queue_frame(EndFrame())
            await running


async def reply(worker, text):
    tokens = map(LLMTextFrame, re.findall("...?|.", text))
    await worker.queue_frames([LLMFullResponseStartFrame(), *tokens, LLMFullResponseEndFrame()])


@pytest.mark.parametrize(("reports", "timed"), [(True, False), (False, True)], ids=["game's clock", "known delay"])
def test_a_tagged_reply_is_interrupted_and_the_next_follows(new_game, spoken, reports, timed):
    game, service = new_game(reports), KnownPiper(spoken, timed)
    for sentence in (*SENTENCES, "Yes, my friend?"):
        spoken(sentence)

    async def converse():
        async with agent(game, service) as (worker, _):
            await reply(worker, REPLY)
            await game.until(lambda: "big," in service.starts_s)
            await game.heard(0, service.starts_s["big,"])
            await worker.queue_frame(InterruptionFrame())
            await game.ended(0)
            await worker.queue_frame(TTSSpeakFrame("[shrug] Yes, my friend?"))
            await game.ended(1)

    virtual_loop.run(converse())
    first, second = game.replies
    game.check_sync()
    assert first.line.interrupted
    # The game's clock is where the voice was when the agent stopped. With a known delay the gestures see the voice out.
    assert first.line.played_s == pytest.approx(first.length_s - reports * game.DELAY_S, abs=0.05)
    assert first.line.text == REPLY
    assert [cue.gesture for cue in first.line.cues] == ["big"]
    assert first.stroke_s("big") == pytest.approx(service.starts_s["big,"], abs=0.15 if timed else 0.25)
    assert not second.line.interrupted
    assert [cue.gesture for cue in second.line.cues] == ["shrug"]
    assert second.pcm.startswith(spoken("Yes, my friend?")[0])


def test_a_tts_that_stalls_and_gives_no_times(new_game, spoken):
    game = new_game(False)
    (first, _), (second, words) = spoken("No."), spoken("Yes, my friend?")

    class Socket(KnownPiper):
        """Asks for each sentence at once, and gets the audio later."""

        async def run_tts(self, text, context_id):
            if text.strip() == "No.":
                self.create_task(self.receive(context_id))
            yield None

        async def receive(self, context_id):
            for pcm, wait_s in ((first, 0.1), (second, len(first) / 2 / RATE + 0.5)):
                await asyncio.sleep(wait_s)
                await self.append_to_audio_context(context_id, TTSAudioRawFrame(pcm, RATE, 1, context_id=context_id))
            game.replies[0].errors_s.clear()
            await self.remove_audio_context(context_id)

    async def converse():
        async with agent(game, Socket(spoken, False)) as (worker, _):
            await reply(worker, "No. Yes, my [you] friend?")
            await game.ended(0)

    virtual_loop.run(converse())
    game.check_sync()
    friend_s = len(first) / 2 / RATE + words[-1].start_s
    assert game.replies[0].stroke_s("you") == pytest.approx(friend_s, abs=0.3)


def test_pipecats_own_piper_service_at_another_rate(new_game, voice_file):
    game, said = new_game(False), []
    service = PiperTTSService(download_dir=voice_file.parent, settings=PiperTTSService.Settings(voice=voice_file.stem))
    service.add_event_handler("on_tts_request", lambda _, context, text: said.append(text))

    async def converse():
        async with agent(game, service, 24000) as (worker, _):
            await reply(worker, "[Thumbs Up] Well [laughs] done!")
            await game.ended(0)
            await reply(worker, "[nod]")
            await game.until(lambda: any(cue.gesture == "nod" for line in game.gestures for cue in line.cues))

    virtual_loop.run(converse())
    (heard,) = game.replies
    game.check_sync()
    assert said == ["Well [laughs] done!"]
    assert (heard.line.text, heard.line.sample_rate) == ("[thumbs_up] Well done!", 24000)
    assert heard.line.played_s == pytest.approx(heard.length_s, abs=0.05)


def test_the_voice_goes_on_while_the_daemon_is_away_and_the_gestures_return(new_game, spoken, caplog):
    (pcm, _), game = spoken("No."), new_game(False)

    async def converse(daemons):
        url = daemons.enter_context(serving_in_thread(game.engine, Settings(port=0))).url
        game.connect = partial(kinesic.aio.connect, url)
        async with agent(game, KnownPiper(spoken, False)) as (worker, client):
            daemons.close()
            await game.until(lambda: not client.connected)
            await reply(worker, "[shrug] No.")
            await game.until(lambda: game.replies and len(game.replies[0].pcm) >= len(pcm))
            daemons.enter_context(serving_in_thread(game.engine, Settings(port=urlsplit(url).port)))
            await game.until(lambda: client.connected)
            lines = client.character("guide").lines()
            await reply(worker, "[wave] No.")
            return await anext(lines)

    with ExitStack() as daemons:
        assert asyncio.run(converse(daemons)).text == "[wave] No."
    assert game.replies[0].pcm.startswith(pcm)
    assert caplog.text.count("gestures may be missing") == 1
