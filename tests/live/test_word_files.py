import json

import pytest

from kinesic import Clip, InputError
from kinesic_server.baking.transcripts import read_words
from kinesic_server.cli import main
from kinesic_server.speech.given_words import single_words

TEXT = "Café, sir!"
LETTERS = {
    "characters": list(TEXT),
    "character_start_times_seconds": [0.5, 0.6, 0.7, 0.8, 1, 1, 1, 1.2, 1.3, 1.5],
    "character_end_times_seconds": [0.6, 0.7, 0.8, 1, 1, 1, 1.2, 1.3, 1.5, 1.6],
}
AZURE = [("Café", 500, 500), (",", 1000, 0), (" sir ", 1000, 500), ("!", 1500, 100)]
POLLY = [(500, "word", "Café,"), (1000, "word", "sir!"), (1500, "viseme", "sil")]
CARTESIA = [{"type": "chunk"}, {"word_timestamps": {"words": TEXT.split(), "start": [0.5, 1], "end": [1, 1.5]}}]
FILES = {
    "elevenlabs.json": json.dumps({"audio_base64": "AAAA", "alignment": LETTERS}, indent=1),
    "alignment.json": json.dumps(LETTERS),
    "azure.word.json": json.dumps([{"Text": t, "AudioOffset": a, "Duration": d} for t, a, d in AZURE]),
    "polly.marks": "\n".join(json.dumps({"time": t, "type": k, "value": v}, ensure_ascii=False) for t, k, v in POLLY),
    "cartesia.jsonl": "\n".join(map(json.dumps, CARTESIA)),
    "a.SRT": "1\n00:00:00,500 --> 00:00:01,000\n<i>Café,</i>\n\n2\n00:00:01,000 --> 00:00:01,500\n{\\an8}- sir!\n",
    "typed.srt": "\n1\n0:00:01.0-->0:00:01.5 X1:4\nsir! [bell rings]\n 2 \n00:00:00,5 --> 00:00:01\n\nCafé,\n\n\n",
    "a.vtt": "WEBVTT\n\nSTYLE\n::cue {}\n\nfirst\n00:00.500 --> 00:01.000 line:0\n<v A B>Caf&eacute;,\n\n"
    "NOTE not\nsaid\n\nsecond\n00:01.000 --> 00:01.500\nsir!\n\nNOTE nor this",
    "karaoke.vtt": "WEBVTT\n\n00:00.500 --> 00:01.500\nCafé,<00:00:01.000><c> sir!</c>\n",
    "rolling.vtt": "WEBVTT\n\n00:00.500 --> 00:01.000\n \nCafé,\n\n00:01.000 --> 00:01.010\nCafé,\n \n\n"
    "00:01.000 --> 00:01.500\nCafé,\nsir!\n",
}


def read(tmp_path, name, text, encoding="utf-8", newline="\n"):
    (tmp_path / name).write_text(text, encoding, newline=newline)
    return [(word.text, word.start_s, word.end_s) for word in single_words(read_words(tmp_path / name))]


@pytest.mark.parametrize("saved", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_words(tmp_path, name, saved):
    assert read(tmp_path, name, FILES[name], *saved) == [("Café,", 0.5, 1), ("sir!", 1, 1.5)]


def test_a_cue_shares_its_time_and_numbers_and_repeats_are_speech(tmp_path):
    cues = ["Go\nahead", "No!", "No!", "Room\n101", "42"]
    text = "".join(f"{n}\n01:00:0{n},000 --> 01:00:0{n + 1},000\n{cue}\n\n" for n, cue in enumerate(cues))
    words = read(tmp_path, "a.srt", text)
    assert [word[0] for word in words] == ["Go", "ahead", "No!", "No!", "Room", "101", "42"]
    assert [*words[0][1:], *words[1][1:]] == pytest.approx([3600, 3600.25, 3600.35, 3601], abs=0.05)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.srt", "1\n00:00:00,000 --> 00:00:01,000\na\n\n2\n00:00:01,000 -> 00:00:02,000\nb", "line 6 "),
        ("a.srt", "1\n00:00:0a,000 --> 00:00:01,000\na", "line 2 "),
        ("a.srt", "1\n00:00:02,000 --> 00:00:01,000\na", "line 2 ends before"),
        ("a.srt", "1\n00:00:00,000 --> 00:00:01,000\n[music]", "no words"),
        ("a.vtt", "WEBVTT\n", "no line of times"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\na <00:09.000>b", "cannot run"),
        ("a.marks", '{"time": 0, "type": "sentence", "value": "Hi."}', "no words"),
        ("a.marks", '{"time": 0, "type": "word", "value": "Hi."}\n{"time": 5', "line 2"),
    ],
)
def test_bad_files(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, name, text)


def test_bake_takes_them_for_one_line_and_in_a_folder(tmp_path):
    (lines := tmp_path / "lines").mkdir()
    for name in ("polly.marks", "karaoke.vtt"):
        (lines / name).write_text(FILES[name], "utf-8")
        (lines / name).with_suffix(".txt").write_text("Café, [you] sir!", "utf-8")
    (tmp_path / "a.srt").write_text(FILES["a.SRT"], "utf-8")
    one = ["--text", "Café, [you] sir!", "--words", tmp_path / "a.srt", "-o", tmp_path / "a.kinesic"]
    for arguments in (one, [lines, "-o", tmp_path]):
        with pytest.raises(SystemExit, match="0"):
            main(["bake", "--no-auto-gestures", *map(str, arguments)])
    for name in ("a", "polly", "karaoke"):
        clip = Clip.load(tmp_path / f"{name}.kinesic")
        assert [word.start_s for word in clip.words] == pytest.approx([0.5, 1], abs=0.002)
        assert [(cue.gesture, round(cue.stroke_s, 1)) for cue in clip.cues] == [("you", 1)]
