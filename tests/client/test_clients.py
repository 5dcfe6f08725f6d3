"""The blocking, asyncio and embedded clients, against a real daemon."""

import asyncio
import secrets
import subprocess
import sys
from itertools import islice, takewhile

import numpy as np
import pytest
import soundfile

import kinesic
import kinesic_server
from kinesic import protocol
from kinesic.audio import to_pcm16
from kinesic_server.bench import sample_speech
from kinesic_server.cli import main

SAMPLES, RATE, _ = sample_speech()
TEXT = "[wave] Hello there, and welcome."


@pytest.fixture(params=["url", "zmq_url"])
def url(request, daemon):
    return f"{getattr(daemon, request.param)}/{secrets.token_hex(4)}"


@pytest.fixture(params=["url", "zmq_url", "embedded"])
def client(request, daemon):
    if request.param == "embedded":
        client = kinesic_server.embedded(backend="cpu")
    else:
        client = kinesic.connect(f"{getattr(daemon, request.param)}/{secrets.token_hex(4)}")
    with client:
        yield client


@pytest.fixture(scope="module")
def guard(daemon):
    with kinesic.connect(daemon.url) as client:
        yield client.character("guard")


@pytest.fixture
def wav(tmp_path):
    soundfile.write(tmp_path / "é line.wav", SAMPLES[: 2 * RATE], RATE)
    return tmp_path / "é line.wav"


def poses(line):
    return np.array([frame.rotations for frame in line])


