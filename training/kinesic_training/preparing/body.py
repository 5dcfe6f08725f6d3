"""A recorded performance on the body that the models move: hips still, facing the listener, within joint limits."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter1d, median_filter

from kinesic import quat
from kinesic.arrays import Floats, Ints
from kinesic.clip import Clip
from kinesic.humanoid import FPS, INDEX, SIDES
from kinesic_server import angles
from kinesic_training.authoring.posing import REST
from kinesic_training.mocap import GLITCH_RAD, dress, relax_shoulders

_TURN_S = 1.5
"""A change of heading that is slower than this is the performer turning round, and no gesture."""
_LIMBS = [INDEX[bone] for bone in ("spine", "neck", "head")] + [
    INDEX[side + bone] for side in SIDES for bone in ("UpperArm", "LowerArm", "Hand")
]


@dataclass(frozen=True)
class Performance:
    poses: Floats
    """(frames, 75)"""
    glitches: Ints
    """The frames at which a joint jumped."""
    has_fingers: bool


def conform(clip: Clip, *, repair: bool = True) -> Performance:
    """`repair` smooths over glitches of a frame or two."""
    rotations = clip.rotations.copy()
    # A flick of the wrist can be as fast as a glitch, but it does not start or stop within a frame.
    steps = quat.to_rotvec(quat.multiply(quat.inverse(rotations[:-1, _LIMBS]), rotations[1:, _LIMBS]))
    changes = np.diff(steps, axis=0, prepend=steps[:1] * 0, append=steps[:1] * 0)
    jumps = np.linalg.norm(changes, axis=-1).max(axis=1) > GLITCH_RAD

    # The models do not move the hips, so the spine takes over their sway.
    left = quat.rotate(rotations[:, 0], np.array([1, 0, 0], np.float32))
    left = gaussian_filter1d(left, _TURN_S * FPS, axis=0)
    heading = np.arctan2(-left[:, 2], left[:, 0])
    sway = quat.multiply(quat.from_rotvec(-heading[:, None] * (0, 1, 0)), rotations[:, 0])
    rotations[:, INDEX["spine"]] = quat.multiply(sway, rotations[:, INDEX["spine"]])
    relax_shoulders(rotations, 1)
    poses = angles.from_rotations(rotations)
    # Rigs disagree about the curve of a straight back, and the listener was not always straight ahead.
    poses[:, angles.TRUNK] += REST[angles.TRUNK] - np.median(poses[:, angles.TRUNK], axis=0)

    if repair and jumps.any():
        near = binary_dilation(jumps, iterations=2)
        poses[near] = median_filter(poses, (5, 1), mode="mirror")[near]
    still = [np.ptp(arm[:, angles.HAND_SHAPE], axis=0).max() < 1e-3 for arm in np.moveaxis(angles.arms(poses), 1, 0)]
    for arm, lacks_fingers in zip(np.moveaxis(angles.arms(poses), 1, 0), still, strict=True):
        if lacks_fingers:
            dress(arm)
    return Performance(angles.within_limits(poses), np.flatnonzero(jumps), not any(still))
