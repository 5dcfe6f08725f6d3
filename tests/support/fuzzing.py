"""Mutates a good file of every kind that Kinesic reads, and prints each mutant that is neither used nor refused well.

    python tests/support/fuzzing.py FOLDER MUTANTS_OF_EACH SEED [MORE_AVATARS_OR_CLIPS...]

Those mutants are kept in FOLDER.
"""

import io
import json
import random
import re
import sys
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import numpy as np
import soundfile
from capped import cap_memory
from made_rigs import animated_fbx, ascii_fbx, awkward_glb, binary_fbx

from kinesic import bvh, quat
from kinesic.audio import read_audio
from kinesic.avatar import Avatar, export
from kinesic.clip import Clip
from kinesic.errors import InputError, PackError
from kinesic.formats import compact, npz
from kinesic.glb import Glb
from kinesic.motion_files import read_motions
from kinesic.rig.mapping import read_bone_map
from kinesic.timing import Cue, Word
from kinesic_server.baking.dialogue import read_dialogue
from kinesic_server.baking.line import Line
from kinesic_server.baking.transcripts import read_words
from kinesic_server.pack import DEFAULT_PACK, Pack
from kinesic_server.speech.given_words import script_for, single_words
from kinesic_training.preparing import openpose
from kinesic_training.recipe import Recipe

MOST_CPU_S = 5
NUMBERS = ["0", "-1", "1", "3", "255", "9999", "65536", "4294967295", "9" * 30, "1e-320", "1e38", "1e308", "1e999"]
VALUES = [*map(json.loads, NUMBERS), float("nan"), None, True, "", "x", "\0\ud800", [], {}, [[]], [0], [{}]]
WORDS = [b"", b"nan", b'"', b"{", b"}", b"[", b"\0", b"\xff", b"\r", b"\t", b",", b"-->", "é🙂".encode(), b"a" * 3000]
CLIP = Clip(
    quat.from_rotvec(np.random.default_rng(0).normal(0, 0.2, (4, 55, 3))), (Word("Hé!", 0, 0.1),), (Cue("stop", 0.1),)
)
TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = 1
tiers? <exists>
size = 1
item []:
    item [1]:
        class = "IntervalTier"
        name = "words"
        xmin = 0
        xmax = 1
        intervals: size = 2
        intervals [1]:
            xmin = 0
            xmax = 0.5
            text = "Halt!"
        intervals [2]:
            xmin = 0.5
            xmax = 1
            text = "Who goes"
"""
TIMED = {
    "long.TextGrid": TEXTGRID,
    "short.TextGrid": re.sub(r"(?m)^ *(?!File|Object).*(= |\? |:\n)", "", TEXTGRID),
    "a.tsv": "start\tend\tword\n0.1\t0.5\tHalt!\n0.5\t1\twho goes\n",
    "a.srt": "1\n00:00:00,100 --> 00:00:00,500\n<i>Halt!</i>\n\n2\n00:00:00,500 --> 00:00:01,000\n- Who goes\n",
    "a.vtt": "WEBVTT\n\n00:00.100 --> 00:01.500\nHalt!<00:00:01.000><c> Who &amp; goes</c>\n",
    "plain.json": '[{"text": "Halt!", "start": 0.1, "end": 0.5}, {"word": "who goes", "start": 0.5, "end": 1}]',
    "whisper.json": '{"segments": [{"text": " Who goes", "start": 0, "end": 1}]}',
    "google.json": '[{"alternatives": [{"words": [{"word": "Halt", "startTime": "0.1s", "endTime": "1s"}]}]}]',
    "azure.json": '[{"Text": "Halt", "AudioOffset": 50, "Duration": 300}]',
    "polly.json": '[{"time": 5, "type": "word", "value": "Halt"}, {"time": 500, "type": "word", "value": "who"}]',
    "cartesia.json": '{"word_timestamps": {"words": ["Halt", "who"], "start": [0, 0.5], "end": [0.5, 1]}}',
    "elevenlabs.json": '{"characters": ["H", "i"], "character_start_times_seconds": [0, 0.1], '
    '"character_end_times_seconds": [0.1, 0.2]}',
}


def use_clip(path):
    for clip in read_motions(path).values():
        compact.encode(clip)


def use_avatar(path):
    avatar = Avatar.load(path)
    export.animated_glb(CLIP, avatar, "clip")
    assert not re.search(rb"\s-?(nan|inf)\s", bvh.encode(CLIP, avatar.rig, avatar.joints))


def use_words(path):
    _, words = script_for("[stop] Halt! Who goes", single_words(read_words(path), lambda: np.full(45, 0.5)))
    assert words and all(0 <= word.start_s <= word.end_s < np.inf for word in words)


def samples():
    """Each good file's name, content and reader."""
    glb = awkward_glb(np.tile([0.0, 0, 0, 1], (55, 1)))
    glb.add("skins", {"joints": [0, 1, 2]})
    animated = export.animated_glb(CLIP, Avatar.from_glb(glb), "clip")
    smplx, wav = io.BytesIO(), io.BytesIO()
    np.savez(smplx, poses=np.full((4, 165), 0.1), mocap_frame_rate=60)
    soundfile.write(wav, np.sin(np.arange(64)), 16000, "FLOAT", format="WAV")
    people = {"people": [{"pose_keypoints_2d": [1.0, 2.0, 0.5] * 18}]}
    recipe = 'seed = 1\n[[clips]]\nfiles = ["*.bvh"]\nspan_s = [0, 2.5]\n[paper]\nglove = "~/glove.txt"\n'
    sheet = 'id,text,audio,seed,intensity,banned\na/b,"Halt, you!",a.wav,4,1.5,wave\nc,Go.\n'
    manifest = json.loads((DEFAULT_PACK / "manifest.json").read_bytes()) | {"sha256": {}}
    yield from ((name, text.encode(), use_words) for name, text in TIMED.items())
    yield "a.bvh", bvh.encode(CLIP), use_clip
    yield "a.kinesic", compact.encode(CLIP), use_clip
    yield "a.npz", npz.encode(CLIP), use_clip
    yield "smplx.npz", smplx.getvalue(), use_clip
    yield "clip.glb", animated, use_clip
    yield "avatar.glb", animated, use_avatar
    for kind, encode in (("ascii", str.encode), ("binary", binary_fbx)):
        yield f"{kind}_clip.fbx", encode(animated_fbx(CLIP)), use_clip
        yield f"{kind}_avatar.fbx", encode(ascii_fbx()), use_avatar
    yield "a.wav", wav.getvalue(), read_audio
    yield "a.csv", sheet.encode(), lambda path: read_dialogue(path, Line())
    yield "bones.json", b'{"leftHand": "Paw.L", "jaw": null}', read_bone_map
    yield "recipe.toml", recipe.encode(), Recipe.read
    yield "manifest.json", json.dumps(manifest).encode(), lambda path: Pack.open(path.parent)
    yield "a_0_keypoints.json", json.dumps(people).encode(), lambda path: openpose.read_frames(path.with_name("a"))


