"""The daemon's core on a virtual clock, with the real engine, and a client that keeps all that it is sent."""

from concurrent.futures import Future

import msgpack
import numpy as np

from kinesic import humanoid, protocol
from kinesic.audio import to_pcm16
from kinesic_server.bench import sample_speech
from kinesic_server.daemon.core import Core

SAMPLES, RATE, _ = sample_speech()
WRISTS = [humanoid.INDEX["leftHand"], humanoid.INDEX["rightHand"]]


def pcm(start_s, end_s):
    return to_pcm16(SAMPLES[round(start_s * RATE) : round(end_s * RATE)])


def largest_wrist_step_m(poses):
    wrists = humanoid.forward_kinematics(poses)[1][:, WRISTS]
    return np.linalg.norm(np.diff(wrists, axis=0), axis=-1).max()


def run_now(job):
    future = Future()
    try:
        future.set_result(job())
    except Exception as error:
        future.set_exception(error)
    return future


class World:
    def __init__(self, engine, token=None, max_moving=None):
        self.now = 1000.0
        self.core = Core(engine, run_now, token=token, max_moving=max_moving, clock=lambda: self.now)

    def run(self, seconds=0.0):
        end = self.now + seconds
        while self.now + (delay := self.core.work()) <= end + 1e-9:
            self.now += delay
        self.now = end

    def join(self, character="guard", scene="", **subscription):
        client = Client(self, character, scene)
        client.send("hello", version=1)
        client.send("character", **subscription)
        return client


class Client:
    def __init__(self, world, character="guard", scene=""):
        self.world, self.character = world, character
        self.peer = world.core.connect(scene)
        self.peer.wake = self.read
        self.items, self.messages, self.stalled = [], 0, False

    def read(self):
        while not self.stalled and (message := self.peer.take()):
            self.messages += 1
            self.items += [item | {"at": self.world.now} for item in protocol.unpack_message(message)]

    def send(self, item_type, **fields):
        self.send_raw(msgpack.packb([{"type": item_type, "character": self.character, **fields}]))

    def send_raw(self, message):
        self.world.core.receive(self.peer, message)
        self.world.run()

    def upload(self, line, data):
        for at in range(0, len(data), protocol.MAX_PIECE_BYTES):
            self.send("audio", line=line, data=data[at : at + protocol.MAX_PIECE_BYTES])

    def say(self, line, seconds, **fields):
        data = pcm(0, seconds)
        self.send("say", line=line, audio_bytes=len(data), encoding="pcm16", sample_rate=RATE, **fields)
        self.upload(line, data)

    def got(self, item_type, line=None):
        return [item for item in self.items if item["type"] == item_type and line in (None, item.get("line"))]

    def one(self, item_type, line=None):
        [item] = self.got(item_type, line)
        return item

    def poses(self, line):
        return protocol.decode_frames(b"".join(item["rotations"] for item in self.got("frames", line)))
