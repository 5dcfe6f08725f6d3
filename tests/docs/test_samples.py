"""Runs each Python block of the manual against a daemon. Its setting gives the names that the block takes as read."""

import ast
import asyncio
import base64
import inspect
import json
import re
from itertools import takewhile
from pathlib import Path
from types import SimpleNamespace

import pytest
import soundfile
from deployed import SECRET
from manual import PAGES, blocks
from PIL import Image
from virtual_daemon import RATE, SAMPLES, pcm

import kinesic
from kinesic import llm, tts
from kinesic.mannequin import mannequin_glb
from kinesic_server.daemon.access import Gate

SETTINGS = {}
SAMPLES_BY_NAME = {f"{page}-{n}": code for page in PAGES for n, code in enumerate(blocks(page, "python"), 1)}
PATIENCE_S = 120


def setting(*phrases):
    """For the blocks that hold one of these phrases."""
    return lambda function: SETTINGS.update(dict.fromkeys(phrases, function))


class Reader:
    """Someone who has got this far in the manual, and so has a client and a guard."""

    def __init__(self, code, url, client, capsys):
        self.url, self.client, self.guard = url, client, client.character("guard")
        self.printed = lambda: capsys.readouterr().out
        self._code = re.sub(r'connect\(("ws://127.0.0.1:7447")?\)', f"connect({url!r})", code)

    async def run(self, **names):
        """Returns the names as the block left them."""
        names = {"kinesic": kinesic, "client": self.client, "guard": self.guard} | names
        result = eval(compile(self._code, "sample", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(result):
            await result
        return SimpleNamespace(**names)

    def watch(self, name):
        lines = self.client.character(name).lines()
        self.client.character("other").bake("Ready.")  # So the daemon has the subscription.
        return lines


def gestures(line):
    line.wait(PATIENCE_S)
    return [cue.gesture for cue in line.cues]


def encoded(audio):
    return base64.b64encode(audio).decode()


@pytest.mark.parametrize("name", SAMPLES_BY_NAME)
def test_sample(name, daemon, tmp_path, monkeypatch, capsys):
    code, url = SAMPLES_BY_NAME[name], f"{daemon.url}/{Path(name).name}"
    settings = [function for phrase, function in SETTINGS.items() if phrase in code]
    assert len(settings) == 1, "each block needs one setting in this file"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KINESIC_TOKEN", SECRET)
    for file in ("halt.wav", "move.wav"):
        soundfile.write(file, SAMPLES[: RATE // 2], RATE)
    for file in ("guard.glb", "guard.vrm"):
        Path(file).write_bytes(mannequin_glb())
    with kinesic.connect(url, timeout=PATIENCE_S) as client:
        asyncio.run(settings[0](Reader(code, url, client, capsys)))


@setting("print(frame.index")
async def first_lines(reader):
    await reader.run()
    printed = reader.printed().splitlines()
    assert printed[0] == "0 (55, 4)" and len(printed) > 30


@setting("contact_sheet(")
async def sheet(reader):
    await reader.run(clip=reader.guard.bake("Hi."))
    assert Image.open("sheet.png").convert("L").entropy() > 0.5


@setting("clip.save(")
async def baking(reader):
    assert len((await reader.run()).clip.rotations) >= 15
    assert Path("move.glb").read_bytes().startswith(b"glTF")


@setting("tokens.issue(")
async def scene_token(reader):
    assert Gate(SECRET).admit((await reader.run()).token, "match-42") == pytest.approx(4 * 3600, abs=PATIENCE_S)


@setting('guard.direct(style="angry"')
async def directing(reader):
    guard = (await reader.run()).guard
    guard.bake("Done.")
    assert (guard.direction.style, guard.direction.busy_hand) == ("angry", "left")


@setting('guard.gesture("wave")')
async def named_gestures(reader):
    await reader.run()
    reader.guard.bake("Done.")
    assert list(reader.guard.direction.banned) == ["bow"]


@setting("tts.ElevenLabs(")
async def eleven_labs(reader):
    letters = list("Well, who knows?")
    alignment = {"chars": letters, "charStartTimesMs": list(range(0, 800, 50)), "charDurationsMs": [50] * 16}
    messages = [{"audio": encoded(bytes(48000)), "alignment": alignment}, {"isFinal": True}]
    line = (await reader.run(socket=map(json.dumps, messages))).line
    assert "shrug" in gestures(line) and [word.text for word in line.words] == ["Well,", "who", "knows?"]


@setting("match event.type:")
async def realtime(reader):
    sent, voice = asyncio.Queue(), tts.OpenAIRealtime(RATE)
    events = [
        ("response.output_audio_transcript.delta", "Hello there."),
        ("response.output_audio.delta", encoded(pcm(0, 3))),
        ("response.output_audio_transcript.done", None),
        ("response.done", None),
        ("input_audio_buffer.speech_started", None),
    ]
    async with kinesic.aio.connect(reader.url) as client:
        line = await client.character("guard").speak(RATE)
        for kind, delta in events:
            event = SimpleNamespace(type=kind, delta=delta, item_id="reply")
            await reader.run(event=event, line=line, voice=voice, connection=SimpleNamespace(send=sent.put))
    assert sent.get_nowait()["audio_end_ms"] == int(1000 * line.played_s)


@setting("llm.TagFilter(")
async def tags(reader):
    sent, words = [], [("Who", 0.3, 0.5), ("knows?", 0.5, 0.8)]
    with reader.guard.speak(RATE) as line:
        service = SimpleNamespace(send=sent.append)
        await reader.run(
            system_prompt="", tokens=["[shr", "ug] Who", " knows?"], service=service, line=line, words=words
        )
        line.push(pcm(0, 0.8))
    assert "".join(sent).strip() == "Who knows?" and "shrug" in gestures(line)


@setting("llm.called_gesture(")
async def tool_call(reader):
    [arguments] = llm.tool(["wave"])["parameters"]["properties"]
    kind, lines = "response.function_call_arguments.done", reader.watch("guide")
    event = SimpleNamespace(type=kind, name=llm.TOOL_NAME, arguments=json.dumps({arguments: "wave"}))
    async with kinesic.aio.connect(reader.url) as client:
        await reader.run(event=event, llm=llm, guide=client.character("guide"))
        assert next(lines).kind == "gesture"


@setting("KinesicProcessor(")
async def pipecat(reader):
    from pipecat.pipeline.pipeline import Pipeline
    from pipecat.processors.frame_processor import FrameProcessor

    services = {name: FrameProcessor() for name in ("stt", "user", "llm", "tts")}
    transport = SimpleNamespace(input=FrameProcessor, output=FrameProcessor)
    names = await reader.run(Pipeline=Pipeline, transport=transport, **services)
    assert names.gestures.tag_filter.next is names.tts and names.tts.next is names.gestures


@setting("KinesicAudioOutput(")
async def livekit(reader):
    from livekit import rtc
    from livekit.agents import NOT_GIVEN, AgentSession
    from livekit.agents.voice import io

    async def voice():
        yield rtc.AudioFrame(audio := pcm(0, 0.4), RATE, 1, len(audio) // 2)

    class Session(AgentSession):
        def generate_reply(self):
            self.reply = self.say("Hello.", audio=voice())

    class Speaker(io.AudioOutput):
        async def capture_frame(self, frame):
            await super().capture_frame(frame)
            self.on_playback_started(created_at=0)

        def flush(self):
            super().flush()
            self.on_playback_finished(playback_position=0.4, interrupted=False)

        def clear_buffer(self):
            pass

    lines = reader.watch("guide")
    async with kinesic.aio.connect(reader.url) as client:
        session = Session(vad=None, turn_handling={"turn_detection": "manual"})
        session.output.audio = Speaker(label="test", capabilities=io.AudioOutputCapabilities(pause=False))
        await reader.run(client=client, session=session, instructions="", room=NOT_GIVEN)
        await session.reply
        assert (await asyncio.to_thread(next, lines)).kind == "speech"
        await session.aclose()


@setting("for chunk in tts:")
async def pushing(reader):
    names = await reader.run(tts=[bytes(12001), bytes(11999)])
    assert names.line.played_s == pytest.approx(0.5, abs=0.04)


@setting("guard.events()")
async def events(reader):
    coming, shown, cuts = reader.guard.events(), [], []

    def show_subtitle(word):
        shown.append(word)
        if len(shown) == 1:
            reader.guard.interrupt()

    def truncate(audio_end_ms):
        cuts.append(audio_end_ms)
        reader.guard.say("Oh.")  # Its first event ends the loop.

    reader.guard.say("Listen, for this is a long story. " * 20)
    guard = SimpleNamespace(events=lambda: takewhile(lambda _: not cuts, coming))
    await reader.run(guard=guard, show_subtitle=show_subtitle, truncate=truncate)
    assert shown[0] == "Listen," and len(cuts) == 1


@setting("async for frame in await")
async def asyncio_client(reader):
    assert (await reader.run(chunk=bytes(4800))).frame.index > 10


@setting('client.character("Guard").say(')
async def speaking_for_unity(reader):
    lines = reader.watch("Guard")
    await reader.run()
    assert "stop" in gestures(next(lines))


@setting("Over here!")
async def speaking_for_the_viewer(reader):
    lines = reader.watch("guide")
    await reader.run()
    assert "wave" in gestures(next(lines))