def mutate_bytes(data, rng):
    at = rng.randrange(min(len(data), rng.choice([64, 512, len(data)])) or 1)
    end = at + rng.choice([1, 4, 30, 300])
    numbers, lines = list(re.finditer(rb"-?\d[\d.]*", data[:200_000])), data.split(b"\n")
    match rng.randrange(9):
        case 0:
            return data[:at]
        case 1:
            return data[:at] + data[end:]
        case 2:
            return data[:end] + data[at:]
        case 3:
            return data[:at] + rng.choice(WORDS) + data[at + 1 :]
        case 4:
            return data[:at] + rng.choice([b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4)]) + data[at + 4 :]
        case 5 if len(lines) > 1:
            lines[rng.randrange(len(lines))] = rng.choice([b"", *rng.sample(lines, 2)])
            return b"\n".join(lines)
        case 6 | 7 if numbers:
            found = rng.choice(numbers)
            return data[: found.start()] + rng.choice(NUMBERS).encode() + data[found.end() :]
    return data[:at] + rng.randbytes(1) + data[at + 1 :]


def mutate_json(value, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.05:
        return rng.choice(VALUES)
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.07:
        del value[key]
    else:
        value[key] = mutate_json(value[key], rng)
    return value


def mutate(data, rng):
    """Mostly within a file's container, or its checksums and lengths would stop every mutant at the door."""
    if rng.random() < 0.2:
        return mutate_bytes(data, rng)
    if data.startswith(b"glTF"):
        glb = Glb.unpack(data)
        text, binary = json.dumps(glb.document).encode(), bytes(glb.binary)
        text, binary = (mutate(text, rng), binary) if rng.random() < 0.7 else (text, mutate_bytes(binary, rng))
        body = b"".join(len(part).to_bytes(4, "little") + k + part for k, part in ((b"JSON", text), (b"BIN\0", binary)))
        return data[:8] + (12 + len(body)).to_bytes(4, "little") + body
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
            chosen = rng.choice(old.namelist())
            for name in old.namelist():
                new.writestr(name, mutate_bytes(old.read(name), rng) if name == chosen else old.read(name))
        return out.getvalue()
    if data.startswith((b"{", b"[")):
        return json.dumps(mutate_json(json.loads(data), rng)).encode()
    for _ in range(rng.choice([1, 1, 2, 4])):
        data = mutate_bytes(data, rng)
    return data


def fault_of(use, path):
    """None for a file that was used, "" for one that was refused, and otherwise what went wrong."""
    started_s, fault = time.process_time(), None
    try:
        use(path)
    except (InputError, PackError) as error:
        unclear = "more memory" in str(error) or len(str(error)) > 1000
        fault = str(error)[:300] if unclear else ""
    except Exception as error:
        fault = f"{error!r:.200} in {traceback.extract_tb(error.__traceback__)[-1]}"
    spent_s = time.process_time() - started_s
    return f"it took {spent_s:.0f} s" if spent_s > MOST_CPU_S else fault


def main(folder, count, seed, *more):
    real = [(p.name, p.read_bytes(), use_clip if p.suffix == ".bvh" else use_avatar) for p in map(Path, more)]
    cap_memory()
    faults = used = tried = 0
    for name, data, use in real or samples():
        (path := Path(folder, name)).write_bytes(data)
        use(path)
        for number in range(int(count)):
            path.write_bytes(mutate(data, random.Random(f"{seed} {name} {number}")))
            fault = fault_of(use, path)
            used, tried = used + (fault is None), tried + 1
            if fault:
                faults += 1
                print(ascii(f"{path.replace(path.with_name(f'{number}_{name}')).name}: {fault}"), flush=True)
    print(f"{tried} mutants: {used} used, {tried - used - faults} refused, {faults} faults")
    return faults > 0


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    sys.exit(main(*sys.argv[1:]))
