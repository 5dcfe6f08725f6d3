import io
from itertools import pairwise

import numpy as np
import pytest
import soundfile

from kinesic.audio import PcmDecoder, read_audio, to_pcm16
from kinesic.errors import InputError, LimitError
from kinesic_server.bench import sample_speech

SAMPLES, RATE, _ = sample_speech()
SAMPLES = SAMPLES[: 3 * RATE + 123] * 0.8


def encoded(samples, rate=RATE, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, **options)
    return file.getvalue()


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("rate", [8000, 22050, 48000])
@pytest.mark.parametrize("container", ["WAV", "FLAC", "MP3", "OGG"])
def test_every_format_keeps_length_and_alignment(container, rate, channels):
    samples, found_rate = read_audio(encoded(np.tile(SAMPLES[:, None], channels), rate, format=container))
    assert (samples.shape, samples.dtype, found_rate) == (SAMPLES.shape, np.float32, rate)
    correlation = np.fft.irfft(np.fft.rfft(samples) * np.fft.rfft(SAMPLES).conj())
    assert correlation.argmax() == 0


def test_an_mp3_that_would_be_cut_short_is_refused():
    loud_then_quiet = np.concatenate([np.random.default_rng(0).uniform(-0.5, 0.5, RATE), np.zeros(9 * RATE), SAMPLES])
    data = encoded(loud_then_quiet, format="MP3")
    without_length_header = data[data.index(data[:2], data.index(b"LAME") + 36) :]
    with pytest.raises(InputError, match="length header"):
        read_audio(without_length_header)


def test_every_wav_variant_loads(shared_data):
    for path in (shared_data / "formats" / "wav").glob("*.wav"):
        expected, rate = soundfile.read(path, always_2d=True)
        samples, found_rate = read_audio(path)
        assert found_rate == rate
        np.testing.assert_allclose(samples, expected.mean(axis=1), atol=1e-6)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "WAV, FLAC"),
        (b"RIFF and then nothing", "WAV, FLAC"),
        (encoded(SAMPLES[:0], format="WAV"), "no samples"),
        (encoded(np.array([0, np.nan]), format="WAV", subtype="FLOAT"), "not finite"),
    ],
)
def test_an_unusable_file_is_named_with_the_cause(tmp_path, data, cause):
    (tmp_path / "take.wav").write_bytes(data)
    with pytest.raises(InputError, match=f"take.wav.*{cause}"):
        read_audio(tmp_path / "take.wav")


def test_too_long_a_file_is_refused():
    with pytest.raises(LimitError, match="longer than the limit"):
        read_audio(encoded(SAMPLES, format="FLAC"), max_s=1)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    ("encoding", "subtype"), [("pcm16", "PCM_16"), ("float32", "FLOAT"), ("mulaw", "ULAW"), ("alaw", "ALAW")]
)
def test_pcm_decodes_the_same_however_it_is_cut(encoding, subtype, channels):
    source = np.stack([SAMPLES, SAMPLES[::-1]], axis=1)[:, :channels]
    data = encoded(source, format="RAW", subtype=subtype, endian="LITTLE")
    cuts = [0, *sorted(np.random.default_rng(1).integers(0, len(data), 200)), len(data)]
    decoder = PcmDecoder(encoding, channels)
    pieces = np.concatenate([decoder.decode(data[a:b]) for a, b in pairwise(cuts)])
    assert np.array_equal(pieces, PcmDecoder(encoding, channels).decode(data))
    np.testing.assert_allclose(pieces, source.mean(axis=1), atol=0.02 if "law" in encoding else 1e-4)


def test_pcm16_survives_a_round_trip_and_loud_floats_clip():
    data = np.arange(-32768, 32768, dtype="<i2").tobytes()
    assert to_pcm16(PcmDecoder().decode(data)) == data
    assert to_pcm16(np.array([-3.0, 3.0])) == data[:2] + data[-2:]
