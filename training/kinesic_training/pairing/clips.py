"""Making captured clips fit for talking: one body, one scale, with fingers, and without their bad frames."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation, gaussian_filter1d

from kinesic import humanoid
from kinesic.arrays import Bools, Floats
from kinesic.clip import Clip
from kinesic.humanoid import FPS, INDEX, SIDES
from kinesic_server import angles
from kinesic_training.authoring.phrases import READY
from kinesic_training.authoring.posing import REST
from kinesic_training.mocap import GLITCH_RAD, dress, relax_shoulders
from kinesic_training.recipe import Clips

_TRUNK_LIMITS = np.radians(np.repeat([3.5, 3.5, 3.5, 6, 8], 3))
WRISTS, _KNUCKLES = ([INDEX[side + bone] for side in SIDES] for bone in ("Hand", "MiddleIntermediate"))


@dataclass(frozen=True)
class Source:
    """A clip that pairing may draw on."""

    poses: Floats
    """(frames, 75)"""
    usable: Bools
    """(frames,)"""
    weight: float


def joints_m(poses: Floats) -> Floats:
    """(..., 55, 3) positions of (..., 75) poses."""
    return humanoid.forward_kinematics(angles.to_rotations(poses))[1]


def source_of(clip: Clip, settings: Clips) -> Source:
    rotations = clip.rotations.copy()
    relax_shoulders(rotations, 0.6)
    poses = angles.from_rotations(rotations)
    glitches = np.abs(np.diff(poses, axis=0, prepend=poses[:1])).max(axis=1) > GLITCH_RAD

    # The listener is straight ahead, wherever the actor's was.
    trunk = settings.trunk_scale * (poses[:, angles.TRUNK] - np.median(poses[:, angles.TRUNK], axis=0))
    poses[:, angles.TRUNK] = _TRUNK_LIMITS * np.tanh(trunk / _TRUNK_LIMITS)
    for side, arm in zip(SIDES, np.moveaxis(angles.arms(poses), 1, 0), strict=True):
        reach = slice(0, angles.ELBOW + 1)
        arm[:, reach] = READY[reach] + settings.arm_scale * (arm[:, reach] - READY[reach])
        if side + "MiddleProximal" in clip.missing:
            dress(arm)
        if side == settings.prop_arm:
            arm[:] = REST[angles.LEFT]
    poses = angles.within_limits(gaussian_filter1d(poses, 0.8, axis=0))

    usable = ~binary_dilation(glitches, iterations=3) & in_gesture_space(poses)
    if settings.span_s:
        times_s = np.arange(len(poses)) / FPS
        usable &= (settings.span_s[0] <= times_s) & (times_s <= settings.span_s[1])
    return Source(poses, usable, settings.weight)


def in_gesture_space(poses: Floats) -> Bools:
    """(frames,): whether both hands are where ordinary talk has them, and not at the face, in the body or crossed."""
    upright = poses.copy()
    upright[:, angles.TRUNK] = 0
    joints = joints_m(upright)
    x, y, z = np.moveaxis(joints[:, WRISTS + _KNUCKLES] * np.array([[1, 1, 1], [-1, 1, 1]] * 2), -1, 0)
    inside = (y[:, 2:] < 1.46) & (x[:, :2] < 0.5) & (x[:, :2] + y[:, :2] < 1.7) & (z[:, :2] > -0.03)
    clear = (np.hypot(x / 0.18, z / 0.15) > 1) & (x > -0.08)
    apart = np.linalg.norm(joints[:, _KNUCKLES[0]] - joints[:, _KNUCKLES[1]], axis=-1) > 0.05
    fit: Bools = inside.all(axis=1) & clear.all(axis=1) & apart & (x[:, 2] + x[:, 3] > 0.03)
    return fit
