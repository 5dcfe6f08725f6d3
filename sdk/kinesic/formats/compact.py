"""The .kinesic format, which engines play with no daemon. docs/formats.md gives its layout."""

import struct

import numpy as np

from kinesic import quat
from kinesic.arrays import blocks
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.humanoid import BONES, FPS
from kinesic.rig.takes import FINGER_BONES, MAX_TAKE_S
from kinesic.timing import Cue, Word

MAGIC = b"KNSC"
VERSION = 1
_HEADER = struct.Struct("<4sHHIIII")
_TRACK = struct.Struct("<BBf")
_WORD = struct.Struct("<ffI")
_CUE = struct.Struct("<fI")


def _frame_type(tracks: list[tuple[int, int, float]]) -> np.dtype[np.void]:
    return np.dtype([(BONES[bone], f"<i{width}", (3,)) for bone, width, _ in tracks])


def encode(clip: Clip) -> bytes:
    rotvecs_rad = np.concatenate([quat.to_rotvec(clip.rotations[block].astype(float)) for block in blocks(len(clip))])
    tracks = []
    for bone, reach_rad in enumerate(np.abs(rotvecs_rad).max(axis=0).max(axis=1)):
        # An error in a finger moves little, while one in the spine moves the whole body.
        width, levels = (1, 127) if BONES[bone] in FINGER_BONES else (2, 32767)
        if reach_rad > 1e-5:
            tracks.append((bone, width, float(np.float32(reach_rad / levels))))
    frames = np.empty(len(clip), _frame_type(tracks))
    for bone, _, step_rad in tracks:
        frames[BONES[bone]] = np.rint(rotvecs_rad[:, bone] / step_rad)
    parts = [_HEADER.pack(MAGIC, VERSION, FPS, len(clip), len(tracks), len(clip.words), len(clip.cues))]
    parts += [*(_TRACK.pack(*track) for track in tracks), frames.tobytes()]
    for word in clip.words:
        parts += [_WORD.pack(word.start_s, word.end_s, len(text := word.text.encode(errors="replace"))), text]
    for cue in clip.cues:
        parts += [_CUE.pack(cue.stroke_s, len(text := cue.gesture.encode(errors="replace"))), text]
    return b"".join(parts)


def decode(data: bytes) -> Clip:
    if not data.startswith(MAGIC):
        raise InputError("it is not a .kinesic clip")
    at = 0

    def take(size: int) -> bytes:
        nonlocal at
        at += size
        if at > len(data):
            raise InputError("it is cut short")
        return data[at - size : at]

    _, version, fps, frame_count, track_count, word_count, cue_count = _HEADER.unpack(take(_HEADER.size))
    if version != VERSION:
        raise InputError(f"it is of format {version}, and this Kinesic reads format {VERSION}")
    if fps != FPS or frame_count > MAX_TAKE_S * FPS or track_count > len(BONES):
        raise InputError(f"it is damaged: it claims {frame_count} frames of {track_count} bones at {fps} a second")
    tracks = list(_TRACK.iter_unpack(take(track_count * _TRACK.size)))
    if not all(width in (1, 2) and 0 < step_rad < 1 for _, width, step_rad in tracks):
        raise InputError("its table of tracks is damaged")
    frame_type = _frame_type(tracks)
    frames = np.ndarray(frame_count, frame_type, take(frame_count * frame_type.itemsize))
    rotations = np.tile(quat.IDENTITY, (frame_count, len(BONES), 1))
    for bone, _, step_rad in tracks:
        rotations[:, bone] = quat.from_rotvec(frames[BONES[bone]] * step_rad)
    words, cues = [], []
    for _ in range(word_count):
        start_s, end_s, size = _WORD.unpack(take(_WORD.size))
        words.append(Word(take(size).decode(), start_s, end_s))
    for _ in range(cue_count):
        stroke_s, size = _CUE.unpack(take(_CUE.size))
        cues.append(Cue(take(size).decode(), stroke_s))
    return Clip(rotations, tuple(words), tuple(cues))
