"""A probe between the real daemon and a sound card, with a network between, all on one virtual clock.

Audio and motion both say what time it is in their line, so what is heard can be compared with what is shown.
"""

import math
from collections import deque
from typing import NamedTuple

import msgpack
import numpy as np
from probe_driver import State
from virtual_daemon import World

from kinesic import protocol, quat
from kinesic.clip import Clip
from kinesic.formats import compact
from kinesic.humanoid import BONES, FPS, INDEX

RATE, BLOCK = 48000, 1024
FRAME_S = 1 / FPS
_SAMPLES_A_LEVEL, _RAD_A_S = 8, 0.5


def timed_pcm(start_s, end_s):
    """A ramp that is never 0, for up to 5 s."""
    return (1 + np.arange(round(start_s * RATE), round(end_s * RATE)) // _SAMPLES_A_LEVEL).astype("<i2").tobytes()


def timed_poses(times_s):
    """The head turns steadily, for up to 6 s."""
    rotvecs = np.zeros((len(times_s), len(BONES), 3))
    rotvecs[:, INDEX["head"], 1] = _RAD_A_S * np.asarray(times_s)
    return quat.from_rotvec(rotvecs)


def timed_clip(duration_s, words=(), cues=()):
    return compact.encode(Clip(timed_poses(np.arange(round(duration_s * FPS)) / FPS), words, cues))


def time_of(pose):
    return quat.to_rotvec(pose[INDEX["head"]])[1] / _RAD_A_S


class Shown(NamedTuple):
    at_s: float
    state: State
    pose_s: float
    heard_s: float | None


class Stage:
    def __init__(self, probe, engine, fps=60, jitter_s=0.0, idle=False):
        self.probe, self.fps, self.jitter_s = probe, fps, jitter_s
        self.world = World(engine)
        self.offsets_s = {}
        """Where in the ramp a line's audio begins, if not at 0."""
        self.blocked = self.paused = False
        self.host = None
        self.shown, self.received, self.blocks = [], [], []
        self._rng = np.random.default_rng(fps)
        self._up, self._down = deque(), deque()
        self._played_s, self._start_s = 0.0, self.world.now
        self._peer = self.world.core.connect("")
        self._peer.wake = self._read
        probe.begin(idle, welcomed=False)("opened")
        self.run(0.2)

    @property
    def now_s(self):
        return self.world.now - self._start_s

    def say(self, start_s, end_s, text=""):
        line = self.probe.make("say_pcm", RATE, timed_pcm(start_s, end_s), text.encode())
        self.offsets_s[line] = start_s
        return line

    def pause(self, paused):
        self.paused = paused
        self.probe("pause", int(paused))

    def run(self, seconds):
        """Returns what was shown meanwhile."""
        first, end_s = len(self.shown), self.now_s + seconds
        while self.now_s < end_s:
            self.frame(self._rng.uniform(0.9, 1.1) / self.fps)
        return self.shown[first:]

    def frame(self, elapsed_s):
        end = self.world.now + elapsed_s
        while self._up and self._up[0][0] <= end:
            at, message = self._up.popleft()
            self.world.run(max(at - self.world.now, 0))
            self.world.core.receive(self._peer, message)
        self.world.run(end - self.world.now)
        self._played_s += 0 if self.paused else elapsed_s
        while not self.paused and len(self.blocks) * BLOCK <= self._played_s * RATE:
            self.blocks.append(self.probe.pull(BLOCK))
        while not self.blocked and self._down and self._down[0][0] <= end:
            self.probe("receive", self._down.popleft()[1])
        if self.host:
            self.probe("host", self.host())
        state = self.probe.tick(elapsed_s)
        while self.probe.messages:
            self._post(self._up, self.probe.messages.pop(0))
        level = int(self.blocks[-1][math.floor(self._played_s * RATE) % BLOCK])
        heard_s = (level - 0.5) * _SAMPLES_A_LEVEL / RATE if level else None
        self.shown.append(Shown(self.now_s, state, time_of(self.probe.pose()), heard_s))

    def sound(self):
        return np.concatenate(self.blocks)

    def got(self, item_type):
        return [item for item in self.received if item["type"] == item_type]

    def _post(self, queue, message):
        queue.append((self.world.now + self._rng.uniform(0, self.jitter_s), message))

    def _read(self):
        while message := self._peer.take():
            items = protocol.unpack_message(message)
            for item in items:
                if item["type"] == "frames":
                    frames = item["index"] + np.arange(len(item["rotations"]) // protocol.FRAME_BYTES)
                    times_s = self.offsets_s.get(item["line"], 0) + frames / FPS
                    item["rotations"] = protocol.encode_frames(timed_poses(times_s))
            self.received += items
            self._post(self._down, msgpack.packb(items))
