"""Connecting and reconnecting: first against scripted answers, then against the daemon as a process."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import pytest
from probe_driver import WELCOME
from virtual_daemon import RATE, Client, World, pcm

from kinesic import protocol, quat


def test_requests_wait_for_the_connection_and_keep_their_order(probe):
    probe("session", "sesame")
    probe("character", "guard", 4_000_000_000, 0)
    probe("style", "calm")
    audio = np.arange(1_500_000).astype("<i2").tobytes()
    line = probe.make("say_pcm", 16000, audio, "Grüß dich".encode())
    probe.tick(0.5)
    assert not probe.sent
    probe("opened")
    probe.receive(WELCOME)
    probe.tick(0.01)
    hello, subscription, *_ = probe.sent
    assert (hello["type"], hello["version"], hello["token"]) == ("hello", 1, "sesame")
    assert (subscription["type"], subscription["seed"]) == ("character", 4_000_000_000)
    [say] = probe.asked("say")
    assert (say["line"], say["text"], say["audio_bytes"], say["sample_rate"]) == (line, "Grüß dich", 3_000_000, 16000)
    assert any(item.get("direction") == {"style": "calm"} for item in probe.sent[: probe.sent.index(say)])
    pieces = [item["data"] for item in probe.asked("audio")]
    assert b"".join(pieces) == audio and max(map(len, pieces)) <= protocol.MAX_PIECE_BYTES


def test_with_no_daemon_a_line_fails_after_ten_seconds_and_is_never_sent(probe):
    line = probe.begin(welcomed=False).make("say", b"Hello?")
    for tick in range(44):
        probe.tick(0.25)
        assert tick > 36 or not probe.events
    assert probe.endings() == {line: "failed"} and probe.fired("error")
    probe("opened")
    probe.receive(WELCOME)
    probe.tick(0.01)
    assert not probe.asked("say")


def test_a_character_comes_back_as_the_daemon_last_knew_it(probe):
    direction = {"intensity": 1.5, "style": "sad", "busy_hand": None, "banned": ["shrug"], "auto_gestures": True}
    probe.begin().receive({"type": "character", "character": "guard", "seed": 7, "direction": direction})
    line = probe.make("say", b"Hello.")
    probe.tick(0.01)
    probe("closed")
    probe("style", "angry")
    probe.tick(0.3)
    first_hello = probe.sent[0]
    probe.sent.clear()
    probe("opened")
    probe.receive(WELCOME)
    probe.tick(0.01)
    hello, subscription, direct = probe.sent
    assert hello == first_hello and hello["client"] and direct["direction"] == {"style": "angry"}
    assert (subscription["seed"], subscription["direction"], subscription["restore"]) == (7, direction, True)
    assert probe.endings() == {line: "interrupted"}
    assert [event[0] for event in probe.events if event[0] != "ended"] == ["connected", "disconnected", "connected"]


@pytest.mark.parametrize("speaks_first", [False, True])
def test_a_character_that_a_full_daemon_refused_gets_in_once_there_is_room(probe, engine, speaks_first):
    world = World(engine, max_moving=1)
    other, link = world.join("other", idle=True), Client(world)

    def run(seconds):
        for _ in range(round(seconds / 0.1)):
            probe.tick(0.1)
            while probe.messages:
                link.send_raw(probe.messages.pop(0))
            world.run(0.1)
            probe.receive(*link.items)
            link.items.clear()

    probe.begin(welcomed=False)("opened")
    probe("style", "sad")
    run(5)
    [(code, message)] = probe.fired("error")
    assert code == "limit" and "full" in message and len(probe.asked("character")) == 3
    refused = probe.make("say_pcm", RATE, pcm(0, 3), b"Let me in.")
    run(0.3)
    assert probe.endings() == {refused: "failed"} and probe.fired("error") == 2 * [(code, message)]

    other.send("leave")
    world.run(1.1)
    if not speaks_first:
        run(2.5)
        assert ("", "guard") in world.core.characters
    spoken = probe.make("say", b"Hello.")
    run(4)
    assert probe.endings()[spoken] == "finished" and len(probe.fired("error")) == 2
    asked = len(probe.asked("character"))
    run(3)
    assert len(probe.asked("character")) == asked
    assert world.join(frames=False).one("character")["direction"]["style"] == "sad"


@contextmanager
def daemon_on(port):
    command = [sys.executable, "-m", "kinesic_server.cli", "serve", "--backend", "cpu", "--token", "sesame"]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"ws://\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def until(probe, condition):
    """Render in real time. Returns the poses that were shown."""
    poses, deadline_s, then_s = [], time.monotonic() + 60, time.monotonic()
    while True:
        time.sleep(0.015)
        now_s = time.monotonic()
        state, then_s = probe.tick(now_s - then_s), now_s
        poses.append(probe.pose())
        if condition(state):
            return np.array(poses)
        assert now_s < deadline_s, probe.events


def test_a_live_session_through_an_interruption_and_a_restart(probe):
    with daemon_on(0) as url:
        probe("connect", url + "/town", "wrong")
        probe("character", "guard", 1, 0)
        until(probe, lambda _: probe.fired("error"))
        assert probe.fired("error")[0][0] == "token" and not probe.fired("connected")

        probe("connect", url + "/town", "sesame")
        probe("character", "guard", 1, 0)
        spoken = probe.make("say_pcm", RATE, pcm(0, 1.5), b"[wave] Hello there [wvae]")
        poses = until(probe, lambda _: spoken in probe.endings())
        assert probe.endings()[spoken] == "finished" and "wvae" in probe.fired("warning")[0][0]
        assert [word for _, word in probe.fired("word")] == ["Hello", "there"]
        assert (spoken, "wave") in probe.fired("gesture")
        assert quat.angle_rad(poses[-1], poses[len(poses) // 3 :]).max() > 0.2

        cut = probe.make("speak", RATE, b"")
        probe("push", pcm(0, 3))
        until(probe, lambda state: state.line == cut and state.position_s > 0.3)
        probe("interrupt")
        probe("style", "no_such_style")
        probe("gesture", "shrug")
        until(probe, lambda _: "shrug" in dict(probe.fired("gesture")).values() and len(probe.fired("error")) > 1)
        assert probe.endings()[cut] == "interrupted" and "style" in probe.fired("error")[1][1]

        probe("interrupt")
        lost = probe.make("say", b"This line is long enough to be going on still. " * 20)
        until(probe, lambda state: state.line == lost and state.weight == 1)
    until(probe, lambda state: probe.fired("disconnected") and state.weight == 0)
    assert probe.endings()[lost] == "interrupted"

    with daemon_on(url.rpartition(":")[2]):
        until(probe, lambda _: len(probe.fired("connected")) == 2)
        after = probe.make("say", b"Back.")
        until(probe, lambda _: after in probe.endings())
        assert probe.endings()[after] == "finished" and (after, "Back.") in probe.fired("word")
