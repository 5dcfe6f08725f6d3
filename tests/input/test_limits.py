"""Files that are huge, or small and describe something huge, in a process with little memory to spare."""

import io
import json
import struct
import zipfile
from pathlib import Path

import numpy as np
import soundfile

from kinesic import bvh, quat
from kinesic.clip import Clip
from kinesic.glb import Glb
from kinesic.mannequin import mannequin_glb

READ_ALL = """
import json, time
from pathlib import Path
from capped import cap_memory
from kinesic.audio import read_audio
from kinesic.avatar import Avatar
from kinesic.clip import Clip
from kinesic.errors import KinesicError
from kinesic.rig.mapping import read_bone_map
from kinesic_server.baking.dialogue import Line, read_dialogue
from kinesic_server.baking.transcripts import read_words
from kinesic_server.pack import Pack
from kinesic_server.speech.given_words import single_words
from kinesic_training.recipe import Recipe

readers = {
    "audio": read_audio, "avatar": Avatar.load, "clip": Clip.load, "bones": read_bone_map, "recipe": Recipe.read,
    "sheet": lambda path: read_dialogue(path, Line()), "words": lambda path: single_words(read_words(path)),
    "manifest": lambda path: Pack.open(path.parent),
}
cap_memory(300 << 20)
for path in Path().iterdir():
    started_s = time.process_time()
    try:
        readers[path.stem.split("_")[0]](path)
    except KinesicError as error:
        print(json.dumps([path.name, str(error), time.process_time() - started_s]))
"""


def animation(keys, nodes=0, stride=None):
    glb = Glb.unpack(mannequin_glb())
    glb.document["nodes"] += [{}] * nodes
    sampler = {
        "input": glb.add_accessor(np.arange(keys) * 100.0),
        "output": glb.add_accessor(np.tile(quat.IDENTITY, (keys, 1))),
    }
    if stride is not None:
        glb.document["bufferViews"][-1]["byteStride"], glb.document["accessors"][-1]["count"] = stride, 10**9
    head = [node.get("name") for node in glb.document["nodes"]].index("head")
    channel = {"sampler": 0, "target": {"node": head, "path": "rotation"}}
    glb.add("animations", {"samplers": [sampler], "channels": [channel]})
    return glb.pack()


def small_files():
    flac, npz = io.BytesIO(), io.BytesIO()
    soundfile.write(flac, np.zeros(100), 8000, format="FLAC")
    yield "audio.flac", flac.getvalue()[:22] + struct.pack(">I", 4 * 3600 * 8000) + flac.getvalue()[26:], "180 minutes"
    with zipfile.ZipFile(npz, "w") as archive:
        archive.writestr("poses.npy", b"")
        archive.filelist[0].file_size = 1100 << 20
    yield "clip_packed.npz", npz.getvalue(), "1024 MB"
    array = b"d" + struct.pack("<III", 1 << 28, 1, 0)
    record = struct.pack("<IIIIB", 7400, 99, 1, len(array), 0) + array
    yield "avatar_packed.fbx", b"Kaydara FBX Binary  \0\x1a\0" + record, "1024 MB"
    yield "avatar_word.fbx", b"a" * 300_000 + b"*1 { a:" * 50_000, "damaged"
    yield "avatar_nested.gltf", b"[" * 100_000, "damaged"
    still = bvh.encode(Clip(np.tile(quat.IDENTITY, (1, 55, 1))))
    yield "clip_long.bvh", still.replace(b"Frames: 1", b"Frames: 400000"), "3 hours"
    joints = b"ROOT a { CHANNELS 1 Xrotation " + b"JOINT b\n{ } " * 1900 + b"} MOTION Frames: 1 Frame Time: 0.03 "
    yield "clip_wide.bvh", joints.replace(b"a {", b"a\n{") + b"0 " * 100_000, "25,000,000"
    yield "clip_long.glb", animation(200), "3 hours"
    yield "clip_wide.glb", animation(100, nodes=1000), "25,000,000"
    yield "clip_overlapping.glb", animation(2, stride=0), "overlap"
    yield "words_long.srt", b"00:01,0 --> 00:09,0\n" + b"word " * 50_000, "200,000 characters"
    yield "words_row.srt", b"1:" + b"1-" * 100_000, "no line of times"


def test_each_limit_is_named_at_once(python, tmp_path):
    causes = dict.fromkeys(("clip.bvh", "clip.kinesic", "avatar.fbx", "avatar.glb"), "1024 MB")
    causes |= dict.fromkeys(("sheet.csv", "words.json", "words.TextGrid"), "64 MB")
    causes |= dict.fromkeys(("bones.json", "recipe.toml", "manifest.json"), "1 MB") | {"words.vtt": "4 MB"}
    for name, limit in causes.items():
        with Path(tmp_path, name).open("wb") as file:
            file.truncate((int(limit.split()[0]) << 20) + 1)
    for name, data, cause in small_files():
        (tmp_path / name).write_bytes(data)
        causes[name] = cause
    done = python("-c", READ_ALL)
    for path in tmp_path.iterdir():
        path.unlink()
    assert done.returncode == 0, done.stderr
    refusals = {name: (message, cpu_s) for name, message, cpu_s in map(json.loads, done.stdout.splitlines())}
    assert refusals.keys() == causes.keys()
    for name, (message, cpu_s) in refusals.items():
        assert causes[name] in message and cpu_s < 5, (name, message, cpu_s)
