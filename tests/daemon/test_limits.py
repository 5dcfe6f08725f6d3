"""Limits, a full daemon and a stopping one, on the virtual clock."""

import gc
import io
import tracemalloc
from dataclasses import replace

import msgpack
import numpy as np
import pytest
import soundfile
from deployed import SECRET
from virtual_daemon import RATE, Client, World, pcm, run_now

from kinesic import protocol, tokens
from kinesic_server.daemon import limits
from kinesic_server.daemon.core import Core
from kinesic_server.daemon.load import Load


def test_connections_are_limited_and_the_mute_make_room(world, monkeypatch):
    monkeypatch.setattr(limits, "DAEMON", replace(limits.DAEMON, connections=2))
    mute = [Client(world) for _ in range(10)]
    first, second, third = (world.join() for _ in range(3))
    assert sum(not client.peer.closed for client in mute) <= 1
    assert first.got("welcome") and second.got("welcome")
    assert (third.one("error")["message"], third.peer.closed) == ("the daemon has its limit of 2 connections", True)
    first.send("bye")
    assert world.join().got("welcome")


def test_a_message_past_the_limit_is_named_and_ends_the_connection(world):
    client = world.join()
    client.send_raw(bytes(protocol.MAX_MESSAGE_BYTES + 1))
    assert ("limit of 2 MB" in client.one("error")["message"], client.peer.closed) == (True, True)


def test_waiting_text_counts_against_memory_until_it_has_gone(world, monkeypatch):
    monkeypatch.setattr(limits, "DAEMON", replace(limits.DAEMON, held_bytes=1 << 20))
    client = world.join(frames=False, audio=False)
    for number in range(8):
        client.send("say", line=str(number), text="word " * 200)
    assert client.one("error", "7")["message"] == "the daemon has its limit of 1 MB of waiting audio and text"
    client.send("interrupt")
    world.run(1)
    client.send("say", line="again", text="word " * 200)
    assert client.got("queued", "again")


def test_a_file_of_too_many_channels_is_refused(world):
    soundfile.write(file := io.BytesIO(), np.zeros((100, 17)), 8000, format="WAV")
    client = world.join()
    client.send("say", line="a", audio_bytes=len(file.getvalue()))
    client.upload("a", file.getvalue())
    assert "limit of 16 channels" in client.one("error")["message"]


def test_a_refused_character_takes_no_place(world, monkeypatch):
    monkeypatch.setattr(limits, "DAEMON", replace(limits.DAEMON, characters=1))
    assert world.join("a", direction={"style": "?"}).got("error")
    assert not world.join("b").got("error")


@pytest.fixture
def slow_world(world, engine, monkeypatch):
    """A step takes 3.5 ms of the virtual clock, so 20 characters fill 70% of a core."""
    step, busy_s = engine.step, [0.0]

    def slowly(performers, steps):
        world.now += 0.0035 * len(performers)
        busy_s[0] += 0.0035 * len(performers) - 1e-6
        return step(performers, steps)

    monkeypatch.setattr(engine, "step", slowly)
    world.core = Core(engine, run_now, clock=lambda: world.now, cpu_clock=lambda: busy_s[0])
    return world


def test_a_full_daemon_refuses_newcomers_and_keeps_the_rest_on_time(slow_world):
    def run(seconds):
        end = world.now + seconds
        while world.now < end:
            delay = world.core.work()
            world.now += delay

    world, clients = slow_world, []
    quiet = world.join("quiet")
    for number in range(30):
        clients.append(Client(world, str(number)))
        items = [{"type": "hello", "version": 1}, {"type": "character", "character": str(number), "idle": True}]
        world.core.receive(clients[-1].peer, msgpack.packb(items))
        run(0.3)
    admitted = [client for client in clients if not client.got("error")]
    assert admitted == clients[:20]
    assert clients[-1].one("error")["message"] == "the daemon is full: its limit is 20 characters in motion at once"
    for client, line in ((quiet, "refused"), (admitted[0], "taken")):
        world.core.receive(
            client.peer, msgpack.packb([{"type": "say", "character": client.character, "line": line, "text": "Hi."}])
        )
    run(1)
    assert (quiet.one("ended")["reason"], admitted[0].one("ended", "taken")["reason"]) == ("failed", "finished")
    for client in admitted[1:]:
        started_at = client.one("started")["at"]
        assert all(item["at"] <= started_at + item["index"] / 30 + 0.1 for item in client.got("frames"))
    assert world.core.scheduler.late_steps == 0

    world.core.disconnect(admitted[0].peer)
    run(1)
    world.core.receive(quiet.peer, msgpack.packb([{"type": "say", "character": "quiet", "line": "b", "text": "Hi."}]))
    run(0.2)
    assert quiet.got("frames", "b")