def test_say_gives_frames_with_their_audio(client):
    samples = SAMPLES[: RATE // 2 + 100]
    line = client.character("guard", audio=True).say("Hello [wvae] there", audio=(samples, RATE))
    assert "wave" in line.warnings[0]
    frames = list(line)
    line.wait(30)
    assert [frame.index for frame in frames] == list(range(15))
    assert (frames[0].rotations.shape, frames[0].rotations.dtype) == ((55, 4), np.float32)
    assert b"".join(frame.audio for frame in frames) == to_pcm16(samples)
    assert {len(frame.audio) for frame in frames[:-1]} == {2 * RATE // 30}
    assert [word.text for word in line.words] == ["Hello", "there"]
    assert (line.interrupted, line.played_s) == (False, len(samples) / RATE)


def test_bake_matches_the_command_line(client, wav, tmp_path):
    options = ["--seed", "5", "--style", "excited", "-o", str(tmp_path / "out.npz")]
    with pytest.raises(SystemExit, match="0"):
        main(["bake", "--audio", str(wav), "--text", TEXT, *options])
    expected = kinesic.Clip.load(tmp_path / "out.npz")
    guard = client.character("guard", seed=5, style="excited")
    clip = guard.bake(text=TEXT, audio=wav)
    np.testing.assert_allclose(clip.rotations, expected.rotations, atol=1e-6)
    assert (clip.words, clip.cues) == (expected.words, expected.cues)
    assert np.array_equal(guard.bake(text=TEXT, audio=wav.read_bytes()).rotations, clip.rotations)
    assert not np.allclose(client.character("guard", seed=6).bake(TEXT, audio=wav).rotations, clip.rotations, atol=0.01)


def test_a_live_line_is_the_baked_one(client):
    guard, audio = client.character("guard", seed=3), (SAMPLES[: RATE // 2], RATE)
    np.testing.assert_allclose(poses(guard.say(audio=audio)), guard.bake(audio=audio).rotations, atol=1e-4)


def test_chunks_of_any_size_give_the_same_frames(client):
    guard, data = client.character("guard", seed=1), to_pcm16(SAMPLES[: 3 * RATE])
    results = []
    for size in (len(data), 333, 4801):
        with guard.speak(sample_rate=RATE, lookahead=0.2, realtime=False) as line:
            for at in range(0, len(data), size):
                line.push(data[at : at + size])
        results.append(poses(line))
    assert len(results[0]) == 90
    assert all(np.array_equal(result, results[0]) for result in results)


def test_a_line_can_be_read_while_open_and_interrupted(client):
    guard = client.character("guard")
    with guard.speak(sample_rate=RATE) as line:
        line.push(SAMPLES[: 10 * RATE])
        assert [frame.index for frame in islice(line, 3)] == [0, 1, 2]
        queued = guard.say("Never said.")
        guard.interrupt(played_s=0.05)
        line.wait(30)
        line.push(SAMPLES[:RATE])
    assert (line.interrupted, line.played_s, list(line)) == (True, 0.05, [])
    assert list(queued) == []
    assert len(list(guard.say("No."))) > 5


def test_a_loop_that_is_late_or_breaks_off_still_gets_every_frame_once(guard):
    line = guard.say(audio=(SAMPLES[: RATE // 2], RATE), replace=True)
    line.wait(30)
    assert [frame.index for frame in (next(iter(line)), *islice(line, 3), *line)] == list(range(15))


def test_each_reader_of_lines_gets_them_all(guard):
    first, second = guard.lines(), guard.lines()
    line = guard.say("No.", replace=True)
    line.wait(30)
    guard.lines()
    last = guard.say("Yes.")
    assert [line in takewhile(last.__ne__, reader) for reader in (first, second)] == [True, True]


@pytest.mark.parametrize("method", ["say", "speak"])
def test_a_call_that_is_cancelled_leaves_no_line_in_the_way(daemon, method):
    async def converse():
        async with kinesic.aio.connect(daemon.url) as client:
            guard = client.character(f"cancelled {method}")
            events = guard.events()
            asyncio.current_task().cancel()  # It strikes at the next wait, once the request is on its way.
            with pytest.raises(asyncio.CancelledError):
                await (guard.say("Never said.") if method == "say" else guard.speak(RATE, text="Never said."))
            asyncio.current_task().uncancel()
            assert await (await guard.say("No.")).wait(30) > 0
            return await anext(event.type async for event in events if event.type in ("ended", "interrupted"))

    assert asyncio.run(converse()) == "interrupted"


def test_an_exception_in_the_block_interrupts_the_line(guard):
    with pytest.raises(KeyError), guard.speak(sample_rate=RATE) as line:
        line.push(SAMPLES[: 10 * RATE])
        raise KeyError
    line.wait(30)
    assert line.interrupted


def test_one_client_watches_what_another_directs(url):
    with kinesic.connect(url) as watcher:
        watched = watcher.character("guard")
        watched.bake("Ready.")
        lines = watched.lines()
        with kinesic.connect(url) as director:
            guard = director.character("guard", frames=False)
            guard.direct(style="angry", banned=["bow"])
            guard.say("Go.")
        line = next(lines)
        assert (line.text, next(iter(line)).index) == ("Go.", 0)
        assert (watched.direction.style, watched.direction.banned) == ("angry", ("bow",))
        line.wait(30)
        watched.gesture("nod")
        assert next(line for line in lines if line.kind == "gesture").kind == "gesture"


def test_a_line_that_fails_ends_for_its_watchers_too(url):
    with kinesic.connect(url) as watcher, kinesic.connect(url) as speaker:
        lines = watcher.character("guard").lines()
        spoken = speaker.character("guard").speak(RATE, encoding="float32")
        spoken.push(SAMPLES[: 10 * RATE])
        watched = next(lines)
        spoken._state.send(protocol.Audio, data=b"\xff" * 4)  # Past the client's own check.
        with pytest.raises(kinesic.InputError, match="not finite"):
            spoken.wait(30)
        watched.wait(30)
        assert watched.interrupted


def test_a_reported_pause_holds_the_line(guard):
    line = guard.say("One, two, three, four, five, six, seven, eight.")
    next(iter(line))
    line.report(0.1, paused=True)
    with pytest.raises(TimeoutError):
        line.wait(0.2)
    line.interrupt()
    line.wait(30)
    assert line.played_s == 0.1


async def converse(connection):
    async with connection as client:
        guard = client.character("guard", seed=1)
        clip = await guard.bake(audio=(SAMPLES[: RATE // 2], RATE))
        async with guard.speak(sample_rate=RATE, encoding="float32", lookahead=0.6) as line:
            await line.push(SAMPLES[: RATE // 2])
        np.testing.assert_allclose([frame.rotations async for frame in line], clip.rotations, atol=1e-4)
        lines = guard.lines()
        async with guard.listen(sample_rate=RATE) as listening:
            await listening.push(SAMPLES[: 10 * RATE])
            while (await anext(lines)).kind != "listening":
                pass
            await guard.direct(intensity=0.5)
            await guard.gesture("nod")
            said = await guard.say("Yes.", replace=True)
        await said.wait(30)
        assert (listening.interrupted, said.interrupted) == (True, False)
        with pytest.raises(kinesic.InputError, match="WAV, FLAC"):
            await guard.say(audio=b"not audio")
        events = guard.events()
        await guard.pause()
        said = await guard.say("No.", replace=True)
        await guard.resume()
        fired = []
        async for event in events:
            fired += [(event.type, event.text)] * (event.line == said and event.type != "gesture")
            if event.line == said and event.type == "ended":
                break
        assert fired == [("started", ""), ("word", "No."), ("ended", "")]


def test_asyncio(url):
    asyncio.run(converse(kinesic.aio.connect(url)))


def test_embedded_asyncio():
    asyncio.run(converse(kinesic_server.embedded_aio(backend="cpu")))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda guard: guard.say(), "nothing to say"),
        (lambda guard: guard.say(" \n"), "empty"),
        (lambda guard: guard.say(7), "text"),
        (lambda guard: guard.say("\ud800"), "text"),
        (lambda guard: guard.say("Hi", adio="x.wav"), "nearest are audio"),
        (lambda guard: guard.say(audio="missing.wav"), "missing.wav"),
        (lambda guard: guard.say(audio=__file__), "WAV, FLAC"),
        (lambda guard: guard.say(audio=SAMPLES), "sample_rate"),
        (lambda guard: guard.say(audio=(SAMPLES[:0], RATE)), "empty"),
        (lambda guard: guard.say(audio=(np.zeros((2, 999)), RATE)), "shape"),
        (lambda guard: guard.bake(audio=(np.full(999, np.inf), RATE)), "not finite"),
        (lambda guard: guard.bake("Hi", words=[("Hi", 1, 0)]), "in order"),
        (lambda guard: guard.speak(sample_rate=24), "sample_rate"),
        (lambda guard: guard.speak(RATE, lookahead=2), "lookahead"),
        (lambda guard: guard.speak(RATE, encoding="mp3"), "encoding"),
        (lambda guard: guard.speak(RATE, realtime=False).push("text"), "bytes"),
        (lambda guard: guard.speak(RATE, realtime=False, encoding="float32").push(b"\xff" * 4), "not finite"),
        (lambda guard: guard.say("Hi", realtime=False).push(b"xx"), "open line"),
        (lambda guard: guard.gesture("wav"), "nearest are wave"),
        (lambda guard: guard.direct(intensity=3), "intensity"),
        (lambda guard: guard.direct(stlye="sad"), "nearest are style"),
        (lambda guard: guard.direct(banned=["wav"]), "nearest are wave"),
        (lambda guard: guard.say("Hi", words=[("Hi", -0.1, 1)]), "words"),
        (lambda guard: guard.say("Hi", words="Hi"), "list of"),
        (lambda guard: guard.say(audio=(SAMPLES * 32768, RATE)), "divide PCM16"),
        (lambda guard: guard.speak(RATE, realtime=False).set_text(), "text, words or both"),
        (lambda guard: guard.speak(RATE, realtime=False).set_text(words=[("Hi", -1, 1)]), "words"),
        (lambda guard: guard.speak(RATE, realtime=False).report(float("nan")), "position_s"),
        (lambda guard: guard.speak(RATE, realtime=False).wait("long"), "timeout"),
        (lambda guard: guard.listen(RATE, text="Hi"), "unknown argument"),
        (lambda guard: guard.speak(RATE, realtime=False).set_text("..."), "no words"),
        (lambda guard: guard.say(audio="a\0.wav"), "cannot read"),
        (lambda guard: guard.gesture(SAMPLES), "unknown gesture"),
        (lambda _: kinesic_server.embedded(pack=7), "pack"),
        (lambda _: kinesic_server.embedded(bakend="cpu"), "nearest are backend"),
        (lambda guard: guard.interrupt("now"), "played_s"),
        (lambda _: kinesic.connect("localhost:7447"), "such as ws://"),
        (lambda _: kinesic.connect("ws://127.0.0.1:port"), "such as ws://"),
    ],
)
def test_a_wrong_argument_raises_at_the_call_and_the_client_carries_on(guard, call, cause):
    with pytest.raises(kinesic.InputError, match=cause):
        call(guard)
    assert len(guard.bake("Hi.")) > 5


def test_a_name_in_bytes_is_that_name(client):
    assert len(client.character(b"guard").bake("Hi.")) > 5


def test_a_closed_client_says_so(client):
    guard = client.character("guard")
    client.close()
    with pytest.raises(kinesic.DaemonError, match="closed"):
        guard.say("Hi.")


def test_importing_the_packages_loads_nothing_heavy():
    code = "import sys, kinesic, kinesic_server; print({'numpy', 'pydantic', 'asyncio'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
