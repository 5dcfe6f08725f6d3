from importlib.resources import files
from itertools import pairwise

import numpy as np
import pytest
from praatio import textgrid

from kinesic.audio import read_audio
from kinesic.humanoid import FPS
from kinesic.script import parse_text
from kinesic_server.speech.prosody import LOUDNESS, prosody_of
from kinesic_server.speech.word_times import estimate_times, fit_times

SYLLABLES = {"a": 1, "dog": 1, "went": 1, "over": 2, "window": 2, "banana": 3, "tomorrow": 3}


def recital(rng, sentences):
    """Words, their true starts, and a loudness with a hump for each syllable, at a pace that changes by sentence."""
    words, starts_s, loudness = [], [], [0.0] * 20
    for _ in range(sentences):
        frames = rng.uniform(5, 9)
        for word in rng.choice(list(SYLLABLES), rng.integers(2, 12)).tolist():
            words.append(word)
            starts_s.append(len(loudness) / FPS)
            for _ in range(SYLLABLES[word]):
                loudness += list(0.15 + 0.8 * np.hanning(round(frames * rng.uniform(0.8, 1.2))))
        words[-1] += "."
        loudness += [0.15] * 4  # The last word is drawn out.
        loudness += [0.0] * rng.integers(8, 40)
    return words, np.array(starts_s), np.array(loudness)


def assert_in_order(timed, words, length_s):
    assert [word.text for word in timed] == words
    assert all(0 <= word.start_s < word.end_s <= length_s + 1e-5 for word in timed)
    assert all(a.end_s <= b.start_s + 1e-5 for a, b in pairwise(timed))


def test_estimates_have_an_ordinary_pace_and_pause_at_punctuation():
    words = parse_text("Well, I understand. We can leave in the morning").words
    timed = estimate_times(words)
    assert_in_order(timed, words, 4.5)
    assert timed[0].start_s == 0
    assert timed[-1].end_s > 2.5
    comma, none, stop = (b.start_s - a.end_s for a, b in pairwise(timed[:4]))
    assert stop > comma > 0.1
    assert none == pytest.approx(0, abs=1e-5)
    assert timed[2].end_s - timed[2].start_s > 3 * (timed[1].end_s - timed[1].start_s)


def test_unspaced_text_takes_a_plausible_time():
    timed = estimate_times(parse_text("我们明天早上一起去市场买一些新鲜的水果").words)
    assert 3 < 19 / timed[-1].end_s < 8


@pytest.mark.parametrize("sentences", [1, 3, 200])
def test_fitted_words_start_where_they_were_spoken_however_long_the_line(sentences):
    words, starts_s, loudness = recital(np.random.default_rng(sentences), sentences)
    timed = fit_times(words, loudness)
    assert_in_order(timed, words, len(loudness) / FPS)
    assert np.mean(np.abs([word.start_s for word in timed] - starts_s) < 0.15) > 0.9


@pytest.mark.parametrize("comma", [1, 2])
def test_a_pause_goes_to_the_punctuation(comma):
    words = ["word"] * 5
    words[comma] += ","
    timed = fit_times(words, np.repeat([0, 0.8, 0, 0.8, 0], [9, 24, 15, 24, 9]))
    assert (timed[comma].end_s, timed[comma + 1].start_s) == pytest.approx((33 / FPS, 48 / FPS))


def test_any_loudness_gives_every_word_a_time_within_it():
    rng = np.random.default_rng(0)
    for _ in range(300):
        frames = rng.choice([0, 1, 2, 7, 40, 200, 900])
        loudness = rng.random(frames) * (rng.random(frames) < rng.choice([0, 0.1, 0.5, 1]))
        words = rng.choice(["a", "no,", "end.", "語", "x" * 300, "?"], rng.choice([0, 1, 2, 3, 19, 99])).tolist()
        assert_in_order(fit_times(words, loudness), words, max(frames, 1) / FPS)


def test_the_sample_lines_sentences_start_after_its_silences():
    sample = files("kinesic_server") / "sample"
    words = parse_text((sample / "line.txt").read_text(encoding="utf-8")).words
    loudness = prosody_of(*read_audio((sample / "line.ogg").read_bytes()))[:, LOUDNESS]
    gaps_s = [b.start_s - a.end_s for a, b in pairwise(fit_times(words, loudness)) if a.text[-1] in ".!?"]
    assert len(gaps_s) >= 4
    assert min(gaps_s) > 0.2


def test_a_real_speakers_first_sentence(shared_data):
    take = shared_data / "noncommercial" / "beat2"
    grid = textgrid.openTextgrid(str(take / "textgrid" / "2_scott_0_2_2.TextGrid"), includeEmptyIntervals=False)
    truth = [word for word in grid.getTier("words").entries if word.end < 7.3]
    loudness = prosody_of(*read_audio(take / "wave16k" / "2_scott_0_2_2.wav"))[: round(7.3 * FPS), LOUDNESS]
    timed = fit_times([word.label for word in truth], loudness)
    assert np.median([abs(a.start_s - b.start) for a, b in zip(timed, truth, strict=True)]) < 0.2
