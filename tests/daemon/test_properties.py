"""Seeded properties: whatever one client sends, the daemon answers in the protocol, and nobody else is touched."""

import random

import msgpack
import numpy as np
import pytest
from virtual_daemon import RATE, World

from kinesic import humanoid, protocol, quat
from kinesic.errors import InputError

ODD_VALUES = [
    *(None, True, 0, 1, -1, 2**32, 2**64 - 1, -(2**63), 0.5, 1e-300, 1e30, float("nan"), float("inf")),
    *("", " ", "~x", "a" * 65, "\0", "[", "[]", "[wave]", "[wave][nod][shrug]", "😀", "مرحبا", "你好", "<b>%s{0}\n"),
    *(b"", b"\xff" * 7, [], [[]], [None], [["", 0, 0]], [["[wave]", 0, 14400]], [["a", 1, 0]], {}, {"a": {}}),
    *({"banned": "wave"}, {"banned": [1]}, {"intensity": 2, "arousal": 1}, {b"style": 1}),
]
ODD_AUDIO = [np.full(4000, value, "<f4").tobytes() for value in (0, 1, -1, 1e-44, 1e6, 3e38, np.nan, np.inf)] + [
    np.resize(np.float32([3e38, -3e38, 0]), 4000).tobytes(),
    b"\1",
]


def sound_item(chance, names):
    name, line = str(len(names)), chance.choice(names[-2:])
    live = {"sample_rate": chance.choice([8000, RATE, 383_999]), "encoding": chance.choice(["float32"] * 3 + ["alaw"])}
    item_type, fields = chance.choice(
        [
            ("say", {"line": name, "text": "[nod] Yes.", "words": None, "replace": True, "realtime": True}),
            ("say", {"line": name, "audio_bytes": 16_000, "channels": 1, "replace": True, **live}),
            *[("speak", {"line": name, "text": None, "lookahead_s": None, "listening": False, "replace": True, **live})]
            * 2,
            *[("audio", {"line": line, "data": chance.choice(ODD_AUDIO)})] * 6,
            ("text", {"line": line, "text": "No, not me.", "words": [["No", 0, 0.1]]}),
            ("close", {"line": line}),
            ("gesture", {"name": "shrug"}),
            ("direct", {"direction": {"style": "angry"}}),
            ("pause", {"paused": False}),
            ("interrupt", {"line": line, "played_s": 0.1}),
            ("clock", {"line": line, "position_s": 0.2, "paused": False}),
            ("character", {"seed": 7, "idle": True, "restore": True, "direction": {}}),
        ]
    )
    names += [name] * (item_type in ("say", "speak"))
    return {"type": item_type, "character": "other", **fields}


def odd_message(chance, names):
    item = sound_item(chance, names)
    if chance.random() < 0.4:
        item[chance.choice(list(item))] = chance.choice(ODD_VALUES)
    message = bytearray(msgpack.packb([item]))
    if chance.random() < 0.1:
        at = chance.randrange(min(len(message), 100))
        message[at : at + chance.choice([0, 1, 1 << 20])] = chance.randbytes(chance.randrange(3))
    return bytes(message)


def perform(world, disturb=lambda: None):
    client = world.join(seed=7)
    client.say("a", 4, text="[wave] Hello there, how are you?")
    for _ in range(170):
        disturb()
        world.run(0.025)
    return client


@pytest.fixture(scope="module")
def alone(engine):
    return perform(World(engine)).poses("a")


@pytest.mark.parametrize("seed", range(8))
def test_one_characters_input_never_changes_anothers_motion(world, alone, seed):
    chance, names, other = random.Random(seed), ["0"], world.join("other")
    client = perform(world, lambda: other.send_raw(odd_message(chance, names)))
    assert np.array_equal(client.poses("a"), alone)
    assert not client.got("error")
    assert {error["code"] for error in other.got("error")} <= {"input", "limit"}
    other.send("ping")
    assert other.got("pong")
    rotations = np.frombuffer(b"".join(item["rotations"] for item in other.got("frames")), "<i2").reshape(-1, 4)
    np.testing.assert_allclose(np.linalg.norm(rotations / 32767, axis=1), 1, atol=1e-3)
    # Nor does it leave anything behind for the next character to take its place in the model.
    other.send("bye")
    world.core.characters["", "other"].release()
    world.core.characters.pop(("", "guard")).release()
    assert np.array_equal(perform(world).poses("a"), alone)


def test_any_bytes_are_requests_or_an_input_error_and_requests_survive_packing():
    chance, names, accepted = random.Random(0), ["0"], 0
    for _ in range(4000):
        message = odd_message(chance, names) if chance.random() < 0.8 else chance.randbytes(chance.randrange(12))
        try:
            requests = [protocol.parse_request(item) for item in protocol.unpack_message(message)]
        except InputError:
            continue
        again = protocol.unpack_message(protocol.join_items([request.packed() for request in requests]))
        assert [protocol.parse_request(item) for item in again] == requests
        accepted += len(requests)
    assert 1000 < accepted < 3000


def test_frames_survive_the_wire():
    poses = quat.normalise(np.random.default_rng(0).normal(size=(200, 55, 4)).astype(np.float32))
    moving = [humanoid.INDEX[bone] for bone in protocol.MOVING_BONES]
    assert np.array_equal(protocol.decode_frames(protocol.encode_frames(poses, True), True), poses)
    decoded = protocol.decode_frames(protocol.encode_frames(poses))
    np.testing.assert_allclose(decoded[:, moving], poses[:, moving], atol=5e-5)
    assert (np.delete(decoded, moving, axis=1) == quat.IDENTITY).all()
