"""Loudness, voicing and pitch, one value a frame, for training and serving alike.

Each frame is analysed at the audio's own sample rate, in a band that 8 kHz audio also has. That needs no resampler,
keeps no filter state, and reads only 8 ms past the frame's end. Levels and pitch are then set against the speaker's
own recent past, so that the voice, the language and the gain do not matter.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

import numpy as np

from kinesic.arrays import Floats, Ints
from kinesic.humanoid import FPS
from kinesic.timing import frame_count
from kinesic_server.arrays import padded, product, windows

LOUDNESS, VOICING, PITCH = range(3)
"""Channels. Loudness is 0 without speech and 1 at the speaker's peaks; pitch is in half octaves from their mean."""
CHANNELS = 3
SPEAKING = 0.12
"""Someone speaks where loudness times voicing is above this."""
BLOCK_FRAMES = 300
"""The most frames to analyse at once, which bounds memory and the growth of the running sums."""
PRIOR = np.array([0.0, -42.0, 0.3 * np.log2(160), 0.3])
"""What is assumed of a speaker before their first sample: noise floor (dB), peak (dB), pitch sum and its weight."""

_WINDOW_S = 0.05
_PITCHES_HZ = np.geomspace(65, 420, 100)
_OCTAVES = np.log2(_PITCHES_HZ)
_FLOOR_RISE_DB = 6 / FPS
_PEAK_FALL_DB = 2.5 / FPS
_PITCH_MEMORY_FRAMES = 8 * FPS
_HEADROOM = 2.0**-16
"""Scaled by this, no finite samples overflow the transform's sums."""
_LANES = 4
_CACHED_SAMPLES = 1 << 16
"""How many to transform at once, so that they stay in the processor's cache."""

_Frames = TypeVar("_Frames", int, Ints)


@dataclass(frozen=True)
class _Analyser:
    window: Floats
    fft_size: int
    band: Floats  # (bins,): from squared magnitudes to mean power
    to_periodicity: Floats  # (pitch bins, pitches + 1): autocorrelation at each pitch's period, then at lag 0


@lru_cache(maxsize=16)
def _analyser(sample_rate: int) -> _Analyser:
    window = np.hanning(round(_WINDOW_S * sample_rate))
    # Padded by the longest period, so that the autocorrelation does not wrap.
    least = len(window) + sample_rate / _PITCHES_HZ[0]
    fft_size = min(size for odd in (1, 3, 5, 9, 15, 25) for k in range(4, 18) if (size := odd << k) >= least)
    hz = np.arange(int(3400 * fft_size / sample_rate)) * sample_rate / fft_size
    band = np.interp(hz, [50, 90, 2800, 3400], [0, 1, 1, 0]) * 2 * fft_size / (window**2).sum()
    low_hz = hz[hz < 1500]
    lags_s = np.append(1 / _PITCHES_HZ, 0)
    share = lags_s / _WINDOW_S
    taper = (1 - share) * (2 + np.cos(2 * np.pi * share)) / 3 + np.sin(2 * np.pi * share) / (2 * np.pi)
    weight = np.interp(low_hz, [50, 200, 1000, 1500], [0, 1, 1, 0])
    to_periodicity = fft_size**2 * weight[:, None] * np.cos(2 * np.pi * low_hz[:, None] * lags_s) / taper
    return _Analyser(
        (_HEADROOM * window).astype(np.float32), fft_size, band / _HEADROOM**2, to_periodicity / _HEADROOM**2
    )


def window_start(frame: _Frames, sample_rate: int) -> _Frames:
    """The first sample that a frame reads. It is negative for frame 0."""
    return (2 * frame + 1) * sample_rate // (2 * FPS) - round(_WINDOW_S * sample_rate) // 2


def window_end(frame: int, sample_rate: int) -> int:
    """One past the last sample that a frame reads."""
    return window_start(frame, sample_rate) + round(_WINDOW_S * sample_rate)


def frames_heard(samples: int, sample_rate: int) -> int:
    """How many frames can be analysed when more audio is still to come."""
    frames = samples * FPS // sample_rate
    return frames - 1 if frames and window_end(frames - 1, sample_rate) > samples else frames


