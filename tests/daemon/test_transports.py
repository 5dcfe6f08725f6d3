"""What the sockets add to the core."""

import socket
from contextlib import suppress
from urllib.parse import urlsplit

import msgpack
import pytest
import zmq
from deployed import get, until
from threaded_daemon import serving_in_thread
from websockets.client import ClientProtocol
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect
from websockets.uri import parse_uri

import kinesic
from kinesic import protocol
from kinesic_server.daemon.server import Settings
from kinesic_server.engine import open_engine

HELLO = msgpack.packb([{"type": "hello", "version": 1}])


def test_it_serves_the_viewer_and_the_sample_and_no_other_file(daemon):
    assert get(daemon.url, "/?demo").getheader("Content-Type") == "text/html; charset=utf-8"
    assert get(daemon.url, "/sample/line.ogg").body[:4] == b"OggS"
    assert get(daemon.url, "/sample/../engine.py").status == 404


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("[::1]:7447", 200), ("game.example:7447", 403)])
def test_the_host_header_must_be_loopback(daemon, host, status):
    assert get(daemon.url, "/", Host=host).status == status


@pytest.mark.parametrize("origin", [None, "http://localhost:5173", "127.0.0.1", "http://127.0.0.1"])
def test_local_pages_and_game_engines_may_connect(daemon, origin):
    with connect(daemon.url, origin=origin, subprotocols=["ws"], proxy=None) as websocket:
        websocket.send(HELLO)
        assert msgpack.unpackb(websocket.recv())[0]["type"] == "welcome"


@pytest.mark.parametrize("origin", ["https://game.example", "null", "http://localhost.game.example"])
def test_foreign_pages_may_not(daemon, origin):
    with pytest.raises(InvalidStatus, match="403"):
        connect(daemon.url, origin=origin, proxy=None).__enter__()


def test_an_origin_can_be_allowed():
    settings = Settings(port=0, allowed_origins=("https://game.example/",))
    with serving_in_thread(open_engine(backend="cpu"), settings) as daemon:
        assert get(daemon.url, "/", Origin="https://game.example").status == 200


def test_a_malformed_websocket_message_is_survived_and_an_oversized_one_closes(daemon):
    with connect(daemon.url, proxy=None) as websocket:
        for message, answer in [(HELLO, "welcome"), ("text", "error"), (msgpack.packb([{"type": "ping"}]), "pong")]:
            websocket.send(message)
            assert [item["type"] for item in msgpack.unpackb(websocket.recv())] == [answer]
        with pytest.raises(ConnectionClosed, match="limit of 2097152"):
            websocket.send(bytes(protocol.MAX_MESSAGE_BYTES + 1))
            websocket.recv()


def test_a_bare_dealer_is_told_to_say_hello_and_then_can(daemon):
    with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
        dealer.linger = 0
        dealer.connect(daemon.zmq_url)
        for message, answer in [(msgpack.packb([{"type": "ping"}]), "error"), (HELLO, "welcome"), (b"\xc1", "error")]:
            dealer.send(message)
            assert [item["type"] for item in msgpack.unpackb(dealer.recv())] == [answer]


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"host": ""}, {"zmq": "tcp://*:7448"}])
def test_settings_beyond_loopback_need_a_token(settings):
    with pytest.raises(kinesic.InputError, match="--token"):
        Settings(**settings)
    assert Settings(**settings, token="secret").token == "secret"


@pytest.mark.parametrize("transport", ["url", "zmq_url"])
def test_a_token_is_checked_and_a_daemon_that_stops_is_noticed(transport):
    with serving_in_thread(open_engine(backend="cpu"), Settings(port=0, zmq="tcp://127.0.0.1:0", token="t")) as daemon:
        url = getattr(daemon, transport)
        with pytest.raises(kinesic.DaemonError, match="needs a token"):
            kinesic.connect(url)
        client = kinesic.connect(url, token="t")
        line = client.character("guard").speak(16_000, text="Never finished")
    with client, pytest.raises(kinesic.DaemonError, match="lost the daemon"):
        line.wait(30)


def test_a_busy_port_is_named(daemon, engine):
    for settings in (Settings(port=urlsplit(daemon.url).port), Settings(port=0, zmq=daemon.zmq_url)):
        with pytest.raises(kinesic.DaemonError, match="port is in use"):
            serving_in_thread(engine, settings).__enter__()


def test_an_oversized_zeromq_message_is_named(daemon):
    with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
        dealer.linger = 0
        dealer.connect(daemon.zmq_url)
        dealer.send(bytes(protocol.MAX_MESSAGE_BYTES + 1))
        assert "limit of 2 MB" in msgpack.unpackb(dealer.recv())[0]["message"]


def test_a_frozen_client_is_dropped_even_with_full_buffers(engine, monkeypatch):
    monkeypatch.setattr(protocol, "SILENCE_LIMIT_S", 0.5)
    with serving_in_thread(engine, Settings(port=0)) as daemon, socket.socket() as frozen:
        frozen.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        frozen.connect(("127.0.0.1", urlsplit(daemon.url).port))
        client = ClientProtocol(parse_uri(daemon.url))
        client.send_request(client.connect())
        frozen.sendall(b"".join(client.data_to_send()))
        client.receive_data(frozen.recv(4096))
        client.data_to_send()  # It answers no ping.
        directs = [{"type": "character", "character": "a", "direction": {"banned": ["wave"] * 1000}}] * 300
        for message in (HELLO, *[msgpack.packb(directs)] * 4):
            client.send_binary(message)
        with suppress(ConnectionError):
            frozen.sendall(b"".join(client.data_to_send()))
        until(lambda: b"kinesic_connections 0.0" in get(daemon.url, "/metrics").body)


@pytest.mark.parametrize("scheme", ["ws", "tcp"])
def test_no_daemon_is_a_clear_error(scheme):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(kinesic.DaemonError, match=r"cannot reach .*`kinesic serve`"):
            kinesic.connect(f"{scheme}://127.0.0.1:{unused.getsockname()[1]}", timeout=0.3)
