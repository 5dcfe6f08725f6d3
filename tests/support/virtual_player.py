"""A subscriber that plays by docs/protocol.md, over a link that can be slow, on the virtual clock.

It neither coasts nor eases, so what it shows is only as smooth as what the daemon sent.
"""

import math
from collections import deque
from dataclasses import dataclass, field

import msgpack
import numpy as np
from virtual_daemon import Client

from kinesic import protocol, quat

FPS = 30
_TICK_S = 1 / 120


@dataclass
class Held:
    name: str
    frames: dict = field(default_factory=dict)
    end_s: float = 0.0
    complete: bool = False


class Player(Client):
    def __init__(self, world, delay_s=0.0, **subscription):
        super().__init__(world)
        self.delay_s = self.peer.delay_s = delay_s
        self.paused = self.link_down = False
        self.position_s, self.starved_s = 0.0, 0.0
        self.queue, self.shown, self.shown_lines = [], [], []
        self._down, self._up, self._ticks = deque(), deque(), 0
        self.send("hello", version=1)
        self.send("character", **{"idle": True, "seed": 1, **subscription})

    def read(self):
        while message := self.peer.take():
            self._down.append((self.world.now + self.delay_s, message))

    def send(self, item_type, **fields):
        message = msgpack.packb([{"type": item_type, "character": self.character, **fields}])
        self._up.append((self.world.now + self.delay_s, message))

    @property
    def line(self):
        return self.queue[0].name

    def play(self, seconds):
        for _ in range(round(seconds / _TICK_S)):
            self._carry()
            self.world.run(_TICK_S)
            self._advance()

    def play_until(self, condition):
        for _ in range(round(30 / _TICK_S)):
            if self.queue and condition():
                return
            self.play(_TICK_S)
        raise AssertionError("it never came true")

    def report(self):
        self.send("clock", line=self.line, position_s=self.position_s, paused=self.paused)

    def _carry(self):
        while not self.link_down and self._up and self._up[0][0] <= self.world.now + 1e-9:
            self.send_raw(self._up.popleft()[1])
        while not self.link_down and self._down and self._down[0][0] <= self.world.now + 1e-9:
            for item in protocol.unpack_message(self._down.popleft()[1]):
                self.items.append(item | {"at": self.world.now})
                self._take(item)

    def _take(self, item):
        line = next((line for line in self.queue if line.name == item.get("line")), None)
        if item["type"] == "started" and item["follows"]:
            self.queue.append(Held(item["line"]))
        elif item["type"] == "started":
            live = item["frames"] is None and item["kind"] != "idle"
            self.queue, self.position_s = [Held(item["line"])], -0.25 if live else -0.1
            self.report()
        elif item["type"] == "frames" and line:
            poses = protocol.decode_frames(item["rotations"])
            line.frames.update(enumerate(poses, item["index"]))
            line.end_s, line.complete = (item["index"] + len(poses)) / FPS, item.get("last", False)
        elif item["type"] == "ended" and line and item["reason"] != "finished":
            self.queue.remove(line)

    def _advance(self):
        self._ticks += 1
        if not self.queue:
            return
        self.position_s += 0 if self.paused else _TICK_S
        if self.queue[0].complete and self.position_s >= self.queue[0].end_s and len(self.queue) > 1:
            self.position_s -= self.queue.pop(0).end_s
        line = self.queue[0]
        self.starved_s += max(0, self.position_s - line.end_s)
        self.position_s = min(self.position_s, line.end_s)
        if self._ticks % 30 == 0:
            self.report()
        if self._ticks % 4 == 0 and self.position_s >= 0 and line.frames:
            index = min(math.floor(self.position_s * FPS), max(line.frames))
            before = line.frames[index]
            weight = np.full(len(before), min(self.position_s * FPS - index, 1))
            self.shown.append(quat.slerp(before, line.frames.get(index + 1, before), weight))
            self.shown_lines.append(line.name)