def test_a_crowd_is_not_refused_for_the_passing_cost_of_its_arrival():
    cpu_s = 0.0
    load = Load(lambda: cpu_s, 0.0)
    for window, (places, steps, cost_us) in enumerate(
        [(80, 40, 694), (160, 160, 228), (240, 320, 191), (320, 500, 180)]
    ):
        load.places, load.steps = dict.fromkeys(range(places), 0.0), steps
        cpu_s += steps * cost_us / 1e6
        load.measure(0.2 * (window + 1))
    assert 400 < load.capacity < 0.88 / 1.8e-3
    for window in range(5, 15):
        load.steps = 640
        cpu_s += 640 * 250e-6
        load.measure(0.2 * window)
    assert load.full


def make_lines_cost(cost_s, world, engine, monkeypatch):
    speech = engine.speech

    def slowly():
        world.now += cost_s
        return speech()

    monkeypatch.setattr(engine, "speech", slowly)


def test_a_stream_of_small_requests_does_not_stall_a_playing_line(world, engine, monkeypatch):
    playing, hasty = world.join(), world.join("hasty")
    playing.say("long", 3)
    make_lines_cost(0.002, world, engine, monkeypatch)
    start = world.now
    for number in range(200):
        say = {"type": "say", "character": "hasty", "line": str(number), "text": "Yes."}
        behind = world.core.receive(hasty.peer, msgpack.packb([say]))
    assert behind and world.now - start < 0.01
    world.run(1)
    assert len(hasty.got("queued")) == 200
    assert np.diff([item["at"] for item in playing.got("frames")]).max() < 0.15


def test_a_players_costly_requests_wait_for_everyones_lines(engine, monkeypatch):
    world = World(engine, SECRET)

    def join(name, token):
        client = Client(world, name, name)
        client.send("hello", version=1, token=token)
        client.send("character")
        return client

    others = [join(str(number), SECRET) for number in range(8)]
    players = [join("greedy", tokens.issue(SECRET, "greedy")) for _ in range(8)]
    for other in others:
        other.say("a", 3)
    make_lines_cost(0.05, world, engine, monkeypatch)
    monkeypatch.setattr(engine, "max_batch", 1)
    for number, player in enumerate(players):
        says = [{"type": "say", "character": "greedy", "line": f"{number}{n}", "text": "Yes."} for n in range(4)]
        world.core.receive(player.peer, msgpack.packb(says))
    world.run(3)
    assert all(len(player.got("queued")) == 4 for player in players)
    assert max(np.diff([item["at"] for item in other.got("frames")]).max() for other in others) < 0.16


def test_stopping_lets_each_scene_finish_for_up_to_10_s(world):
    idle, short, endless = (world.join(scene=scene, idle=True) for scene in "abc")
    short.say("1", 1)
    short.say("2", 1)
    endless.send("speak", line="1", sample_rate=RATE)
    endless.upload("1", pcm(0, 1))
    start = world.now
    world.core.stop()
    short.send("say", line="3", text="Too late.")
    assert world.join().one("error")["code"] == "stopping"
    world.run(11)
    assert [short.one("ended", line)["reason"] for line in "123"] == ["finished", "finished", "failed"]
    last = [client.items[-1] for client in (idle, short, endless)]
    assert all((item["code"], item["fatal"]) == ("stopping", True) for item in last)
    assert [item["at"] - start for item in last] == pytest.approx([0, 2.4, 10], abs=0.11)


def test_a_character_that_is_left_keeps_neither_its_batch_nor_its_audio(world):
    def held_bytes():
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    crowd = [world.join(f"other{number}", idle=True) for number in range(40)]
    world.run(1)
    for client in crowd:
        client.peer.wake = client.peer.take
    tracemalloc.start()
    try:
        leaver = world.join("leaver")
        leaver.say("a", 13)
        world.run(3)
        leaver.send("interrupt")
        leaver.send("bye")
        leaver.items.clear()
        world.run(3)
        with_it = held_bytes()
        world.core.characters.pop(("", "leaver")).release()
        assert with_it - held_bytes() < 100_000
    finally:
        tracemalloc.stop()
