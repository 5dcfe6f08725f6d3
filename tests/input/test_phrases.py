"""Timed entries of several words."""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from praatio import textgrid

from kinesic import Clip, Word
from kinesic_server.speech.given_words import single_words

ENTRIES = [(0.0, 2.0, "Well, who knows?"), (2.0, 2.4, "[music]")]
STARTS_S = [0.2, 1.3, 1.6]
FILES = {
    "a.json": json.dumps([{"text": text, "start": start, "end": end} for start, end, text in ENTRIES]),
    "whisper.json": json.dumps({"segments": [{"text": f" {t}", "start": a, "end": b} for a, b, t in ENTRIES]}),
    "a.tsv": "".join(f"{start}\t{end}\t{text}\n" for start, end, text in ENTRIES),
    "a.srt": "1\n00:00:00,000 --> 00:00:04,000\nWell,\nwho knows?\n",
}


@pytest.mark.parametrize("name", [*FILES, "a.TextGrid"])
def test_a_phrase_is_fitted_to_the_audio_and_its_tag_finds_its_word(bake, name):
    time_s = np.arange(36000) / 16000
    syllables = sum(np.sin(np.pi * np.clip((time_s - start_s) / 0.3, 0, 1)) for start_s in STARTS_S)
    soundfile.write("a.wav", 0.3 * syllables * np.sin(2 * np.pi * 140 * time_s), 16000)
    if name in FILES:
        Path(name).write_text(FILES[name])
    else:
        grid = textgrid.Textgrid()
        grid.addTier(textgrid.IntervalTier("words", ENTRIES))
        grid.save(name, "short_textgrid", True)
    line = ("--text", "Well, [shrug] who knows?", "--words", name, "--no-auto-gestures", "--lead-in", 1)
    assert bake(*line, "--audio", "a.wav", "-o", "a.npz")[0] == 0
    clip = Clip.load("a.npz")
    assert [word.text for word in clip.words] == ["Well,", "who", "knows?"]
    assert [word.start_s - 1 for word in clip.words] == pytest.approx(STARTS_S, abs=0.15)
    assert [(cue.gesture, cue.stroke_s - 1) for cue in clip.cues] == [("shrug", pytest.approx(1.3, abs=0.2))]


def test_with_no_sound_a_phrase_shares_its_time_until_the_next():
    entries = [Word("cc", 2, 3), Word("aa bb", 1, 9), Word("#", 3, 4)]
    expected = [Word("aa", 1, 1.4), Word("bb", 1.6, 2), Word("cc", 2, 3)]
    assert single_words(entries) == single_words(entries, lambda: np.zeros(45)) == expected
