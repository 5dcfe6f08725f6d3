"""One recording as a take, with what was found on the way."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soxr

from kinesic.arrays import Floats
from kinesic.clip import Clip
from kinesic.errors import InputError
from kinesic.humanoid import FPS, SIDES
from kinesic.motion_files import read_motion
from kinesic.rig.mapping import BoneMap
from kinesic.timing import Word, frame_count
from kinesic_server import angles
from kinesic_server.speech.prosody import LOUDNESS, prosody_of
from kinesic_training.corpus import SAMPLE_RATE, Split, Take
from kinesic_training.preparing import openpose
from kinesic_training.preparing.body import conform
from kinesic_training.preparing.finding import Recording
from kinesic_training.speech_files import is_timed, read_speech, read_transcript

_SHORTEST_S = 1
_LEAST_OVERLAP = 0.6
"""Below this, the files are of different takes, or the frame rate is out by a factor of two."""
_MOST_GLITCHES = 0.2
_MOST_LOST = 0.5
_UPPER_BODY = (*angles.TRUNK_BONES, *(side + "Shoulder" for side in SIDES))


@dataclass
class Findings:
    name: str
    split: Split
    seconds: float = 0
    motion_s: float = 0
    audio_s: float = 0
    words: int = 0
    words_aligned: bool = False
    """Whether their times were fitted to the audio, and not given."""
    unmapped_bones: list[str] = field(default_factory=list)
    glitches_s: list[float] = field(default_factory=list)
    keypoint_fps: float | None = None
    lost_joints: float | None = None
    """A share of all keypoints."""


def read_take(
    recording: Recording, split: Split, bone_map: BoneMap | None, keypoint_fps: float | None
) -> tuple[Take, Findings]:
    """Raises InputError for a take that is not fit to learn from."""
    origin, found = recording.origin, Findings(recording.name, split)
    clip = None if recording.motion.suffix == openpose.SUFFIX else read_motion(recording.motion, bone_map)
    samples, rate = read_speech(recording.audio)
    samples = soxr.resample(samples[_span(origin.audio_start_s, origin.length_s, rate)], rate, SAMPLE_RATE)
    samples /= np.abs(samples).max(initial=1)  # Float files may be louder than 16 bits can hold.
    found.audio_s = len(samples) / SAMPLE_RATE
    prosody = prosody_of(samples, SAMPLE_RATE)

    poses, keypoints = np.zeros((0, angles.SIZE), np.float32), None
    if clip is None:
        keypoints = _keypoints(recording.motion, keypoint_fps, found)
    else:
        rotations = clip.rotations[_span(origin.motion_start_s, origin.length_s, FPS)]
        found.motion_s = len(rotations) / FPS
        poses = _poses(Clip(rotations[: _shared_frames(found)], missing=clip.missing), found)
    frames = _shared_frames(found)
    if not prosody[:frames, LOUDNESS].any():
        raise InputError("its audio is silent")
    found.seconds = frames / FPS
    words: list[Word] = []
    if recording.transcript:
        words = read_transcript(recording.transcript, max(found.audio_s, found.motion_s), lambda: prosody[:, LOUDNESS])
        found.words_aligned = not is_timed(recording.transcript)
    words = [Word(w.text, w.start_s, min(w.end_s, found.seconds)) for w in words if w.start_s < found.seconds]
    found.words = len(words)
    samples = samples[: frames * SAMPLE_RATE // FPS]
    return Take(prosody[:frames], words, poses, split, recording.name, samples, keypoints), found


def _span(start_s: float, length_s: float | None, rate: int) -> slice:
    if start_s < 0:
        raise InputError("its timecodes say that the acting began before the recording")
    return slice(round(start_s * rate), None if length_s is None else round((start_s + length_s) * rate))


def _shared_frames(found: Findings) -> int:
    """Motion and audio start together, and count until the shorter ends."""
    shorter_s, longer_s = sorted((found.motion_s, found.audio_s))
    lengths = f"its motion lasts {found.motion_s:.1f} s and its audio {found.audio_s:.1f} s"
    if shorter_s < _LEAST_OVERLAP * longer_s:
        raise InputError(f"{lengths}: check the frame rate, and that they are of one take")
    if shorter_s < _SHORTEST_S:
        raise InputError(f"{lengths}, and a take needs {_SHORTEST_S} s")
    return frame_count(round(shorter_s * SAMPLE_RATE), SAMPLE_RATE)


def _poses(clip: Clip, found: Findings) -> Floats:
    performance = conform(clip)
    if len(performance.glitches) > _MOST_GLITCHES * len(clip):
        raise InputError(f"its joints jump in {len(performance.glitches)} of {len(clip)} frames")
    found.glitches_s = (performance.glitches / FPS).round(2).tolist()
    found.unmapped_bones = [bone for bone in clip.missing if bone in _UPPER_BODY]
    found.unmapped_bones += ["fingers"] * (not performance.has_fingers)
    return performance.poses


def _keypoints(run: Path, fps: float | None, found: Findings) -> Floats:
    numbers, keypoints = openpose.read_frames(run)
    if len(numbers) < 2:
        raise InputError("it has one frame of keypoints")
    count = float(numbers[-1] + np.diff(numbers).min())
    # The files do not say how fast the video ran. Unless told, take it to be as long as its audio.
    found.keypoint_fps = fps or count / found.audio_s
    found.motion_s = count / found.keypoint_fps
    found.lost_joints = float(np.isnan(keypoints).mean())
    if found.lost_joints > _MOST_LOST:
        raise InputError(f"the pose estimator lost {found.lost_joints:.0%} of its joints")
    return openpose.at_30_fps(numbers / found.keypoint_fps, keypoints, _shared_frames(found))
