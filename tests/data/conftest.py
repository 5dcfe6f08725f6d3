"""Recordings made from the sample line and improvised talk, in the layouts of the public corpora."""

import json
from functools import cache

import numpy as np
import pytest
import soundfile

from kinesic.audio import read_audio
from kinesic.clip import Clip
from kinesic_server import angles
from kinesic_server.pack import DEFAULT_PACK
from kinesic_training.authoring.phrases import improvise
from kinesic_training.pose.postures import keypoints_of


class Studio:
    """Writes files below a folder. Takes with different numbers have different speech and motion."""

    def __init__(self, folder):
        self.folder = folder

    def path(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name

    @staticmethod
    @cache
    def speech():
        return read_audio(DEFAULT_PACK.with_name("sample") / "line.ogg")

    @staticmethod
    @cache
    def poses(number, seconds=2):
        return np.pad(improvise(np.random.default_rng(number)), ((0, 300), (0, 0)), "reflect")[30 : 30 + 30 * seconds]

    def audio(self, name, number=0, seconds=2):
        samples, rate = self.speech()
        soundfile.write(self.path(name), samples[number : number + int(seconds * rate)], rate)

    def motion(self, name, poses):
        Clip(angles.to_rotations(poses)).save(self.path(name))

    def take(self, motion, audio=None, number=0, seconds=2):
        self.motion(motion, self.poses(number, seconds))
        self.audio(audio or motion.rpartition(".")[0] + ".wav", number, seconds)

    def openpose(self, prefix, poses, step=1, lost=()):
        """A frame's file also holds a small bystander, who comes first. Returns the speaker's pixels."""
        pixels = 400 * keypoints_of(poses) + (600, 900)
        for frame in range(0, len(poses), step):
            joints = np.zeros((25, 3))
            joints[:8] = np.column_stack([pixels[frame], np.full(8, 0.8)])
            people = [{"pose_keypoints_2d": (joints * (0.2, 0.2, 1)).ravel().tolist()}]
            joints[4] *= frame not in lost
            people.append({"pose_keypoints_2d": joints.ravel().tolist()})
            self.path(f"{prefix}_{frame:012}_keypoints.json").write_text(json.dumps({"version": 1.3, "people": people}))
        return pixels


@pytest.fixture
def studio(tmp_path):
    return Studio(tmp_path / "recordings")


@pytest.fixture(scope="module")
def module_studio(tmp_path_factory):
    return Studio(tmp_path_factory.mktemp("module") / "recordings")
