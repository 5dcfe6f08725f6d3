"""Scene tokens, TLS, and what foreign pages, clients and logs may learn."""

import logging
import socket
import time
from contextlib import suppress
from urllib.parse import urlsplit

import jwt
import msgpack
import pytest
from deployed import SECRET, certify, get
from prometheus_client.parser import text_string_to_metric_families
from threaded_daemon import serving_in_thread
from virtual_daemon import Client, World

import kinesic
from kinesic import tokens
from kinesic.errors import PackError
from kinesic_server.daemon.server import Settings
from kinesic_server.engine import open_engine

pytestmark = pytest.mark.filterwarnings("ignore:Passing a key")  # As a backend may, with any library.


def greet(world, token, path="gate", **hello):
    client = Client(world, scene=path)
    client.send("hello", version=1, token=token, **hello)
    return client


def signed(key=SECRET, algorithm="HS256", **claims):
    claims = {"scene": "gate", "exp": time.time() + 3600} | claims
    return jwt.encode({name: value for name, value in claims.items() if value is not None}, key, algorithm)


@pytest.fixture(scope="module")
def locked():
    settings = Settings(port=0, zmq="tcp://127.0.0.1:0", token=SECRET + "\r\n")
    with serving_in_thread(open_engine(backend="cpu"), settings) as addresses:
        yield addresses


@pytest.mark.parametrize(
    ("made", "hello", "cause"),
    [
        ({"scene": "hall"}, {}, "for the scene 'hall'"),
        ({}, {"scene": "hall"}, "for the scene 'gate'"),
        ({}, {"scene": ""}, "for the scene 'gate'"),
        ({"exp": 1}, {}, "expired"),
        ({"exp": None}, {}, '"exp"'),
        ({"scene": None}, {}, '"scene"'),
        ({"scene": ["gate"]}, {}, "string"),
        ({"key": SECRET.upper()}, {}, "wrong"),
        ({"key": None, "algorithm": "none"}, {}, "wrong"),
    ],
)
def test_a_scene_token_is_refused_with_the_cause(engine, made, hello, cause):
    [error] = greet(World(engine, SECRET), signed(**made), **hello).items
    assert (error["code"], error["fatal"]) == ("token", True)
    assert cause in error["message"]


def test_a_token_from_any_jwt_library_works_until_it_expires(engine):
    world = World(engine, SECRET)
    player, backend = greet(world, signed(iat=time.time() + 60, sub="player 7")), greet(world, SECRET)
    world.run(3300)
    assert [item["type"] for item in player.items] == ["welcome"]
    world.run(302)
    assert (player.one("error")["message"], player.peer.closed) == ("the token has expired", True)
    assert not backend.peer.closed


def test_a_short_secret_signs_nothing(engine):
    with pytest.raises(kinesic.InputError, match="32 characters"):
        tokens.issue("short", "gate")
    assert "32 characters" in greet(World(engine, "short"), signed()).one("error")["message"]


def test_a_player_can_neither_displace_another_nor_take_every_connection(engine):
    world = World(engine, SECRET)
    other = greet(world, tokens.issue(SECRET, "hall"), "hall", client="known")
    players = [greet(world, signed(), client=name) for name in ["known", *map(str, range(32))]]
    assert "limit of 32 connections" in players.pop().one("error")["message"]
    assert not any(client.peer.closed for client in [other, *players])


@pytest.mark.parametrize("transport", ["url", "zmq_url"])
def test_a_player_hears_its_own_scene_and_cannot_enter_another(locked, transport):
    url, token = getattr(locked, transport), tokens.issue(SECRET, "/château/1/")
    with kinesic.connect(f"{url}/ch%C3%A2teau/1", token=token) as player:
        lines = player.character(transport).lines()
        player.character("other").bake("Hm.")  # By now the daemon has the subscription.
        for scene in ("château/2", "château/1"):
            with kinesic.connect(f"{locked.url}/{scene}", token=SECRET) as backend:
                backend.character(transport).say(f"To {scene}")
        assert next(lines).text == "To château/1"
    with pytest.raises(kinesic.DaemonError, match="for the scene"):
        kinesic.connect(f"{url}/château/2", token=token)


