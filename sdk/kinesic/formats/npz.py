"""Clips as NumPy archives of plain arrays."""

import io
import tokenize
import zipfile
import zlib

import numpy as np

from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.formats import check_unpacked, smplx
from kinesic.humanoid import BONES, FPS
from kinesic.timing import Cue, Word

VERSION = 1


def encode(clip: Clip) -> bytes:
    buffer = io.BytesIO()
    np.savez(
        buffer,
        version=VERSION,
        fps=FPS,
        bones=np.array(BONES),
        rotations=clip.rotations,
        words=np.array([word.text for word in clip.words], str),
        word_times_s=np.array([(word.start_s, word.end_s) for word in clip.words], float).reshape(-1, 2),
        gestures=np.array([cue.gesture for cue in clip.cues], str),
        gesture_strokes_s=np.array([cue.stroke_s for cue in clip.cues], float),
        missing=np.array(clip.missing, str),
    )
    return buffer.getvalue()


def decode(data: bytes) -> Clip:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_unpacked(sum(entry.file_size for entry in archive.infolist()))
        with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
            if "poses" in arrays:
                return smplx.decode(arrays)
            if not {"version", "rotations"} <= set(arrays):
                raise InputError("it is neither SMPL-X motion nor a clip that Kinesic wrote")
            if arrays["version"] != VERSION:
                raise InputError(f"it is of format {arrays['version']}, and this Kinesic reads format {VERSION}")
            if not all((np.abs(arrays[name]) < 1e9).all() for name in ("word_times_s", "gesture_strokes_s")):
                raise InputError("the times of its words or gestures are damaged")
            words = zip(arrays["words"].astype(str).tolist(), arrays["word_times_s"].tolist(), strict=True)
            cues = zip(arrays["gestures"].astype(str).tolist(), arrays["gesture_strokes_s"].tolist(), strict=True)
            return Clip(
                arrays["rotations"],
                tuple(Word(text, *times_s) for text, times_s in words),
                tuple(Cue(*cue) for cue in cues),
                tuple(arrays["missing"].tolist()),
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, MemoryError, SyntaxError, tokenize.TokenError) as error:
        raise InputError(f"it is damaged or not an .npz file ({error!s:.200})") from error
