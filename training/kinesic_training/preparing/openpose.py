"""The files that OpenPose writes with --write_json: one a frame, named NAME_000000000000_keypoints.json."""

import json
import re
from pathlib import Path

import numpy as np

from kinesic.arrays import Floats
from kinesic.errors import InputError
from kinesic.formats import reading
from kinesic.humanoid import FPS
from kinesic_training.corpus import KEYPOINTS

SUFFIX = ".openpose"
"""NAME.openpose, which is no real file, stands for all the frames of NAME in its folder."""
_FRAME = re.compile(r"(.+)_(\d+)_keypoints\.json")
_JOINT_COUNTS = (15, 18, 25)  # MPI, COCO and BODY_25.
_LEAST_CONFIDENCE = 0.1
_MAX_FRAME_BYTES = 8 << 20


def run_of(file_name: str) -> str | None:
    found = _FRAME.fullmatch(file_name)
    return found[1] + SUFFIX if found else None


def read_frames(run: Path) -> tuple[Floats, Floats]:
    """The (n,) frame numbers, and the speaker's (n, 8, 2) keypoints with NaN for lost joints."""
    matches = [found for path in run.parent.iterdir() if (found := _FRAME.fullmatch(path.name))]
    frames = sorted((int(found[2]), found[0]) for found in matches if found[1] == run.stem)
    return np.array([number for number, _ in frames], float), np.array([_speaker(run.parent / f) for _, f in frames])


def _speaker(path: Path) -> Floats:
    """Of several people, the one who is largest in the picture."""
    best, best_size = np.full((len(KEYPOINTS), 2), np.nan), -1.0
    with reading(path, _MAX_FRAME_BYTES) as data:
        for person in json.loads(data)["people"]:
            joints = np.array(person.get("pose_keypoints_2d") or person["pose_keypoints"], float).reshape(-1, 3)
            if len(joints) not in _JOINT_COUNTS:
                raise InputError(f"it has {len(joints)} joints; OpenPose's body models have 15, 18 or 25")
            joints = joints[: len(KEYPOINTS)]
            seen = (joints[:, 2] >= _LEAST_CONFIDENCE) & np.isfinite(joints).all(axis=1)
            if seen.any() and (size := np.ptp(joints[seen, :2], axis=0).sum()) > best_size:
                best, best_size = np.where(seen[:, None], joints[:, :2], np.nan), size
    return best


def at_30_fps(times_s: Floats, keypoints: Floats, frames: int) -> Floats:
    """(frames, 8, 2). A joint is lost between any two of the video's frames of which one lost it."""
    at = np.interp(np.arange(frames) / FPS, times_s, np.arange(len(times_s))).round(4)
    before, after = keypoints[np.floor(at).astype(int)], keypoints[np.ceil(at).astype(int)]
    between: Floats = before + (at % 1)[:, None, None] * (after - before)
    return between
