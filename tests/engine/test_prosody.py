import numpy as np
import pytest
import soundfile
import soxr

from kinesic.audio import read_audio
from kinesic_server.speech import prosody
from kinesic_server.speech.prosody import LOUDNESS, PITCH, VOICING, prosody_of
from kinesic_training.accents import find_accents


def assert_same_peaks(found, expected):
    assert found.shape == expected.shape
    (found_frames, _), (frames, strengths) = find_accents(found), find_accents(expected)
    assert len(frames) > 10
    assert np.abs(frames[strengths > 0.3, None] - found_frames).min(axis=1).max() <= 1


@pytest.mark.parametrize("rate", [8000, 11025, 16000, 24000, 44100, 48000])
@pytest.mark.parametrize(("suffix", "channels"), [("wav", 2), ("flac", 1), ("mp3", 1), ("mp3", 2), ("ogg", 2)])
def test_any_rate_and_format_gives_the_same_frames_and_peaks(voice, tmp_path, rate, suffix, channels):
    samples = 0.8 * soxr.resample(*voice, rate)
    soundfile.write(tmp_path / f"line.{suffix}", np.column_stack([samples] * channels), rate)
    assert_same_peaks(prosody_of(*read_audio(tmp_path / f"line.{suffix}")), prosody_of(*voice))


def test_gain_does_not_matter(voice):
    samples, rate = voice
    quiet, loud = prosody_of(samples / 20, rate), prosody_of(samples, rate)
    assert np.abs(quiet - loud)[30:, LOUDNESS].mean() < 0.02


@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_analysis_reads_under_10_ms_past_a_step(rate):
    assert all(prosody.window_end(frame, rate) / rate - (frame + 1) / 30 < 0.01 for frame in range(200))
    assert prosody.frames_heard(round(0.11 * rate), rate) == 3


def test_steady_noise_and_hum_are_not_speech():
    times_s = np.arange(5 * 16000) / 16000
    for sound in (
        0.03 * np.random.default_rng(0).standard_normal(len(times_s)),
        0.1 * np.sin(2 * np.pi * 120 * times_s),
    ):
        assert prosody_of(sound.astype(np.float32), 16000)[:, LOUDNESS].max() < 0.05


@pytest.mark.parametrize("base_hz", [90, 220])
def test_pitch_is_relative_to_the_speaker(base_hz):
    times_s = np.arange(3200) / 16000

    def syllable(hz):
        return np.concatenate(
            [np.zeros(1600), sum(0.2 / k * np.sin(2 * np.pi * k * hz * times_s) for k in range(1, 8))]
        )

    found = prosody_of(
        np.concatenate([syllable(base_hz)] * 20 + [syllable(base_hz * 2**0.25)], dtype=np.float32), 16000
    )
    assert found[-3, VOICING] == 1
    assert found[-12, PITCH] == pytest.approx(0, abs=0.05)
    assert found[-3, PITCH] == pytest.approx(np.tanh(0.5), abs=0.07)


@pytest.mark.parametrize(
    "samples", [np.zeros(1), np.zeros(16000), np.full(16000, 3e38), np.sign(np.sin(np.arange(9999) / 9))]
)
def test_extreme_audio_gives_finite_values(samples):
    found = prosody_of(samples.astype(np.float32), 16000)
    assert len(found) > 0
    assert np.abs(found).max() <= 1
