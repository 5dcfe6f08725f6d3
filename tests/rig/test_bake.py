import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from kinesic import quat
from kinesic.clip import Clip
from kinesic.glb import Glb
from kinesic.mannequin import mannequin_glb
from kinesic.timing import Word, frame_count
from kinesic_server.cli import main
from kinesic_server.pack import DEFAULT_PACK


@pytest.fixture
def bake(tmp_path, monkeypatch, capsys):
    """Run the command in a scratch folder that holds voice.wav, and give its status and what it printed."""
    monkeypatch.chdir(tmp_path)
    write_voice("voice.wav", 16000, 24100)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["bake", *map(str, arguments)])
        return stop.value.code, "".join(capsys.readouterr())

    return run


def write_voice(path, rate, samples):
    time_s = np.arange(samples) / rate
    soundfile.write(path, 0.3 * np.sin(2 * np.pi * 140 * time_s) * np.sin(9 * time_s) ** 2, rate)


@pytest.mark.parametrize(("rate", "samples"), [(8000, 12133), (22050, 22417), (48000, 48)])
def test_a_clip_covers_its_audio_exactly(bake, rate, samples):
    write_voice("a.flac", rate, samples)
    assert bake("--audio", "a.flac", "-o", "a.bvh")[0] == 0
    assert len(Clip.load("a.bvh")) == frame_count(samples, rate)
    assert bake("--audio", "a.flac", "--lead-in", 1 / 3, "--tail", 0.5, "-o", "a.npz")[0] == 0
    assert len(Clip.load("a.npz")) == 10 + frame_count(samples, rate) + 15


@pytest.mark.parametrize("more", [(), ("--audio", "voice.wav", "--words", "words.json")])
def test_the_lead_in_delays_words_and_strokes(bake, more):
    timed = [{"text": "Well", "start": 0.1, "end": 0.5}, {"text": "who", "start": 0.9, "end": 1.3}]
    Path("words.json").write_text(json.dumps(timed))
    line = ("--text", "Well, [shrug] who?", "--no-auto-gestures", *more)
    bake(*line, "-o", "a.npz")
    bake(*line, "--lead-in", 1, "--tail", 0.5, "-o", "b.npz")
    plain, padded = Clip.load("a.npz"), Clip.load("b.npz")
    assert len(padded) == len(plain) + 45
    assert list(padded.words) == [Word(word.text, word.start_s + 1, word.end_s + 1) for word in plain.words]
    (cue,) = padded.cues
    assert cue.gesture == "shrug" and cue.stroke_s == pytest.approx(padded.words[1].start_s, abs=0.15)


def test_seed_and_direction_change_the_performance(bake):
    def baked(*options):
        assert bake("--text", "I have never seen such a thing in all my life.", "-o", "a.npz", *options)[0] == 0
        return Clip.load("a.npz").rotations

    first = baked()
    assert np.array_equal(baked(), first)
    for options in (("--seed", 1), ("--style", "Sad"), ("--intensity", 0)):
        assert quat.angle_rad(baked(*options), first).max() > 0.02, options


def test_an_unknown_tag_is_reported_and_a_studio_gesture_is_known(bake, clip):
    status, printed = bake("--text", "Well, [shurg] [salute] sir.", "-o", "a.kinesic")
    assert status == 0 and "shurg" in printed and "shrug" in printed and "salute" in printed
    clip.save("mine/salute.bvh")
    assert "warning" not in bake("--text", "Well, [salute] sir.", "--gestures", "mine", "-o", "a.kinesic")[1]
    assert "salute" in [cue.gesture for cue in Clip.load("a.kinesic").cues]