def test_health_is_open_and_metrics_need_the_secret(locked):
    with kinesic.connect(f"{locked.url}/metrics", token=SECRET) as client:
        list(client.character("secret name").say("Hm."))
        assert [get(locked.url, path).status for path in ("/healthz", "/readyz", "/metrics")] == [200, 200, 401]
        assert get(locked.url, "/metrics", Authorization=f"Bearer {signed()}").status == 401
        text = get(locked.url, "/metrics", Authorization=f"Bearer {SECRET}").body.decode()
    values = {sample.name: sample.value for family in text_string_to_metric_families(text) for sample in family.samples}
    assert min(values[f"kinesic_{name}"] for name in ("connections", "characters", "frames_total")) >= 1
    assert (values["kinesic_full"], values["kinesic_stopping"]) == (0, 0)
    assert "secret name" not in text


def test_tls_carries_a_line_and_an_unknown_authority_is_named(tmp_path):
    ca_file, pem = certify(tmp_path)
    with serving_in_thread(open_engine(backend="cpu"), Settings(port=0, token=SECRET, tls_cert=pem)) as daemon:
        assert daemon.url.startswith("wss://")
        with kinesic.connect(f"{daemon.url}/gate", token=signed(), ca_file=ca_file) as client:
            assert len(client.character("guard").bake("Hello there.")) > 10
        with pytest.raises(kinesic.DaemonError, match=r"cannot trust .*`ca_file`"):
            kinesic.connect(daemon.url, token=SECRET)
        with pytest.raises(kinesic.InputError, match="needs a wss://"):
            kinesic.connect(daemon.url.replace("wss", "ws"), ca_file=ca_file)


def test_a_wrong_certificate_or_key_is_named(tmp_path, engine):
    ca_file, pem = certify(tmp_path)
    (tmp_path / "other").mkdir()
    for cert, key, cause in [
        (tmp_path / "none.pem", None, "none.pem is not a file"),
        (ca_file, None, "its PEM key"),
        (pem, certify(tmp_path / "other")[1], "not the certificate's"),
    ]:
        with pytest.raises(kinesic.InputError, match=cause):
            serving_in_thread(engine, Settings(port=0, tls_cert=cert, tls_key=key)).__enter__()


def test_without_a_token_proxies_frames_and_foreign_links_are_kept_out(daemon):
    foreign_link = {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "document"}
    assert get(daemon.url, "/", X_Forwarded_For="192.0.2.1").status == 403
    assert get(daemon.url, "/?demo&character=guard", **foreign_link).status == 403
    assert get(daemon.url, "/", **foreign_link).getheader("Content-Security-Policy") == "frame-ancestors 'self'"
    assert get(daemon.url, "/metrics", Host="game.example").status == 403
    assert get(daemon.url, "/readyz", Host="game.example").status == 200


def test_a_pages_post_to_the_zeromq_port_is_not_taken_for_messages(daemon):
    # To ZMTP 1.0, the P of POST is the length of an identity, and frames follow it.
    hello = msgpack.packb([{"type": "hello", "version": 1}])
    post = b"POST / HTTP/1.1\r\nContent-Type: text/plain\r\n\r\n".ljust(1 + ord("P")) + bytes([len(hello) + 1, 0])
    with socket.create_connection(("127.0.0.1", urlsplit(daemon.zmq_url).port), 30) as connection:
        connection.sendall(post + hello)
        with suppress(ConnectionResetError):
            while answer := connection.recv(1 << 16):
                assert b"welcome" not in answer


def test_speech_and_tokens_stay_out_of_the_fullest_log(locked, caplog):
    with caplog.at_level(logging.DEBUG), kinesic.connect(locked.url, token=SECRET) as client:
        client.character("guard").bake("Swordfish.")
    assert not [record for record in caplog.records if record.name != "asyncio"]
    assert SECRET not in repr(Settings(token=SECRET))


@pytest.mark.parametrize("where", ["speech", "step"])
def test_a_fault_tells_the_client_no_path(engine, monkeypatch, caplog, where):
    def fail(*_):
        raise PackError("cannot read /home/ann/pack")

    monkeypatch.setattr(engine, where, fail)
    client = World(engine).join()
    client.send("say", line="a", text="Hello.")
    assert (client.one("error")["code"], client.one("ended")["reason"]) == ("internal", "failed")
    assert "/home/ann" not in str(client.items)
    assert "/home/ann" in caplog.text


def test_a_fault_does_not_log_the_text_that_it_quotes(engine, monkeypatch, caplog):
    text = "Swordfish."
    monkeypatch.setattr(engine, "speech", lambda: {}[text])
    World(engine).join().send("say", line="a", text=text)
    assert "KeyError" in caplog.text
    assert text not in caplog.text
