import json
from pathlib import Path

import msgpack
import numpy as np
import pytest
from probe_driver import WELCOME, from_hex

from kinesic import protocol
from kinesic.humanoid import INDEX

FOLDER = Path(__file__).parents[1] / "conformance"
PLAYS = sorted(path.stem for path in FOLDER.glob("play_*.json"))


def read(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def summary(value):
    if isinstance(value, bytes):
        return {"bin_size": len(value), "bin_sum": sum(value)}
    if isinstance(value, dict):
        return {key: summary(each) for key, each in value.items()}
    return [summary(each) for each in value] if isinstance(value, list) else value


def recoded(probe, message):
    answer = probe("recode", message)
    return None if "refused" in answer else summary(msgpack.unpackb(from_hex(answer["message"][0])))


def steps_of(name):
    data = (FOLDER / f"{name}.msgpack").read_bytes()
    return [(step, "size" in step and data[step["offset"] :][: step["size"]]) for step in read(name)["steps"]]


def test_decoding_and_encoding(probe):
    cases = read("decoding")
    for case in cases["accepted"]:
        assert recoded(probe, bytes.fromhex(case["hex"])) == case["items"], case["name"]
    for case in cases["rejected"]:
        assert recoded(probe, bytes.fromhex(case["hex"])) is None, case["name"]
    for case in read("requests")["requests"]:
        assert recoded(probe, bytes.fromhex(case["hex"])) == [case["item"]]
    deep = msgpack.packb([{"type": "gap", "value": None}])[:-1] + b"\x91" * 100_000 + b"\xc0"
    assert recoded(probe, deep) is None


@pytest.mark.parametrize("name", PLAYS)
def test_the_buffer_holds_what_was_sent(probe, name):
    probe.begin(idle=name == "play_idle", welcomed=False)("opened")
    for step, message in steps_of(name):
        if message:
            assert recoded(probe, message) == step["items"]
            probe("receive", message)
            continue
        expected, answer = step["expect"], probe("peek", step["play"]["line"], step["play"]["position_s"])
        line, position_s, held = answer["at"]
        assert (line, held == "1") == (expected["line"], expected["held"])
        assert float(position_s) == pytest.approx(expected["position_s"], abs=1e-5)
        pose = np.array(answer["pose"], float).reshape(-1, 4)
        for bone, wanted in expected["pose"].items():
            assert min(np.abs(sign * pose[INDEX[bone]] - wanted).max() for sign in (1, -1)) < 1e-3
        assert (np.frombuffer(from_hex(answer["pcm"][0]), "<i2").tolist() or None) == expected["audio"]


@pytest.mark.parametrize("name", PLAYS)
def test_played_by_its_own_clock_it_fires_the_events(probe, name):
    probe.begin(idle=name == "play_idle", welcomed=False)("opened")
    now_s = 0
    for step, message in [*steps_of(name), ({"at_s": 4}, None)]:
        while now_s < step["at_s"]:
            now_s += 0.02
            probe.tick(0.02)
        if message:
            probe("receive", message)
    for line in read(name)["lines"]:
        fired = [(event[0], *event[2:]) for event in probe.events if event[1:2] == (line["line"],)]
        if line["kind"] == "idle":
            assert not fired
            continue
        assert (fired[0], fired[-1]) == (("started",), ("ended", line["reason"] or "finished"))
        played_s = line["played_s"] or line["duration_s"]
        words = [("word", text) for text, start_s, _ in line["words"] or [] if start_s <= played_s]
        cues = [("gesture", gesture) for gesture, stroke_s in line["cues"] if stroke_s <= played_s]
        if name in ("play_gap", "play_join", "play_interrupted"):
            assert set(fired[1:-1]) <= {*words, *cues}
        else:
            assert sorted(fired[1:-1], key=lambda event: event[0] == "gesture") == words + cues


def test_damaged_messages_do_no_harm(probe):
    """Flipped bytes, then well-formed items with a field of the wrong kind or size."""
    rng = np.random.default_rng(3)
    messages = [message for _, message in steps_of("play_follows") if message]
    oddities = [None, True, -1, 2**63, 2**31, 1e300, float("nan"), "", "a", b"", b"\1" * 345, [], [[1]], {}]
    for trial in range(120):
        probe.begin()
        for message in messages[:8]:
            if rng.random() < 0.3 and trial % 2:
                message = bytearray(message)
                message[rng.integers(min(len(message), 300))] = rng.integers(256)
            elif rng.random() < 0.5:
                items = protocol.unpack_message(message)
                item = items[rng.integers(len(items))]
                item[str(rng.choice(list(item)))] = oddities[rng.integers(len(oddities))]
                message = msgpack.packb(items)
            probe("receive", bytes(message))
            probe.pull(64)
            assert np.isfinite(probe.tick(0.1)[1:]).all()
        assert np.allclose(np.linalg.norm(probe.pose(), axis=-1), 1, atol=1e-3)
        probe.messages.clear()
    probe.events.clear()
    probe.begin().receive(WELCOME | {"later": 1})
    assert probe.fired("connected")
