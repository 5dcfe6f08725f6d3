"""Turning a take recorded on any skeleton, at any frame rate, into a clip."""

import numpy as np

from kinesic import quat
from kinesic.arrays import Floats
from kinesic.clip import Clip
from kinesic.errors import LimitError
from kinesic.humanoid import BONES, FINGERS, FPS, INDEX
from kinesic.rig.retarget import to_humanoid
from kinesic.rig.skeleton import Skeleton, continuous

MAX_TAKE_S = 3 * 3600
MAX_NODE_FRAMES = 25_000_000
"""Frames times nodes, which is what takes memory: half an hour of a hundred joints at 120 frames a second fits."""
FINGER_BONES = frozenset(bone for bone in BONES if any(finger in bone for finger in ("Thumb", *FINGERS)))


def check_size(frames: float, frame_s: float, nodes: int) -> None:
    """Call this before making room for a take, since a small file can describe a huge one."""
    if not frames * frame_s <= MAX_TAKE_S:
        raise LimitError(f"it lasts longer than the limit of {MAX_TAKE_S // 3600} hours")
    if (most := frames * max(frame_s * FPS, 1)) * nodes > MAX_NODE_FRAMES:
        raise LimitError(
            f"its {most:,.0f} frames of {nodes:,} joints are over the limit of {MAX_NODE_FRAMES:,} in all: split it"
        )


def import_take(skeleton: Skeleton, nodes: dict[str, int], rotations: Floats, frame_s: float) -> Clip:
    """`rotations` (T, N, 4) are local, and `frame_s` apart."""
    poses = to_humanoid(skeleton, nodes, _resample(rotations, frame_s))
    missing = [bone for bone in BONES if bone not in nodes]
    # Many skeletons have fingers that the capture never drove.
    fingers = [bone for bone in nodes if bone in FINGER_BONES]
    driven = [nodes[bone] for bone in fingers]
    if fingers and quat.angle_rad(rotations[:, driven], skeleton.rotations[driven]).max() < 1e-4:
        missing += fingers
        poses[:, [INDEX[bone] for bone in fingers]] = quat.IDENTITY
    return Clip(poses, missing=tuple(sorted(missing, key=BONES.index)))


def _resample(rotations: Floats, frame_s: float) -> Floats:
    """Catmull-Rom, because straight lines between 24 frames a second show as judder at 30."""
    rate = 1 / frame_s
    if abs(rate - round(rate)) < 5e-4 * rate:  # A rounded frame time, such as 0.03333; 29.97 is left as it is.
        rate = round(rate)
    if rate == FPS:
        return rotations
    rotations, last = continuous(rotations), len(rotations) - 1
    at = np.arange(int(last * FPS / rate + 1e-6) + 1) * rate / FPS
    a, b, c, d = (rotations[np.clip(at.astype(int) + step, 0, last)] for step in (-1, 0, 1, 2))
    t = (at % 1)[:, None, None]
    return quat.normalise(b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))))
