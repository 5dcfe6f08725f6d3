"""What POSE hears: five speech frames a second, each ten 20 ms spectra of 161 bands from 0 to 8 kHz.

A 20 ms transform has bands 50 Hz apart at any sample rate, so nothing is resampled.
"""

import numpy as np
from numpy.typing import NDArray

from kinesic.arrays import Floats

POSTURES_PER_S = 5
CHUNKS, BANDS, BAND_HZ = 10, 161, 50
_LEVELS_PER_DB, _QUIETEST_DB = 2, -120
_RANGE_DB = 55

Levels = NDArray[np.uint8]
"""(speech frames, 10, 161) in half decibels. Rounding hides the last bits, which depend on how audio was chunked."""


def first_sample(speech_frame: int, sample_rate: int) -> int:
    return speech_frame * sample_rate // POSTURES_PER_S


def levels_of(samples: Floats, sample_rate: int, frames: range) -> Levels:
    """The levels of some speech frames, from samples that begin with the first of them. Zeros stand beyond."""
    size = sample_rate // BAND_HZ
    starts = np.arange(frames.start * CHUNKS, frames.stop * CHUNKS) * sample_rate // BAND_HZ
    starts -= starts[0]
    samples = np.pad(samples, (0, max(starts[-1] + size - len(samples), 0)))
    spectra = np.fft.rfft(samples[starts[:, None] + np.arange(size)] * np.hanning(size) / size)[:, :BANDS]
    level_db = 10 * np.log10(spectra.real**2 + spectra.imag**2 + 1e-30)
    levels = np.zeros((len(starts), BANDS), np.uint8)
    levels[:, : spectra.shape[1]] = np.clip(np.rint(_LEVELS_PER_DB * (level_db - _QUIETEST_DB)), 0, 255)
    return levels.reshape(-1, CHUNKS, BANDS)


def spectrogram(levels: Levels, voiced: bool) -> Floats:
    """A sentence's (speech frames, 10, 161) spectrogram: 1 at its peak, whatever the gain, and 0 from 55 dB under."""
    if not voiced:  # Its peak is only noise.
        return np.zeros(levels.shape, np.float32)
    scaled: Floats = 1 + (levels.astype(np.float32) - levels.max()) / (_RANGE_DB * _LEVELS_PER_DB)
    return np.maximum(scaled, 0)
