"""Odd audio and text give finite unit quaternions or a clear error, through `bake` and the embedded client alike."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.io import wavfile

import kinesic_server
from kinesic import Clip, InputError
from kinesic.audio import read_audio
from kinesic.timing import frame_count

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TONE = np.sin(2 * np.pi * 140 * np.arange(8000) / 16000)
SOUNDS = {
    "silence": 0 * TONE,
    "clipped": np.sign(TONE),
    "offset": 0 * TONE + 1,
    "faint": 1e-38 * TONE,
    "scaled as integers": 32768 * TONE,
    "as loud as floats go": 3e38 * np.column_stack([TONE, TONE]),
    "a millisecond": TONE[:16],
    "one sample": TONE[1:2],
    "opposed channels": np.column_stack([TONE, -TONE]),
}
TEXTS = [
    "Hi 🙂👨‍👩‍👧",
    "止まれ、誰だ。",
    "Стой!",
    "من هناك؟",
    "कौन है",
    "หยุดนะ",
    "Z̴̧͑a̷͛l̸g̵o",
    "a\0b\x1b[0m\ud800",
    "a" * 999,
    "][",
]


@pytest.fixture(scope="module", params=["transformer", "pose"])
def model(request):
    return request.param


@pytest.fixture(scope="module")
def guard(model):
    with kinesic_server.embedded(model=model, backend="cpu") as client:
        yield client.character("guard")


def is_sound(clip):
    return np.allclose(np.linalg.norm(clip.rotations, axis=-1), 1, atol=1e-3)


def test_odd_audio(bake, guard, model):
    for name, samples in SOUNDS.items():
        soundfile.write(f"{name}.wav", samples, 16000, "FLOAT")
    for name in list(SOUNDS)[::2]:
        Path(f"{name}.txt").write_text("Halt! [stop] Who goes there?")
    for name, value in (("nan", np.nan), ("inf", np.inf)):
        soundfile.write(f"{name}.wav", np.append(TONE, value), 16000, "FLOAT")
        for audio in (f"{name}.wav", (np.append(TONE, value), 16000)):
            with pytest.raises(InputError, match="not finite"):
                guard.bake(audio=audio)
    soundfile.write("empty.wav", TONE[:0], 16000)
    _, printed = bake(".", "--model", model, "-o", "out")
    assert f"{len(SOUNDS)} baked, 0 unchanged, 3 failed" in printed
    assert printed.count("not finite") == 2 and "holds no samples" in printed
    for name, samples in SOUNDS.items():
        for clip in (Clip.load(f"out/{name}.kinesic"), guard.bake(audio=Path(f"{name}.wav").absolute())):
            assert len(clip) == frame_count(len(samples), 16000) and is_sound(clip), name


def test_odd_text(bake, guard):
    soundfile.write("a.wav", TONE, 16000)
    for text in TEXTS[:-1]:
        assert is_sound(guard.bake(text=text.replace("\ud800", ""), audio="a.wav")), text
    with pytest.raises(InputError, match="valid string"):
        guard.bake(text="Half an emoji: \ud800")
    for text in ("🙂", " ", TEXTS[-1]):
        with pytest.raises(InputError, match="text is empty"):
            guard.bake(text=text, audio="a.wav")


@pytest.mark.parametrize("suffix", [".kinesic", ".npz", ".glb"])
def test_text_in_any_script_is_written_as_text(bake, suffix):
    assert bake("--text", " ".join(TEXTS[:-2]) + ' =1+1 "}],', "-o", f"é a{suffix}")[0] == 0
    clip = Clip.load(f"é a{suffix}")
    assert is_sound(clip) and (suffix == ".glb" or "Стой!" in [word.text for word in clip.words])


@pytest.mark.filterwarnings("ignore:Chunk")
def test_every_wav_encoding(bake, shared_data):
    folder = shared_data / "formats" / "wav"
    shutil.copytree(folder, "lines", ignore=shutil.ignore_patterns("*.txt"))
    _, printed = bake("lines", "-o", "out")
    paths = sorted(folder.glob("*.wav"))
    assert len(paths) > 10 and printed.count("failed: ") == 1 and "the sample rate is 1234 Hz" in printed
    for path in paths[1:]:
        about = soundfile.info(path)
        assert len(Clip.load(f"out/{path.stem}.kinesic")) == frame_count(about.frames, about.samplerate)
        if about.subtype != "ULAW":
            stored = wavfile.read(path)[1].reshape(about.frames, -1)
            full = 1 if stored.dtype.kind == "f" else 2 ** (8 * stored.itemsize - 1)
            assert np.allclose(read_audio(path)[0], stored.mean(axis=1) / full - (stored.dtype.kind == "u"), atol=1e-6)