def _band_power(samples: Floats, starts: Ints, analyser: _Analyser) -> Floats:
    """(windows, bins) squared magnitudes of the windows that begin at `starts`."""
    size, bins = len(analyser.window), len(analyser.band)
    every_window = windows(samples, size)
    together = _LANES * max(_CACHED_SAMPLES // (_LANES * analyser.fft_size), 1)
    # NumPy transforms four float32 rows in step, if it need not pad them and has a `norm` of their type. With no row
    # left over, each is rounded alike in any batch.
    rows = np.zeros((min(together, len(starts) + _LANES), analyser.fft_size), np.float32)
    power = np.empty((len(starts), bins))
    for at in range(0, len(starts), together):
        count = min(together, len(starts) - at)
        np.multiply(every_window[starts[at : at + count]], analyser.window, out=rows[:count, :size])
        spectra = np.fft.rfft(rows[: count + -count % _LANES], norm="forward")
        squares = np.square(spectra[:count, :bins].view(np.float32), dtype=float)
        np.add(squares[:, ::2], squares[:, 1::2], out=power[at : at + count])
    return power


def analyse(samples: Floats, starts: Ints, speakers: Floats, sample_rate: int) -> tuple[Floats, Floats]:
    """Prosody (speakers, frames, 3), and the next (speakers, 4) state.

    `starts` (speakers, frames) says where each frame's window begins in the (n,) float32 `samples`.
    """
    # Products are in float64, since float32's last bits depend on the batch, and are too large for rounding to hide.
    analyser = _analyser(sample_rate)
    power = _band_power(samples, starts.ravel(), analyser)
    level_db = 10 * np.log10(power @ analyser.band + 1e-8).reshape(starts.shape)
    low_power = power[:, : len(analyser.to_periodicity)]
    correlation = product(low_power, analyser.to_periodicity).reshape(*level_db.shape, -1)
    periodicity = correlation[..., :-1] / (correlation[..., -1:] + 1e-12)
    # Twice a period correlates as well as the period does, so higher pitches get a head start.
    octave = _OCTAVES[(periodicity + 0.04 * _OCTAVES).argmax(-1)]
    return _normalise(level_db, _ramp(periodicity.max(-1), 0.45, 0.7), octave, speakers)


def _ramp(x: Floats, low: float, high: float) -> Floats:
    return np.minimum(np.maximum((x - low) / (high - low), 0), 1)


def _normalise(level_db: Floats, voicing: Floats, octave: Floats, speakers: Floats) -> tuple[Floats, Floats]:
    """Each running statistic is a cumulative minimum, maximum or sum, so nothing loops over frames."""
    elapsed = np.arange(1, level_db.shape[1] + 1)
    rise_db = _FLOOR_RISE_DB * elapsed
    floor_db = np.minimum(np.minimum.accumulate(level_db - rise_db, axis=1), speakers[:, :1]) + rise_db
    # Speech is a voiced sound above the floor, or any sound far above it. Steady noise and hum are neither.
    above_db = level_db - floor_db
    gate = np.maximum(voicing * _ramp(above_db, 4, 9), _ramp(above_db, 14, 20))
    fall_db = _PEAK_FALL_DB * np.cumsum(gate * voicing, axis=1)
    heard_db = level_db - 40 * (1 - gate)
    peak_db = np.maximum(np.maximum.accumulate(heard_db + fall_db, axis=1), speakers[:, 1:2]) - fall_db
    loudness = gate * _ramp(10 ** ((level_db - peak_db) / 40), 0.12, 1)
    voicing = voicing * _ramp(loudness, 0, 0.15)

    growth = np.exp(elapsed / _PITCH_MEMORY_FRAMES)
    pitch_sum = (speakers[:, 2:3] + np.cumsum(voicing * octave * growth, axis=1)) / growth
    weight = (speakers[:, 3:] + np.cumsum(voicing * growth, axis=1)) / growth
    pitch = voicing * np.tanh(2 * (octave - pitch_sum / (weight + 1e-9)))

    # Rounding hides the last bits, which depend on how the frames were grouped.
    prosody = (np.rint(np.stack([loudness, voicing, pitch], axis=-1) * 256) / 256).astype(np.float32)
    return prosody, np.stack([floor_db[:, -1], peak_db[:, -1], pitch_sum[:, -1], weight[:, -1]], axis=-1)


def prosody_of(samples: Floats, sample_rate: int) -> Floats:
    """(frames, 3) prosody of a whole mono recording."""
    frames = frame_count(len(samples), sample_rate)
    prosody, speaker = np.empty((frames, CHANNELS), np.float32), PRIOR[None]
    starts = window_start(np.arange(frames), sample_rate) - window_start(0, sample_rate)
    after = max(window_end(frames, sample_rate) - len(samples), 0)
    samples = padded(samples.astype(np.float32, copy=False), -window_start(0, sample_rate), after)
    for at in range(0, frames, BLOCK_FRAMES):
        found, speaker = analyse(samples, starts[None, at : at + BLOCK_FRAMES], speaker, sample_rate)
        prosody[at : at + BLOCK_FRAMES] = found[0]
    return prosody
