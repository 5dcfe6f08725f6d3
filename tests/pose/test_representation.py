"""Speech as spectrograms, sentences and units, and motion as posture states."""

import numpy as np
import pytest

from kinesic.timing import Word
from kinesic_server import angles
from kinesic_server.pose.spectrogram import levels_of, spectrogram
from kinesic_server.pose.structure import LONGEST_SENTENCE, LONGEST_UNIT, next_sentence
from kinesic_training.authoring.phrases import improvise
from kinesic_training.authoring.posing import REST
from kinesic_training.corpus import Take
from kinesic_training.pose import postures
from kinesic_training.pose.dataset import sentences_of
from kinesic_training.recipe import Pose

# Nose, neck, then the right and the left shoulder, elbow and wrist. The right arm hangs, and the left one waves.
WAVING = np.array([(100, 20), (100, 50), (70, 50), (65, 100), (60, 150), (130, 50), (180, 55), (185, 5)], np.float32)


def prosody(pattern):
    """Each character is a speech frame, which is loud and voiced where it is #."""
    return np.repeat([[mark == "#", mark == "#", 0] for mark in pattern], 6, axis=0).astype(np.float32)


def cut(pattern, words=(), **settings):
    take = Take(prosody(pattern), list(words), np.zeros((0, 75)))
    return ["".join(map(str, s.units)) for s in sentences_of(take, Pose(**settings), np.random.default_rng(0))]


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 44100, 48000])
@pytest.mark.parametrize("gain", [0.01, 1])
def test_a_tone_is_in_its_50_hz_band_at_any_rate_and_gain(rate, gain):
    tone = gain * np.sin(2 * np.pi * 1250 * np.arange(rate) / rate)
    heard = spectrogram(levels_of(tone, rate, range(5)), voiced=True)
    assert heard.shape == (5, 10, 161)
    assert (heard.argmax(axis=2) == 25).all()
    np.testing.assert_allclose(heard[..., 25], 1, atol=0.01)
    assert not heard[..., 35:].any()


def test_sentences_end_at_pauses_and_units_at_gaps():
    assert cut(".###.##.......#") == ["011123344", "00000", "0"]
    assert cut("##..##", run_on=1) == ["001122"]
    assert cut("######", [Word("Go.", 0, 0.4), Word("Now,", 0.4, 0.8)], transcript_sentences=True) == ["00", "0000"]


def test_a_sentence_waits_for_its_end_but_no_longer_than_8_s():
    assert next_sentence(prosody("#" * 39), 0, complete=False) is None
    sentence = next_sentence(prosody("#" * 40), 0, complete=False)
    assert sentence.end == LONGEST_SENTENCE
    assert np.bincount(sentence.units).max() == LONGEST_UNIT


def test_the_five_angles_and_their_state():
    np.testing.assert_allclose(postures.five_angles_deg(WAVING[None])[0], [90, 174.3, 270, 95.7, 180], atol=0.1)
    assert postures.STATES == 1200
    assert np.unravel_index(postures.states_of(WAVING[None])[0], (3, 4, 5, 4, 5)) == (1, 2, 4, 1, 2)


def test_mocap_has_the_states_that_a_camera_would_see():
    assert np.unravel_index(postures.states_of(postures.keypoints_of(REST[None]))[0], (3, 4, 5, 4, 5)) == (
        1,
        1,
        2,
        1,
        2,
    )
    poses = improvise(np.random.default_rng(0))
    seen, mirrored = (postures.five_angles_deg(postures.keypoints_of(p)) for p in (poses, angles.mirror(poses)))
    np.testing.assert_allclose(np.cos(np.radians(seen[:, 1:] - mirrored[:, [3, 4, 1, 2]])), 1, atol=1e-4)


def test_lost_joints_are_interpolated():
    moving = WAVING + 3 * np.arange(30, dtype=np.float32)[:, None, None]
    lost = moving.copy()
    lost[2:20, 7], lost[-1, 0] = np.nan, np.nan
    np.testing.assert_allclose(postures.with_lost_joints_filled(lost)[:-1], moving[:-1])
    take = Take(prosody("#####"), [], np.zeros((0, 75)), keypoints=lost)
    assert postures.postures_of(take).tolist() == postures.states_of(WAVING[None]).tolist() * 5
    lost[:, 4] = np.nan
    assert postures.postures_of(take) is None