def test_an_avatar_with_a_bone_map(bake):
    glb = Glb.unpack(mannequin_glb())
    paw = next(index for index, node in enumerate(glb.document["nodes"]) if node["name"] == "leftHand")
    glb.document["nodes"][paw]["name"] = "Paw"
    Path("cat.glb").write_bytes(glb.pack())
    Path("cat.json").write_text('{"leftHand": "Paw"}')
    line = ("--audio", "voice.wav", "--avatar", "cat.glb")
    assert "no bone for leftHand" in bake(*line, "-o", "a.glb")[1]
    assert "the avatar itself" in bake(*line, "--bone-map", "cat.json", "-o", "cat.glb")[1]
    assert bake(*line, "--bone-map", "cat.json", "-o", "a.glb")[0] == 0
    (animation,) = Glb.unpack(Path("a.glb").read_bytes()).document["animations"]
    assert paw in [channel["target"]["node"] for channel in animation["channels"]]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "give either"),
        (("--text", " "), "empty"),
        (("--audio", "none.wav"), "none.wav"),
        (("--audio", "a.bvh"), "as WAV"),
        (("--text", "Hi", "--style", "cross"), "'angry'"),
        (("--text", "Hi", "--intensity", "nan"), "intensity"),
        (("--text", "Hi", "--ban", "wav"), "wave"),
        (("--text", "Hi", "--model", "other"), "transformer"),
        (("--audio", "voice.wav", "--words", "late.json"), "end at 9 s"),
        (("lines.csv",), "into a folder"),
    ],
)
def test_bad_input_is_named_and_the_old_file_kept(bake, arguments, cause):
    Path("a.bvh").write_text("old")
    Path("late.json").write_text('[{"text": "Hi", "start": 8, "end": 9}]')
    status, printed = bake(*arguments, "-o", "a.bvh")
    assert status == 1 and cause in printed and printed.count("\n") == 1
    assert sorted(path.name for path in Path().iterdir()) == ["a.bvh", "late.json", "voice.wav"]
    assert Path("a.bvh").read_text() == "old"


def test_a_game_is_redone_only_where_it_changed(bake):
    def run(rows, *options):
        Path("lines.csv").write_text("id,text,audio,seed\n" + rows)
        return bake("lines.csv", "-o", "out", *options)

    rows = "act1/a,Hello there.,voice.wav\nb,Move [shurg] along.\nc,Goodbye.\n"
    status, printed = run("lost,Hi,none.wav\nnoise,Hi,lines.csv\nblank\n" + rows)
    assert status == 1 and "3 baked, 0 unchanged, 3 failed" in printed
    assert all(f"{start}:" in printed for start in ("failed: lost", "failed: noise", "failed: blank", "warning: b"))
    assert len(Clip.load("out/act1/a.kinesic")) == frame_count(24100, 16000)

    Path("voice.wav").touch()
    assert run(rows) == (0, "0 baked, 3 unchanged, 0 failed\n")
    write_voice("voice.wav", 16000, 8000)
    Path("out/c.kinesic").unlink()
    assert "2 baked, 1 unchanged" in run(rows)[1]
    assert "1 baked, 2 unchanged" in run(rows.replace("Goodbye", "Farewell"))[1]
    assert "3 baked" in run(rows, "--tail", 0.2)[1]

    shutil.copytree(DEFAULT_PACK, "pack")
    assert "0 baked" in run(rows, "--tail", 0.2, "--pack", "pack")[1]
    manifest = json.loads(Path("pack/manifest.json").read_bytes())
    Path("pack/manifest.json").write_text(json.dumps(manifest | {"name": "ours"}))
    assert "3 baked" in run(rows, "--tail", 0.2, "--pack", "pack")[1]


def test_a_row_bakes_as_it_would_alone_in_a_game_of_several_groups(bake):
    Path("lines.csv").write_text("id,text,audio,seed\n" + "".join(f"n{n},Line {n}.,voice.wav,{n}\n" for n in range(70)))
    assert "70 baked" in bake("lines.csv", "-o", "out", "--format", "npz")[1]
    for n in (3, 69):
        bake("--text", f"Line {n}.", "--audio", "voice.wav", "--seed", n, "-o", "alone.npz")
        assert np.allclose(Clip.load(f"out/n{n}.npz").rotations, Clip.load("alone.npz").rotations, atol=1e-4)
