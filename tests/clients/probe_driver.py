"""The Python end of a probe. README.md has the commands."""

import subprocess
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import msgpack
import numpy as np

from kinesic import protocol

CORES = [core for core in ("csharp", "cpp") if Path(__file__).with_name(f"{core}_probe.py").exists()]
WELCOME = {"type": "welcome", "version": 1, "fps": 30, "bones": protocol.MOVING_BONES, "gestures": [], "styles": []}


def builder(core):
    return import_module(f"{core}_probe")


def from_hex(word):
    return b"" if word == "-" else bytes.fromhex(word)


class State(NamedTuple):
    line: str | None
    position_s: float
    weight: float


class Probe:
    def __init__(self, command, space):
        self.space = space
        self.events = []
        """Each is a tuple of words, with any text decoded."""
        self.sent = []
        """The items for the daemon, in a session with no socket."""
        self.messages = []
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        with self._process:
            if error:
                self._process.kill()
        assert error or self._process.returncode == 0

    def __call__(self, *arguments):
        """Run a command. Bytes go as hex, and arrays flat. Returns the answers that are not events, by first word."""
        words = []
        for argument in arguments:
            if argument is None or isinstance(argument, bytes):
                words.append((argument or b"").hex() or "-")
            else:
                words += map(str, np.ravel(argument).tolist())
        print(*words, file=self._process.stdin, flush=True)
        answers = {}
        while (line := self._process.stdout.readline().split()) != ["ok"]:
            assert line, f"the probe stopped during {words[0]}"
            if line[0] == "sent":
                self.messages.append(message := from_hex(line[1]))
                assert len(message) <= protocol.MAX_MESSAGE_BYTES
                self.sent += protocol.unpack_message(message)
            elif line[0] in ("word", "error", "warning"):
                self.events.append((*line[:-1], from_hex(line[-1]).decode()))
            elif line[0] in ("connected", "disconnected", "started", "gesture", "ended"):
                self.events.append(tuple(line))
            else:
                answers[line[0]] = line[1:]
        return answers

    def begin(self, idle=False, welcomed=True):
        """A session with no socket, for the character `guard`."""
        self("session", None)
        self("character", "guard", 1, int(idle))
        if welcomed:
            self("opened")
            self.receive(WELCOME)
            self.tick(0)
        return self

    def receive(self, *items):
        self("receive", msgpack.packb(items))

    def make(self, *arguments):
        return self(*arguments)["line"][0]

    def tick(self, elapsed_s):
        line, position_s, weight = self("tick", elapsed_s)["state"]
        return State(None if line == "-" else line, float(position_s), float(weight))

    def pose(self):
        return np.array(self("pose")["pose"], float).reshape(-1, 4)

    def pull(self, count):
        return np.frombuffer(from_hex(self("pull", count)["pcm"][0]), "<i2")

    def fired(self, name):
        return [event[1:] for event in self.events if event[0] == name]

    def asked(self, item_type):
        return [item for item in self.sent if item["type"] == item_type]

    def endings(self):
        assert set(Counter(line for line, _ in self.fired("ended")).values()) <= {1}, "a line ended twice"
        return dict(self.fired("ended"))
