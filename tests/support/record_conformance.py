"""Writes tests/conformance from the real daemon, on a virtual clock. docs/protocol.md explains the files.

What a client must make of the messages is worked out here from that page's rules, and with no client's code.
"""

import json
import math
import struct
from pathlib import Path

import msgpack
import numpy as np
from virtual_daemon import RATE, SAMPLES, Client, World

from kinesic.audio import to_pcm16
from kinesic_server.engine import open_engine

FOLDER = Path(__file__).resolve().parents[1] / "conformance"
FPS, FRAME_BYTES, VOICE_RATE = 30, 344, 8000
CHECKED_BONES = ("head", "rightUpperArm", "rightLowerArm", "leftIndexProximal")
VOICE = SAMPLES[RATE // 2 :: RATE // VOICE_RATE]


def voice(start_s, end_s):
    return to_pcm16(VOICE[round(start_s * VOICE_RATE) : round(end_s * VOICE_RATE)])


def write(name, **parts):
    """JSON with one entry to a row."""

    def rows(value):
        if not isinstance(value, list):
            return json.dumps(value)
        return "[\n" + ",\n".join(json.dumps(entry, separators=(",", ":")) for entry in value) + "\n]"

    fields = ",\n".join(f'"{key}": {rows(value)}' for key, value in {"version": 1, **parts}.items())
    (FOLDER / f"{name}.json").write_text(f"{{\n{fields}\n}}\n", newline="\n")


def plain(value):
    """A decoded value as JSON."""
    if isinstance(value, bytes):
        return {"bin_size": len(value), "bin_sum": sum(value)}
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    return [plain(entry) for entry in value] if isinstance(value, list) else value


def widest(value):
    """msgpack in its longest forms, as another encoder is free to write it."""
    match value:
        case bool() | None | float():
            return msgpack.packb(value)
        case int():
            return struct.pack(">Bq", 0xD3, value)
        case str():
            return struct.pack(">BI", 0xDB, len(value.encode())) + value.encode()
        case bytes():
            return struct.pack(">BI", 0xC6, len(value)) + value
        case list():
            return struct.pack(">BI", 0xDD, len(value)) + b"".join(map(widest, value))
    return struct.pack(">BI", 0xDF, len(value)) + b"".join(widest(k) + widest(v) for k, v in value.items())


class Recording(Client):
    """A subscriber that notes each message, and what it must show when it is asked to `play`."""

    def __init__(self, world, rewrite=lambda message: message, **subscription):
        super().__init__(world)
        self.start_s, self.rewrite = world.now, rewrite
        self.data, self.steps, self.lines = b"", [], {}
        self.send("hello", version=1)
        self.send("character", **subscription)

    def say(self, line, seconds, **fields):
        data = voice(0, seconds)
        self.send("say", line=line, audio_bytes=len(data), encoding="pcm16", sample_rate=VOICE_RATE, **fields)
        self.upload(line, data)

    def read(self):
        while not self.stalled and (message := self.peer.take()):
            message = self.rewrite(message)
            items = msgpack.unpackb(message)
            self._step(offset=len(self.data), size=len(message), items=plain(items))
            self.data += message
            for item in items:
                self._take(item)

    def _step(self, **fields):
        self.steps.append({"at_s": round(self.world.now - self.start_s, 6), **fields})

    def _take(self, item):
        line = self.lines.get(item.get("line"))
        match item["type"]:
            case "welcome":
                self.bones = item["bones"]
            case "started":
                known = {key: item[key] for key in ("line", "kind", "text", "sample_rate", "follows")}
                unknown = {"duration_s": None, "reason": None, "played_s": None}
                self.lines[item["line"]] = known | unknown | {"words": [], "cues": [], "frames": {}, "audio": {}}
            case "words":
                line["words"] = item["words"]
            case "cue":
                line["cues"].append([item["gesture"], item["stroke_s"]])
            case "frames":
                frames = np.frombuffer(item["rotations"], "<i2").reshape(-1, len(self.bones), 4) / 32767
                samples = np.frombuffer(item.get("audio", b""), "<i2").tolist()
                line["frames"].update(enumerate(frames, item["index"]))
                line["audio"].update(enumerate(samples, item.get("sample", 0)))
                if item.get("last") and "audio" in item:
                    line["duration_s"] = (item["sample"] + len(samples)) / line["sample_rate"]
                elif item.get("last"):
                    line["duration_s"] = (item["index"] + len(frames)) / FPS
            case "ended" if line:
                line["reason"], line["played_s"] = item["reason"], item["played_s"]

    def play(self, name, position_s):
        asked, line = {"line": name, "position_s": position_s}, self.lines[name]
        followers = {other["follows"]: other for other in self.lines.values() if other["reason"] != "interrupted"}
        while line["duration_s"] and position_s >= line["duration_s"] and line["line"] in followers:
            position_s, line = position_s - line["duration_s"], followers[line["line"]]
        index = min(math.floor(position_s * FPS), max(line["frames"]))
        before = line["frames"][index]
        after = line["frames"].get(index + 1, before)
        weight = min(position_s * FPS - index, 1)
        pose = before * (1 - weight) + after * weight * np.sign((before * after).sum(-1, keepdims=True))
        pose /= np.linalg.norm(pose, axis=-1, keepdims=True)
        sample = math.floor(position_s * (line["sample_rate"] or 0))
        audio = [line["audio"][at] for at in range(sample, sample + 4)] if sample + 3 in line["audio"] else None
        shown = {
            "line": line["line"],
            "held": position_s * FPS >= index + 1,
            "position_s": round(position_s, 6),
            "pose": {bone: pose[self.bones.index(bone)].round(5).tolist() for bone in CHECKED_BONES},
            "sample": sample if audio else None,
            "audio": audio,
        }
        self._step(play=asked, expect=shown)

    def save(self, name, about):
        lines = [
            {key: value for key, value in line.items() if key not in ("frames", "audio")}
            | {"frames_received": len(line["frames"]), "samples_received": len(line["audio"])}
            | {"samples_sum": sum(line["audio"].values())}
            for line in self.lines.values()
        ]
        (FOLDER / f"{name}.msgpack").write_bytes(self.data)
        write(name, about=about, steps=self.steps, lines=lines)


def one_line(world, rewrite=lambda message: message):
    client = Recording(world, rewrite, seed=1)
    client.say("a", 0.61, text="[wave] Grüß dich, 世界!")
    for position_s in (0.0, 0.1103, 0.2503, 0.3903, 0.5303):
        client.play("a", position_s)
        world.run(0.15)
    return client


def play_line(world):
    """One line with audio, words and a cue. Its audio is a little longer than its frames."""
    return one_line(world)


def play_unusual(world):
    """The widest msgpack forms, unknown fields and items, and every second frame negated."""

    def rewrite(message):
        items = [{"type": "later", "character": "guard", "line": "a", "index": "other", "frames": [1.5]}]
        for item in msgpack.unpackb(message):
            if item["type"] == "frames":
                frames = np.frombuffer(item["rotations"], "<i2").reshape(-1, FRAME_BYTES // 2).copy()
                frames[item["index"] % 2 :: 2] *= -1
                item["rotations"] = frames.tobytes()
            items.append({"extra": {"type": [None, b"\x01", {"line": -1}]}} | dict(reversed(item.items())))
        return widest(items)

    return one_line(world, rewrite)


def play_follows(world):
    """Two queued lines, the second of them silent. Each is sent early, and played straight after the one before."""
    client = Recording(world, seed=1)
    client.say("a", 0.41, text="[wave] Hello")
    client.send("say", line="b", words=[["there", 0.0, 0.3]])
    for position_s in (0.0503, 0.2203, 0.3503, 0.4303, 0.6103, 0.7503):
        client.play("a", position_s)
        world.run(0.15)
    world.run(0.1)
    return client


def play_interrupted(world):
    """A line is cut with frames in hand, a queued one never starts, and a third replaces them at once."""
    client = Recording(world, seed=1)
    client.say("a", 2, text="[wave] Hello there")
    client.say("b", 1)
    world.run(0.36)
    client.play("a", 0.3503)
    client.say("c", 0.3, replace=True)
    client.play("c", 0.0)
    world.run(0.15)
    client.play("c", 0.1503)
    world.run(0.3)
    return client


def play_stall(world):
    """Live audio stops for a while, so the last frame is held. The words come after their audio."""
    client = Recording(world, seed=1)
    client.send("speak", line="a", sample_rate=VOICE_RATE, text="[wave] Well then")
    client.upload("a", voice(0, 0.31))
    world.run(0.2)
    client.play("a", 0.1503)
    world.run(0.4)
    client.play("a", 0.4503)
    client.upload("a", voice(0.31, 0.6))
    client.send("text", line="a", words=[["Well", 0.0, 0.25], ["then", 0.3, 0.6]])
    client.send("close", line="a")
    world.run(0.2)
    client.play("a", 0.4503)
    world.run(0.6)
    return client


def play_gap(world):
    """The subscriber does not read for a while, and some frames and their audio are dropped."""
    world.run(0.6)
    client = Recording(world, seed=1)
    client.say("a", 1.1, text="[wave] Hello there")
    client.play("a", 0.1103)
    client.stalled = True
    world.run(2.45)
    client.stalled = False
    client.read()
    client.play("a", 0.9503)
    return client


def play_join(world):
    """The subscriber comes in mid-line: its first frame and its first sample are not 0."""
    speaker = Recording(world, seed=1)
    speaker.say("a", 1.2, text="[wave] Hello there")
    world.run(0.5)
    client = Recording(world)
    world.run(0.3)
    client.play("a", 0.8503)
    world.run(0.2)
    client.play("a", 1.0503)
    world.run(0.4)
    return client


def play_idle(world):
    """With `idle` and no audio: an idle line gives way to speech, and another follows it. One request is wrong."""
    client = Recording(world, seed=1, idle=True, audio=False)
    client.play("~idle1", 0.0503)
    world.run(0.1)
    client.send("say", line="wrong")
    client.say("a", 0.4, text="[wavy] Hello")
    world.run(0.35)
    client.play("a", 0.3203)
    client.play("a", 0.4503)
    world.run(0.1)
    return client


def decoding():
    def message(key, value_hex):
        return "9182a474797065a3676170" + msgpack.packb(key).hex() + value_hex

    forms = {
        "positive fixint": "7f", "uint8": "ccff", "uint16": "cdffff", "uint32": "ceffffffff",
        "uint64": "cf0000000100000001", "negative fixint": "e0", "int8": "d080", "int16": "d18000",
        "int32": "d280000000", "int64": "d3ffffffff00000000", "float32": "cabfc00000",
        "float64": "cb3fb999999999999a", "nil": "c0", "false": "c2", "true": "c3", "empty fixstr": "a0",
        "fixstr in UTF-8": msgpack.packb("é世😀").hex(), "str8": "d90161", "str16": "da000161",
        "str32": "db0000000161", "empty bin8": "c400", "bin8": "c40201ff", "bin16": "c5000201ff",
        "bin32": "c60000000201ff", "fixarray": "920102", "array16": "dc000101", "array32": "dd0000000101",
        "fixmap": "81a16101", "map16": "de0001a16101", "map32": "df00000001a16101",
    }  # fmt: skip
    accepted = {name: message("value", value_hex) for name, value_hex in forms.items()} | {"no items": "90"}
    whole = message("index", "cd0100")
    rejected = {
        "empty": "",
        "a map for a message": whole[2:],
        "a number for an item": "9101",
        "an item with no type": "9180",
        "a number for a type": "9181a47479706501",
        "the unused byte": message("value", "c1"),
        "bytes after the end": whole + "00",
        "a str longer than the message": message("value", "dbffffffff61"),
        "a bin longer than the message": message("value", "c6ffffffff01"),
        "an array longer than the message": message("value", "ddffffffff01"),
        "a map longer than the message": message("value", "dfffffffffa16101"),
    } | {f"cut after {size} bytes": whole[: 2 * size] for size in range(1, len(whole) // 2)}
    write(
        "decoding",
        accepted=[
            {"name": name, "hex": data, "items": plain(msgpack.unpackb(bytes.fromhex(data)))}
            for name, data in accepted.items()
        ],
        rejected=[{"name": name, "hex": data} for name, data in rejected.items()],
    )


def requests():
    guard = {"character": "guard"}
    items = [
        {"type": "hello", "version": 1, "token": "sésame"},
        {"type": "character", **guard, "seed": 4_000_000_000, "direction": {"style": "calm"}, "idle": True},
        {"type": "direct", **guard, "direction": {"intensity": 1.5, "busy_hand": None, "banned": ["shrug"]}},
        {"type": "say", **guard, "line": "a", "text": "[wave] Grüß dich!"},
        {"type": "clock", **guard, "line": "a", "position_s": -0.125},
        {"type": "clock", **guard, "line": "a", "position_s": 0.25, "paused": True},
        {"type": "say", **guard, "line": "b", "audio_bytes": 8, "encoding": "pcm16", "sample_rate": 8000},
        {"type": "audio", **guard, "line": "b", "data": bytes([0, 0, 255, 127, 0, 128, 1, 0])},
        {"type": "speak", **guard, "line": "c", "sample_rate": 48000, "encoding": "float32", "replace": True},
        {"type": "text", **guard, "line": "c", "words": [["Halt!", 0.125, 0.5]]},
        {"type": "close", **guard, "line": "c"},
        {"type": "speak", **guard, "line": "d", "sample_rate": 16000, "listening": True},
        {"type": "gesture", **guard, "name": "nod"},
        {"type": "interrupt", **guard, "played_s": 0.5},
        {"type": "ping"},
        {"type": "leave", **guard},
        {"type": "bye"},
    ]
    write("requests", requests=[{"item": plain(item), "hex": msgpack.packb([item]).hex()} for item in items])


def main():
    engine = open_engine(backend="cpu")
    decoding()
    requests()
    for play in (play_line, play_unusual, play_follows, play_interrupted, play_stall, play_gap, play_join, play_idle):
        play(World(engine)).save(play.__name__, play.__doc__)


if __name__ == "__main__":
    main()
