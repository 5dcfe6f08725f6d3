import asyncio
import functools
import socket
import statistics
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from virtual_loop import LoopDaemon

from kinesic import tts
from kinesic_server.engine import open_engine

VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


@pytest.fixture(scope="session")
def voice_file():
    from huggingface_hub import hf_hub_download

    hf_hub_download("rhasspy/piper-voices", VOICE + ".json")
    return Path(hf_hub_download("rhasspy/piper-voices", VOICE))


@pytest.fixture(scope="session")
def voice(voice_file):
    from piper import PiperVoice

    return PiperVoice.load(voice_file, include_alignments=True)


@pytest.fixture(scope="session")
def spoken(voice):
    """A text's PCM16 at 22,050 Hz and its true word times, the same on every run."""
    from piper import SynthesisConfig

    @functools.cache
    def spoken(text):
        chunks = list(tts.piper(voice, text, SynthesisConfig(noise_scale=0, noise_w_scale=0)))
        return b"".join(chunk.audio for chunk in chunks), chunks[-1].words

    return spoken


@pytest.fixture
def offline(voice_file, monkeypatch):
    """Fails a test in which Python looks up any host but this one."""
    asked, look_up = [], socket.getaddrinfo

    def only_loopback(host, *args, **kwargs):
        if host not in ("127.0.0.1", "localhost", None):
            asked.append(host)
            raise socket.gaierror("the tests are offline")
        return look_up(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    yield
    assert not asked


@dataclass
class Heard:
    """One reply, as the listener gets it."""

    runs: list = field(default_factory=list)
    """When each piece of audio reaches the ear, and its length."""
    pcm: bytes = b""
    line: object = None
    leads_s: list = field(default_factory=list)
    """How far ahead of the voice each frame came."""
    errors_s: list = field(default_factory=list)
    """The line's clock less the voice's."""

    def position_s(self):
        now_s = time.monotonic()
        if now_s < self.runs[0][0]:
            return now_s - self.runs[0][0]
        return sum(min(max(now_s - at_s, 0), length_s) for at_s, length_s in self.runs)

    @property
    def length_s(self):
        return sum(length_s for _, length_s in self.runs)

    def stroke_s(self, gesture):
        return next(cue.stroke_s for cue in self.line.cues if cue.gesture == gesture)


class Game:
    """The far end: it hears the agent's voice 300 ms after it left, and gets the frames from the daemon.

    Enter it inside `virtual_loop.run`, unless `connect` is set to reach a real daemon.
    """

    DELAY_S = 0.3

    def __init__(self, engine, reports):
        self.engine, self.reports, self.connect = engine, reports, None
        self.voice_delay_s = None if reports else self.DELAY_S
        self.replies = []
        self.gestures = []
        self._free_at_s = 0

    def new_reply(self):
        self.replies.append(Heard())

    async def play(self, pcm, sample_rate):
        """Takes as long as a sound card would."""
        length_s, now_s = len(pcm) / 2 / sample_rate, time.monotonic()
        # A sound card's buffer rides out a short gap.
        start_s = self._free_at_s if now_s - self._free_at_s < 0.1 and self.replies[-1].runs else now_s
        self._free_at_s = start_s + length_s
        self.replies[-1].runs.append((start_s + self.DELAY_S, length_s))
        self.replies[-1].pcm += pcm
        await asyncio.sleep(self._free_at_s - now_s)

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)

    async def heard(self, reply, position_s):
        await self.until(lambda: self._has(reply) and self.replies[reply].position_s() >= position_s)

    async def ended(self, reply):
        await self.until(lambda: self._has(reply) and self.replies[reply].line)
        await self.replies[reply].line.wait(60)

    def check_sync(self):
        """Each reply's medians. A clock that ignored the voice's path would be 0.3 s out."""
        for reply in self.replies:
            lead_s, error_s = statistics.median(reply.leads_s), statistics.median(reply.errors_s)
            print(f"lead {lead_s:.3f}, clock {error_s:+.3f}, played {reply.line.played_s - reply.length_s:+.3f}")
            assert 0 < lead_s < 0.36
            assert abs(error_s) < 0.02

    async def __aenter__(self):
        self.connect = self.connect or LoopDaemon(self.engine).connect
        self._client = await self.connect()
        guide = self._client.character("guide", auto_gestures=False)
        await guide.bake("Ready.")  # So the daemon has the subscription.
        self._task = asyncio.create_task(self._watch(guide.lines()))
        return self

    async def __aexit__(self, *_):
        if self._task.done():
            self._task.result()
        self._task.cancel()
        await self._client.close()

    def _has(self, reply):
        return len(self.replies) > reply and self.replies[reply].runs

    async def _watch(self, lines):
        async with asyncio.TaskGroup() as group:
            count = 0
            async for line in lines:
                if line.kind == "speech":
                    group.create_task(self._follow(line, count))
                    count += 1
                else:
                    self.gestures.append(line)

    async def _follow(self, line, number):
        await self.until(lambda: self._has(number))
        reply = self.replies[number]
        reply.line = line
        keeping_time = asyncio.create_task(self._keep_time(reply))
        async for frame in line:
            if frame.index > 8:
                reply.leads_s.append(frame.time_s - reply.position_s())
        await keeping_time

    async def _keep_time(self, reply):
        while reply.line.played_s is None:
            position_s = reply.position_s()
            if 0 < position_s < reply.length_s:
                reply.errors_s.append(reply.line.position_s - position_s)
            if self.reports:
                # Past the end of the voice a game's clock runs on.
                reply.line.report(position_s + max(0, time.monotonic() - sum(reply.runs[-1])))
            await asyncio.sleep(0.1)


@pytest.fixture
def new_game():
    return functools.partial(Game, open_engine(backend="cpu"))
