"""The Python client, and the daemon, against the recorded messages."""

import json
from pathlib import Path

import msgpack
import numpy as np
import pytest
from record_conformance import plain
from virtual_daemon import Client, World

import kinesic
from kinesic import protocol, quat
from kinesic.client.session import Session
from kinesic.humanoid import FPS, INDEX
from kinesic_server.engine import open_engine

FOLDER = Path(__file__).parent


def load(name):
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def test_decoding():
    for case in load("decoding")["accepted"]:
        assert plain(protocol.unpack_message(bytes.fromhex(case["hex"]))) == case["items"], case["name"]
    for case in load("decoding")["rejected"]:
        with pytest.raises(kinesic.InputError):
            protocol.unpack_message(bytes.fromhex(case["hex"]))


def test_requests_are_encoded_as_recorded_and_the_daemon_accepts_them():
    client = Client(World(open_engine(backend="cpu"), token="sésame"))
    for case in load("requests")["requests"]:
        [item] = protocol.unpack_message(bytes.fromhex(case["hex"]))
        assert plain(msgpack.unpackb(protocol.parse_request(item).packed())) == case["item"]
        client.send_raw(bytes.fromhex(case["hex"]))
    assert client.got("pong") and client.peer.closed
    assert not client.got("error")


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("play_*.json")))
def test_a_recording(name):
    recording, data = load(name), (FOLDER / f"{name}.msgpack").read_bytes()
    session = Session()
    character = session.character("guard", {"audio": True, "idle": True})
    lines, frames = {}, {}
    for step in recording["steps"]:
        if expect := step.get("expect"):
            known, at = frames[expect["line"]], expect["position_s"] * FPS
            index = min(int(at), max(known))
            before, after = known[index].rotations, known.get(index + 1, known[index]).rotations
            bones = [INDEX[bone] for bone in expect["pose"]]
            pose = quat.slerp(before[bones], after[bones], np.full(len(bones), min(at - index, 1)))
            assert quat.angle_rad(pose, np.array(list(expect["pose"].values()))).max() < 0.002
            if expect["audio"]:
                start = expect["sample"] - index * lines[expect["line"]].sample_rate // FPS
                assert np.frombuffer(known[index].audio, "<i2")[start : start + 4].tolist() == expect["audio"]
            continue
        message = data[step["offset"] : step["offset"] + step["size"]]
        assert plain(protocol.unpack_message(message)) == step["items"]
        session.receive(message)
        lines |= character.lines
        for line in lines.values():
            while read := list(line.read()):
                frames.setdefault(line.name, {}).update({frame.index: frame for frame in read})

    assert list(lines) == [line["line"] for line in recording["lines"]]
    for expect in recording["lines"]:
        line, read = lines[expect["line"]], frames[expect["line"]].values()
        samples = np.frombuffer(b"".join(frame.audio for frame in read), "<i2")
        found = {key: getattr(line, key) for key in ("kind", "text", "sample_rate", "reason", "played_s")} | {
            "words": [[word.text, word.start_s, word.end_s] for word in line.words],
            "cues": [[cue.gesture, cue.stroke_s] for cue in line.cues],
            "frames_received": len(read),
            "samples_received": len(samples),
            "samples_sum": int(samples.sum()),
        }
        assert found == {key: expect[key] for key in found}
        assert sum(frame.after_gap for frame in read) == (name == "play_gap")
