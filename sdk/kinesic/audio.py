"""Audio files and raw PCM, as mono float32 samples."""

import io
import os
from functools import cache
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from kinesic.arrays import Floats
from kinesic.errors import InputError, LimitError

Encoding = Literal["pcm16", "float32", "mulaw", "alaw"]

AUDIO_SUFFIXES = (".wav", ".flac", ".aif", ".aiff", ".ogg", ".opus", ".mp3")
"""The most trusted first."""

MIN_SAMPLE_RATE = 8_000
MAX_SAMPLE_RATE = 384_000
"""What a line can have."""

_SAMPLE_TYPES = {"pcm16": "<i2", "float32": "<f4", "mulaw": "u1", "alaw": "u1"}
_BLOCK_SAMPLES = 1 << 16
_MAX_SAMPLES = 3 * 3600 * 48_000
_LOUDEST = 2.0**31  # Some programs keep the integers' scale in floats. Far beyond it, sums overflow.
_UNKNOWN_LENGTH = 1 << 62


def read_audio(source: str | os.PathLike[str] | bytes, *, max_s: float = 3 * 3600) -> tuple[Floats, int]:
    """The (n,) samples and sample rate of a WAV, FLAC, MP3 or Ogg file, given by path or by content."""
    if isinstance(source, bytes):
        return _decode(io.BytesIO(source), "the audio", max_s)
    try:
        with Path(source).open("rb") as file:
            return _decode(file, str(source), max_s)
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error


def _decode(file: BinaryIO, name: str, max_s: float) -> tuple[Floats, int]:
    import soundfile

    try:
        with soundfile.SoundFile(file) as sound:
            rate: int = sound.samplerate
            if rate > MAX_SAMPLE_RATE:
                raise InputError(f"{name} has a sample rate of {rate} Hz, above {MAX_SAMPLE_RATE}")
            most = min(max_s * rate, _MAX_SAMPLES)
            too_long = LimitError(f"{name} is longer than the limit of {most / rate / 60:g} minutes")
            if most < sound.frames < _UNKNOWN_LENGTH and sound.format != "MP3":
                raise too_long
            # An MP3's length may be a guess, and a file that was written to a pipe claims to be endless.
            blocks, count = [], 0
            while len(block := sound.read(_BLOCK_SAMPLES, "float32", always_2d=True)):
                blocks.append(to_mono(block, name))
                count += len(block)
                if count > most:
                    raise too_long
            if sound.format == "MP3":
                _refuse_cut_mp3(file, name)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot read {name} as WAV, FLAC, MP3 or Ogg: {error.error_string}") from error
    if not count:
        raise InputError(f"{name} holds no samples")
    return np.concatenate(blocks), rate


def _refuse_cut_mp3(file: BinaryIO, name: str) -> None:
    # With no length header the decoder guesses one from the first frame's bit rate, and stops there without a word.
    decoded_bytes = file.tell()
    if file.seek(0, os.SEEK_END) - decoded_bytes > max(2048, decoded_bytes // 50):
        raise InputError(f"{name} is an MP3 whose length header is missing or wrong: save it again, or as WAV")


def to_mono(samples: Floats, name: str = "the audio") -> Floats:
    """Mix (n,) or (n, channels) samples to (n,) float32."""
    mono = samples.astype(np.float32, copy=False)
    if not np.isfinite(mono).all():
        raise InputError(f"{name} has samples that are not finite (NaN or infinity)")
    mono = mono.clip(-_LOUDEST, _LOUDEST)
    if mono.ndim == 1:
        return mono
    return mono[:, 0] if mono.shape[1] == 1 else mono.mean(axis=1)


def to_pcm16(samples: Floats) -> bytes:
    return bytes(np.rint(samples.clip(-1, 32767 / 32768) * 32768).astype("<i2").data)


@cache
def _g711_table(encoding: Encoding) -> Floats:
    import soundfile

    subtype = "ULAW" if encoding == "mulaw" else "ALAW"
    codes = io.BytesIO(bytes(range(256)))
    table: Floats
    table, _ = soundfile.read(codes, dtype="float32", samplerate=8000, channels=1, format="RAW", subtype=subtype)
    return table


class PcmDecoder:
    """Turns a little-endian PCM stream, cut anywhere, into mono samples."""

    def __init__(self, encoding: Encoding = "pcm16", channels: int = 1) -> None:
        self.encoding, self.channels = encoding, channels
        self._type = np.dtype(_SAMPLE_TYPES[encoding])
        self._rest = b""

    def decode(self, data: bytes) -> Floats:
        """The (n,) samples that `data` completes. If it raises InputError, nothing was taken."""
        data = self._rest + data
        count = len(data) // (self._type.itemsize * self.channels) * self.channels
        raw = np.frombuffer(data, self._type, count)
        if self.encoding == "pcm16":
            samples: Floats = raw * np.float32(1 / 32768)
        else:
            samples = raw if self.encoding == "float32" else _g711_table(self.encoding)[raw]
        if self.channels > 1 or self.encoding == "float32":
            samples = to_mono(samples.reshape(-1, self.channels))
        self._rest = data[raw.nbytes :]
        return samples
