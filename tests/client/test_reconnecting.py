"""Daemons that restart and links that break, over real sockets."""

import asyncio
from contextlib import contextmanager
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest
from deployed import until
from threaded_daemon import serving_in_thread

import kinesic
from kinesic.integrations.relay import Relay, Utterance
from kinesic_server.daemon.core import Core
from kinesic_server.daemon.load import Load
from kinesic_server.daemon.server import Settings
from kinesic_server.engine import open_engine


@pytest.fixture(scope="module")
def engine():
    return open_engine(backend="cpu")


@pytest.fixture(params=["url", "zmq_url"])
def serve(request, engine):
    """Runs a daemon while the block does, always on the same ports, and gives its URL."""
    ports = {"port": 0, "zmq": "tcp://127.0.0.1:0"}

    @contextmanager
    def serving(**settings):
        with serving_in_thread(engine, Settings(**ports, **settings)) as daemon:
            ports.update(port=urlsplit(daemon.url).port, zmq=daemon.zmq_url)
            yield getattr(daemon, request.param)

    return serving


def test_characters_come_back_after_a_restart_as_they_were(serve):
    with serve() as url:
        client = kinesic.connect(url, timeout=60)
        guard, gone = client.character("guard", seed=4, audio=True), client.character("gone")
        gone.leave()
        events, lines = guard.events(), guard.lines()
        guard.bake("Ready.")
        with kinesic.connect(url) as director:
            director.character("guard", style="angry").say("On and on. " * 100)
        watched, own = next(lines) and next(lines), guard.speak(16_000, text="Never finished")
        before = guard.bake("Halt!")
    with client:
        with pytest.raises(kinesic.DaemonError, match="lost the daemon"):
            own.wait(60)
        watched.wait(60)
        assert (watched.interrupted, own.interrupted, client.connected) == (True, True, False)
        assert "lost the daemon" in next(event for event in events if event.type == "error").text
        guard.direct(banned=["bow"])
        with serve():
            assert (guard.bake("Halt!").rotations == before.rotations).all()
            assert (guard.direction.style, guard.direction.banned, client.connected) == ("angry", ("bow",), True)
            line = guard.say("Back.")
            assert next(event for event in events if event.type == "started").line == line


def test_a_pause_outlives_a_restart_and_an_idle_client_comes_back_by_itself(serve):
    with serve() as url:
        client = kinesic.connect(url)
        guard = client.character("guard")
        guard.pause()
    until(lambda: not client.connected)
    with serve(), client:
        until(lambda: client.connected)
        line = guard.say("No.")
        with pytest.raises(TimeoutError):
            line.wait(0.6)
        guard.resume()
        assert line.wait(60) > 0


def test_a_call_gives_up_on_a_daemon_that_stays_away_and_is_not_sent_later(serve):
    with serve() as url:
        client = kinesic.connect(url)
        guard = client.character("guard")
    client._link._timeout_s = 0.3
    until(lambda: not client.connected)
    with pytest.raises(kinesic.DaemonError, match="has not come back"):
        guard.say("Too late.")
    client._link._timeout_s = 60
    with serve(), client:
        lines = guard.lines()
        guard.say("Now.")
        assert next(lines).text == "Now."


def test_a_refused_token_ends_the_retries_and_closing_does_not_wait_for_a_daemon(serve):
    with serve(token="old") as url:
        refused, closed = kinesic.connect(url, token="old", timeout=600), kinesic.connect(url, token="old", timeout=600)
    until(lambda: not (refused.connected or closed.connected))
    closed.close()
    with serve(token="new"), refused, pytest.raises(kinesic.DaemonError, match="token is wrong"):
        refused.character("guard").say("Hello?")


def test_an_agent_that_a_full_daemon_refused_returns_as_it_was_set_up(serve, monkeypatch):
    monkeypatch.setattr(Load, "check", Mock(side_effect=kinesic.LimitError("the daemon is full")))

    async def converse(url):
        async with kinesic.aio.connect(url) as client:
            guide, relay = client.character("guide", style="sad"), Relay(client, "guide")
            with pytest.raises(kinesic.LimitError):
                await client.character("last to be refused").say("No room.")
            monkeypatch.undo()
            relay.push(reply := Utterance(), bytes(3200), 16_000, 1)
            relay.close(reply)
            assert (await reply.line.wait(60), guide.direction.style) == (0.1, "sad")

    with serve() as url:
        asyncio.run(converse(url))


class SlowLink:
    """A TCP proxy that delays each direction, and can drop the client's side without telling the daemon."""

    def __init__(self, url, delay_s):
        self.port, self.delay_s, self.writers = urlsplit(url).port, delay_s, []

    async def serve(self, client_reader, client_writer):
        daemon_reader, daemon_writer = await asyncio.open_connection("127.0.0.1", self.port)
        self.writers += [client_writer, daemon_writer]
        await asyncio.gather(self._carry(client_reader, daemon_writer), self._carry(daemon_reader, client_writer))

    async def _carry(self, reader, writer):
        while data := await reader.read(1 << 16):
            asyncio.get_running_loop().call_later(self.delay_s, writer.write, data)


def test_a_slow_link_is_measured_and_a_broken_one_does_not_block_the_character(daemon, monkeypatch):
    peers, connect = [], Core.connect
    monkeypatch.setattr(Core, "connect", lambda *arguments: peers.append(connect(*arguments)) or peers[-1])

    async def converse():
        link = SlowLink(daemon.url, 0.075)
        proxy = await asyncio.start_server(link.serve, "127.0.0.1", 0)
        async with kinesic.aio.connect(f"ws://127.0.0.1:{proxy.sockets[0].getsockname()[1]}", timeout=60) as client:
            guard = client.character("guard")
            events = guard.events()
            await guard.speak(16_000, text="Never finished")
            await asyncio.to_thread(until, lambda: peers[0].delay_s)
            assert peers[0].delay_s > 0.07
            link.writers[0].close()
            assert (await anext(events)).type == "error"
            line = await guard.say("No.")
            assert await line.wait(60) > 0
            assert peers[0].closed
            link.delay_s = 0
            link.writers[2].close()
        proxy.close()
        for writer in link.writers:
            writer.close()

    asyncio.run(converse())
